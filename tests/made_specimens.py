"""Specimens made from a list of counts, for tests of what comes after counting."""

import io
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from PIL import Image

from leukodiff.cells import Box, Cell, Outline, Referral, Verdict
from leukodiff.classes import CLASSES, MACHINE_LABELS, Label
from leukodiff.specimen import Details, Provenance, Scale, ScaleOrigin, Source, SourceKind, Specimen

COUNTED_AT = datetime(2025, 3, 31, 14, 5, tzinfo=UTC)
NORMAL = {"neutrophil": 120, "lymphocyte": 58, "monocyte": 14, "eosinophil": 6, "basophil": 2}


def _jpeg() -> bytes:
    file = io.BytesIO()
    Image.new("RGB", (16, 16), (150, 90, 170)).save(file, "JPEG")
    return file.getvalue()


PICTURE = _jpeg()


def square(x, y, side):
    return np.float32([[x, y], [x + side, y], [x + side, y + side], [x, y + side]])


def cells(name, count=1, *, referral: Referral | None = None, **changes) -> list[Cell]:
    """Return `count` cells of a class or subtype. `specimen` numbers and places them."""
    label, subtype = CLASSES[name].label, CLASSES[name].subtype
    verdict = Verdict(label, 0.6 if referral else 0.99, Label.MONOCYTE, subtype, referral)
    box = Box(0, 0, 50, 50)
    return [replace(Cell(0, 0, box, label, subtype, verdict, None, PICTURE, box), **changes)] * count


def specimen(counts=NORMAL, extra=(), *, settings="", assessed=MACHINE_LABELS, specimen_id="S-1", **details):
    placed = []
    for index, cell in enumerate([*(cell for name, count in counts.items() for cell in cells(name, count)), *extra]):
        x, y = 100 + 100 * (index % 60), 100 + 100 * (index // 60)
        outline = Outline(square(x, y, 50), (square(x + 10, y + 10, 20),))
        box = Box(x, y, 50, 50)
        placed.append(replace(cell, id=index + 1, box=box, outline=outline, picture_box=Box.around(box.centre, 128)))
    scale = Scale(0.25, ScaleOrigin.RED_CELLS)
    source = Source("field.png", None, SourceKind.FIELD, 6400, 4800, scale, "sha256:" + "ab" * 32, PICTURE)
    provenance = Provenance(COUNTED_AT, "0.1.0", "network", "test", "sha256:" + "cd" * 32, assessed, None, settings)
    return Specimen(Details(specimen_id, **details), provenance, (source,), tuple(placed))
