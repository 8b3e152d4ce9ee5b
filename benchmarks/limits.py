"""Count at ten times the usual size, then just past each limit under a cap on memory and time.

    python benchmarks/limits.py [--keep DIR]

--keep saves the drawn pictures in DIR for the next run.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from costs import COLUMNS, LEUKODIFF, cost_of, drawn
from figures import publish

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import oversized


def time_large(root, scratch):
    rows = []
    for name, draw, pictures in [
        ("200 fields of 15 cells", "crowded", 200),
        ("2,000 fields of 15 cells", "crowded", 2000),
        ("One picture of 200 megapixels", "largest_phone", 1),
    ]:
        out = scratch / name
        cost = cost_of(LEUKODIFF, "count", drawn(root, draw, pictures), "--out", out)
        leukocytes = json.loads((out / "result.json").read_bytes())["leukocytes"]
        rows.append([name, f"{leukocytes:,}", *cost.columns, f"{(out / 'specimen.db').stat().st_size / 1e6:.1f}"])
    publish("speed.md", "large jobs", ["Counted", "Leukocytes", *COLUMNS, "`specimen.db`, MB"], rows)


def time_refusals(scratch):
    rows = []
    for name, make in [
        ("A JPEG that claims 3,600 megapixels", oversized.too_many_pixels),
        ("A picture of over 2 GB", oversized.too_many_bytes),
        ("A folder of 100,001 pictures", oversized.too_many_files),
    ]:
        make(scratch / name)
        cost = cost_of(
            LEUKODIFF, "count", scratch / name, "--out", scratch / "run", status=(1,), preexec_fn=oversized.cap
        )
        rows.append([name, *cost.columns])
    publish("speed.md", "refusals", ["Refused", *COLUMNS], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path)
    keep = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as name:
        time_large(keep or Path(name), Path(name))
        time_refusals(Path(name))
