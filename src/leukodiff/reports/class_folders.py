"""Reviewed cells as a folder of pictures for each class, which `train` and `adapt` read."""

import re
from pathlib import Path

from leukodiff.cells import Exclusion
from leukodiff.classes import CLASSES
from leukodiff.errors import InputError
from leukodiff.files import write_atomically
from leukodiff.reports.exchange import stable_id
from leukodiff.specimen import Specimen


def labelled_pictures(specimen: Specimen) -> dict[str, bytes]:
    """Return the JPEG of each cell whose class a reviewer decided, under its path relative to the folder."""
    prefix = _prefix(specimen)
    pictures = {
        f"{cell.cell_class}/{prefix}{cell.id}.jpg": cell.picture
        for cell in specimen.cells
        if cell.reviewer is not None and cell.exclusion is not Exclusion.BY_REVIEWER
    }
    if not pictures:
        raise InputError("No cell of this specimen has been reviewed. Confirm or correct some in `leukodiff review`.")
    return pictures


def write_class_folders(specimen: Specimen, folder: Path) -> int:
    """Add the reviewed cells to `folder`, which many specimens may share, and return how many there are."""
    pictures = {folder / name: picture for name, picture in labelled_pictures(specimen).items()}
    for path, picture in pictures.items():
        write_atomically(path, picture)
    # A cell that has changed class since an earlier export must not stand under both.
    for cell_class in CLASSES:
        for earlier in set((folder / cell_class).glob(f"{_prefix(specimen)}*.jpg")) - set(pictures):
            earlier.unlink()
    return len(pictures)


def _prefix(specimen: Specimen) -> str:
    name = re.sub(r"\W+", "-", specimen.details.specimen_id).strip("-")[:40] or "specimen"
    return f"{name}_{stable_id(*(source.checksum for source in specimen.sources))[:8]}_"
