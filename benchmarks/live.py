"""Time the live counter on a video, fed frame by frame as a camera would feed it.

    python benchmarks/live.py SWEEP.mp4

A field is counted at the second frame of a rest, so its marks appear one frame later than the time shown.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from leukodiff.images.video import open_video
from leukodiff.pipeline.live import LiveCount
from leukodiff.pipeline.options import CountOptions
from leukodiff.specimen import Details

if __name__ == "__main__":
    costs = {"Counted and stored": [], "Other": []}
    with tempfile.TemporaryDirectory() as folder, open_video(Path(sys.argv[1]), "video") as video:
        live = LiveCount(Path(folder), CountOptions(), Details("live"))
        for pixels, _, seconds in video.frames():
            start = time.perf_counter(), time.process_time()
            view = live.feed(pixels, seconds)
            cost = np.subtract((time.perf_counter(), time.process_time()), start)
            costs["Counted and stored" if view.changed else "Other"].append(1000 * cost)
    print(
        f"{view.leukocytes} leukocytes\n\n| Frames | Number | Median ms | CPU ms | Slowest ms | CPU ms |\n"
        + "|---" * 6
        + "|"
    )
    for name, rows in costs.items():
        figures = (*np.median(rows, axis=0), *np.max(rows, axis=0))
        print(f"| {name} | {len(rows)} | {' | '.join(f'{value:.0f}' for value in figures)} |")
