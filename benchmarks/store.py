"""Time the specimen file: a decision among many cells, a live count's fields, and a year's worklist.

python benchmarks/store.py [CELLS] [SPECIMENS]
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import made_specimens

from leukodiff.cells import Referral
from leukodiff.classes import Label
from leukodiff.store import FILE_NAME, Author, Editor, Index, write_specimen


def timed(name, work, times=1):
    spent = []
    for turn in range(times):
        wall, cpu = time.perf_counter(), time.process_time()
        work(turn)
        spent.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = (1000 * statistics.median(column) for column in zip(*spent, strict=True))
    print(f"{name}: {wall:.0f} ms, {cpu:.0f} ms of CPU")


def main(root, cells=10_000, specimens=10_000):
    doubtful = made_specimens.cells("blast", cells // 10, referral=Referral.POSSIBLE_BLAST)
    write_specimen(root / "large", made_specimens.specimen({"neutrophil": cells - len(doubtful)}, doubtful, wbc=9))
    timed(f"Open {cells:,} cells", lambda _: Editor(root / "large"), 3)
    editor = Editor(root / "large")
    timed("Decide one, with the new result", lambda n: editor.classify({n + 1: (Label.BLAST, None)}, Author("A")), 30)

    film = made_specimens.specimen()
    write_specimen(root / "live", replace(film, cells=()))
    live = Editor(root / "live")
    timed("Add one cell to a live count", lambda n: live.extend(replace(film, cells=film.cells[: n + 1])), 200)

    write_specimen(root / "one", made_specimens.specimen({"neutrophil": 9, "blast": 1}, patient_id="P", wbc=9))
    os.utime(root / "one" / FILE_NAME, (0, 0))
    for number in range(specimens):
        (root / "year" / str(number)).mkdir(parents=True)
        shutil.copy2(root / "one" / FILE_NAME, root / "year" / str(number))
    index = Index(root / "year")
    timed(f"List {specimens:,} specimens for the first time", lambda _: index.summaries())
    timed("List them after a restart", lambda _: Index(root / "year").summaries(), 3)
    timed("List them again", lambda _: index.summaries(), 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *map(int, sys.argv[1:]))
