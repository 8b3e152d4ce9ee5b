"""Every cell of a cohort as a picture and a label mask, in folders by who labelled it and as what."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from leukodiff.cells import Cell, Exclusion, RgbArray
from leukodiff.errors import InputError
from leukodiff.files import unwritten, write_atomically
from leukodiff.pipeline.originals import MissingOriginalError, open_original
from leukodiff.research.cohort import Cohort
from leukodiff.research.members import Member
from leukodiff.spreadsheet import as_text, write_csv

CYTOPLASM, NUCLEUS = 1, 2  # in a mask; all else is 0
INDEX = "crops.csv"
COLUMNS = (
    "image",
    "mask",
    "specimen",
    "patient_id",
    "id",
    "label",
    "subtype",
    "reviewed",
    "counted",
    "um_per_px",
    "full_detail",
)
SUBPIXEL_BITS = 4
NOT_CELLS = (Exclusion.DUPLICATE, Exclusion.DUST, Exclusion.BY_REVIEWER)


def write_crops(cohort: Cohort, out: Path, search: Sequence[Path] = ()) -> list[Path]:
    """Fill a new folder. `search` names folders in which to look for originals that have moved."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Name a new one, so that no cell stands under an old class.")
    rows = []
    stems: Counter[str] = Counter()
    for member in cohort.members(pictures=True):
        stem = re.sub(r"\W+", "-", member.name).strip("-")[:40] or "specimen"
        stems[stem.casefold()] += 1
        stem += f"~{stems[stem.casefold()]}" if stems[stem.casefold()] > 1 else ""
        specimen = member.result.specimen
        for cell, pixels, full_detail in _crops(member, [*search, cohort.folder], cohort):
            reviewed = cell.reviewer is not None
            name = f"{'reviewed' if reviewed else 'model-labelled'}/{cell.cell_class}/{stem}_{cell.id}.png"
            _write_png(out / "images" / name, pixels)
            if cell.outline:
                _write_png(out / "masks" / name, label_mask(cell, len(pixels)))
            mpp = specimen.sources[cell.source].scale.mpp * cell.picture_box.width / len(pixels)
            ids = as_text(member.name), as_text(specimen.details.patient_id or ""), cell.id
            rows.append(
                (
                    *(f"images/{name}", f"masks/{name}" if cell.outline else "", *ids, cell.label, cell.subtype),
                    *(str(reviewed).lower(), str(cell.counted).lower(), f"{mpp:.4g}", str(full_detail).lower()),
                )
            )
    rows.sort(key=lambda row: row[2:5:2])
    write_atomically(out / INDEX, write_csv(COLUMNS, rows))  # last, so a folder without it is unfinished
    return [out / INDEX]


def label_mask(cell: Cell, side_px: int) -> NDArray[np.uint8]:
    """Return the cell's outlines, filled, over its picture at `side_px`."""
    mask, box = np.zeros((side_px, side_px), np.uint8), cell.picture_box
    parts = (
        [(cell.outline.cell, CYTOPLASM), *((lobe, NUCLEUS) for lobe in cell.outline.nucleus)] if cell.outline else []
    )
    for polygon, value in parts:
        # OpenCV puts a pixel's middle at whole numbers.
        corners = (polygon - box[:2]) * side_px / box.width - 0.5
        if len(corners) >= 3:
            cv2.fillPoly(mask, [np.rint(corners * 2**SUBPIXEL_BITS).astype(np.int32)], value, shift=SUBPIXEL_BITS)
    return mask


def _crops(member: Member, search: Sequence[Path], cohort: Cohort) -> Iterator[tuple[Cell, RgbArray, bool]]:
    """Yield each cell with its pixels, and whether they are the original's."""
    specimen, reduced, cause = member.result.specimen, 0, ""
    assert member.folder  # a cohort's members are all stored
    wanted = [cell for cell in specimen.cells if cell.exclusion not in NOT_CELLS]
    for index, cells in groupby(sorted(wanted, key=lambda cell: cell.source), lambda cell: cell.source):
        try:
            image = open_original(specimen.sources[index], index, member.folder, search)
        except MissingOriginalError as error:
            cause = cause or str(error)
            for cell in cells:
                reduced += 1
                yield cell, np.asarray(Image.open(io.BytesIO(cell.picture)).convert("RGB")), False
            continue
        with closing(image):
            for cell in cells:
                yield cell, image.read(cell.picture_box, cell.picture_box[2:]), True
    if reduced:
        remedy = "If the originals have moved, name their folder with --images."
        cohort.warn(f"{member.name}: {reduced:,} of the crops are the small stored pictures. {cause} {remedy}")


def _write_png(path: Path, pixels: NDArray[np.uint8]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # OpenCV encodes in under half of Pillow's time, and wants blue first.
        path.write_bytes(cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes())
    except OSError as error:
        raise unwritten(path, error) from error
