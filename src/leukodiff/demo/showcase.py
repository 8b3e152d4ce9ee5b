"""What `leukodiff demo` does: draw a film, save its fields, and count them like any others."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from leukodiff.classes import Label
from leukodiff.demo.smear import draw_smear
from leukodiff.differential.result import Result
from leukodiff.errors import InputError
from leukodiff.files import write_atomically
from leukodiff.images.colour import to_jpeg
from leukodiff.pipeline.count import count_specimen
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import Progress, no_progress
from leukodiff.pipeline.saving import check_destination, save_specimen
from leukodiff.specimen import Details, Flag, Severity
from leukodiff.store import FILE_NAME, read_specimen

FIELDS = 12
FIELD_PX = (1280, 960)
MPP = 0.16
# A normal film, but for a few cells that give the reviewer something to do.
CELLS = {
    Label.NEUTROPHIL: 69,
    Label.LYMPHOCYTE: 34,
    Label.MONOCYTE: 8,
    Label.EOSINOPHIL: 4,
    Label.BASOPHIL: 1,
    Label.BLAST: 1,
    Label.NUCLEATED_RED_CELL: 1,
    Label.SMUDGE: 2,
}
DRAWN = Flag(
    "drawn",
    Severity.WARNING,
    "These cells were drawn by leukodiff. They are no one's blood, and show nothing of its accuracy.",
)


def draw_fields(folder: Path, progress: Progress = no_progress) -> list[Path]:
    rng = np.random.default_rng(0)
    labels = [label for label, count in CELLS.items() for _ in range(count)]
    labels = [labels[index] for index in rng.permutation(len(labels))]
    paths = [folder / f"field-{number:02}.jpg" for number in range(1, FIELDS + 1)]
    for index, path in enumerate(paths):
        write_atomically(path, to_jpeg(draw_smear(rng, FIELD_PX, MPP, labels[index::FIELDS]).pixels, 95))
        progress("Drawing the smear", index + 1, FIELDS)
    return paths


def run_demo(out: Path, progress: Progress = no_progress) -> Result:
    """Write the fields in `out`/fields, and the result beside that folder."""
    check_destination(out)
    _check_not_a_patient(out)
    details = Details("Drawn smear", age_years=40, wbc=7.2)
    specimen = count_specimen(draw_fields(out / "fields", progress), CountOptions(), details, progress)
    return save_specimen(replace(specimen, flags=(DRAWN, *specimen.flags)), out)


def _check_not_a_patient(out: Path) -> None:
    if (out / FILE_NAME).exists() and DRAWN.code not in [
        flag.code for flag in read_specimen(out, pictures=False).flags
    ]:
        raise InputError(f"{out} holds a real count, which the demo would replace. Name another folder with --out.")
