"""Count a real scan, and compare it with the tiles in which its author saw a leukocyte.

    python benchmarks/real_scan.py SCAN.svs

Beside the scan lies a CSV of the same name, with the x, y, width and height of each tile.
"""

import sys
from pathlib import Path

import numpy as np
from figures import publish

from leukodiff.classes import LEUKOCYTES
from leukodiff.pipeline.count import count_specimen
from leukodiff.pipeline.options import CountOptions
from leukodiff.specimen import Details


def main(scan):
    tiles = np.loadtxt(scan.with_suffix(".csv"), int, delimiter=",", skiprows=1)
    cells = count_specimen([scan], CountOptions(cells="all"), Details(scan.stem)).cells
    leukocytes = [cell for cell in cells if cell.counted and cell.label in LEUKOCYTES]
    centres = np.array([cell.box.centre for cell in leukocytes]).reshape(-1, 1, 2)
    inside = ((centres >= tiles[:, :2]) & (centres < tiles[:, :2] + tiles[:, 2:])).all(axis=2)
    row = {
        "Listed tiles with a leukocyte's centre": f"{inside.any(axis=0).sum()} of {len(tiles)}",
        "Leukocytes counted": len(leukocytes),
        "Outside those tiles": (~inside.any(axis=1)).sum(),
        "Referred": sum(cell.awaiting_review for cell in leukocytes),
    }
    publish("accuracy.md", "real scan", list(row), [row.values()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
