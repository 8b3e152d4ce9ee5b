"""Choose sharp fields from the counting area, in which the reviewer judges red cells and platelets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from leukodiff.cells import Box, Point
from leukodiff.review.errors import NotFoundError
from leukodiff.review.originals import Original, Originals
from leukodiff.smear.focus import FOCUS_MPP, softness_um
from leukodiff.specimen import Source

FIELD_UM = (120.0, 100.0)  # about what a camera sees through an oil objective
FIELD_PX = 1200  # across, at most
TRIED = 16
SHOWN = 8


class Field(NamedTuple):
    original: Original
    box: Box


def field_around(source: Source, centre: Point) -> Box:
    """Return a field's box, moved and cut so that it lies within the source."""
    width = min(source.width, round(FIELD_UM[0] / source.scale.mpp))
    height = min(source.height, round(FIELD_UM[1] / source.scale.mpp))
    x = min(max(round(centre.x - width / 2), 0), source.width - width)
    y = min(max(round(centre.y - height / 2), 0), source.height - height)
    return Box(x, y, width, height)


def sharp_fields(originals: Originals, places: Sequence[tuple[Original, Point]]) -> list[Field]:
    """Try fields around an even sample of `places`, and return the sharpest first. No two overlap."""
    softness: list[tuple[float, Field]] = []
    missing = None
    for original, centre in places[:: max(1, math.ceil(len(places) / TRIED))]:
        field = Field(original, field_around(original.source, centre))
        if any(_overlap(field, other) for _, other in softness):
            continue
        width_um = field.box.width * original.source.scale.mpp
        try:
            pixels = originals.read(original, field.box, round(width_um / FOCUS_MPP))
        except NotFoundError as error:
            missing = error
            continue
        blur_um = softness_um(pixels, width_um / pixels.shape[1])
        softness.append((math.inf if math.isnan(blur_um) else blur_um, field))
    if missing and not softness:
        raise missing
    return [field for _, field in sorted(softness, key=lambda pair: pair[0])[:SHOWN]]


def _overlap(one: Field, other: Field) -> bool:
    apart_x, apart_y = abs(one.box.x - other.box.x), abs(one.box.y - other.box.y)
    return one.original.number == other.original.number and apart_x < one.box.width and apart_y < one.box.height
