"""Time `export` and `compare` as whole processes, on small and large made-up specimens.

Run it from the checkout: python benchmarks/reports.py
"""

import io
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from figures import publish
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from made_specimens import NORMAL, specimen

from leukodiff.cells import PICTURE_UM, Outline
from leukodiff.demo import draw_cell
from leukodiff.reports import FORMATS
from leukodiff.specimen import Specimen
from leukodiff.store import write_specimen

CELLS = (200, 3400, 30_000)
SPECIMENS = (40, 400)
PICTURES = 199  # a prime, so that a gallery's even steps do not keep meeting the same picture


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-c", "from leukodiff.cli import main; main()", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def drawn_specimen(cells: int) -> Specimen:
    """Return a specimen whose pictures and outlines are as large as real ones."""
    made = specimen({name: count * cells // 200 for name, count in NORMAL.items()})
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = np.float32([np.cos(angles), np.sin(angles)]).T
    pictures = []
    for cell in made.cells[:PICTURES]:
        file = io.BytesIO()
        Image.fromarray(draw_cell(cell.label, cell.id, 0.2, PICTURE_UM)[0]).save(file, "JPEG", quality=88)
        pictures.append(file.getvalue())
    outlines = (Outline(25 * circle + cell.box.centre, (15 * circle + cell.box.centre,)) for cell in made.cells)
    drawn = zip(made.cells, outlines, strict=True)
    return replace(made, cells=tuple(replace(c, jpeg=pictures[c.id % PICTURES], outline=o) for c, o in drawn))


def time_export(root: Path) -> None:
    rows = []
    for cells in CELLS:
        folder, out = root / f"{cells} cells", root / "export"
        write_specimen(folder, drawn_specimen(cells))
        figures = [
            f"{seconds('export', folder, '--format', format, '--out', out):.1f} s, {out.stat().st_size / 1e3:,.0f} kB"
            for format in FORMATS
        ]
        rows.append([f"{cells:,}", *figures])
    publish("speed.md", "export", ["`export`, cells", *FORMATS], rows)


def time_compare(root: Path) -> None:
    rng, times = np.random.default_rng(0), []
    for specimens in SPECIMENS:
        folder, rows = root / f"{specimens} specimens", [",".join(["specimen", *NORMAL])]
        for number in range(specimens):
            manual, ours = rng.multinomial(200, rng.dirichlet([7, 4, 1.5, 0.7, 0.2]), 2).tolist()
            write_specimen(
                folder / str(number), specimen(dict(zip(NORMAL, ours, strict=True)), specimen_id=str(number))
            )
            rows.append(",".join(map(str, [number, *manual])))
        (root / "manual.csv").write_text("\n".join(rows))
        times.append([f"{specimens:,}", f"{seconds('compare', root / 'manual.csv', folder, '--out', root):.1f}"])
    publish("speed.md", "compare", ["`compare`, specimens of 200 cells", "Seconds"], times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_export(Path(scratch))
        time_compare(Path(scratch))
