"""The stream's first step: find a field's cells, and cut out what the later steps need."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from leukodiff.cells import PICTURE_PX, PICTURE_UM, Box, Point, RgbArray
from leukodiff.images.picture import Picture
from leukodiff.methods.protocol import Method
from leukodiff.pipeline.cells import Cutout, cut_out
from leukodiff.pipeline.fields import Field, Step, read_even
from leukodiff.smear import surroundings as film
from leukodiff.smear.focus import softness_um
from leukodiff.smear.lighting import Lighting
from leukodiff.smear.repeats import View
from leukodiff.smear.surroundings import Pattern
from leukodiff.smear.tiling import grown
from leukodiff.smear.windows import WindowSearch, holds, in_image
from leukodiff.specimen import Source, SourceKind

REACH_UM = 14.0  # a candidate this far outside a field may stand for a cell inside it
CENTRED_UM = 9.0  # a cell further from the middle of a crop may be a neighbour of the one that is meant
FOCUS_UM = 20.0  # the square in which a cell's softness is measured
COARSE_MPP = 2.0  # enough for the surroundings, and a slide has it in a reduced level


@dataclass(frozen=True, eq=False)
class FoundCell:
    view: View
    cutout: Cutout
    neighbour: Cutout | None = None  # in a crop: the cell that is meant, if the middle holds none


@dataclass(frozen=True, eq=False)
class SearchedField:
    """What is left of a field once its cells are cut out."""

    source: Source
    lighting: Lighting
    method: Method
    in_area: Callable[[Point], bool]
    optional: bool
    pattern: Pattern | None  # of a whole picture or frame, to follow the stage by
    cells: list[FoundCell]


def detect(step: Step) -> list[SearchedField]:
    fields = step()
    whole = [field.pixels for field in fields if field.pixels is not None]
    centres = iter(fields[0].method.find(whole) if whole else ())  # small pictures go through the network together
    return [_in_part(field) if field.pixels is None else _in_whole(field, next(centres)) for field in fields]


def reach_of(box: Box, mpp: float) -> Box:
    """Return the box whose candidates a part needs."""
    return grown(box, math.ceil(REACH_UM / mpp))


def finest_mpp(method: Method) -> float:
    """Return the finest scale at which a cell is ever read."""
    traits = method.traits
    return min(traits.detection_mpp, traits.window_um / traits.window_px, PICTURE_UM / PICTURE_PX)


def _in_whole(field: Field, found: Sequence[Point]) -> SearchedField:
    assert field.pixels is not None
    mpp, centres = field.source.scale.mpp, [in_image(centre, field.pixels, field.box) for centre in found]
    if centres and isinstance(field.image, Picture):
        field.image.pixels(finest_mpp(field.method) / mpp)  # one decoding then serves every view of its cells
    if field.source.kind is SourceKind.CROP:
        return _searched(field, None, [_subject(field, centres)])
    pattern = film.pattern_of(field.pixels, field.box, field.lighting, mpp)
    cells = []
    for centre, point in zip(centres, found, strict=True):
        softness = _softness_um(field.pixels, point, field.method.traits.detection_mpp)
        view = View(centre, film.around(pattern, field.box, centre), softness)
        cells.append(FoundCell(view, _cut_out(field, centre, field.lighting)))
    return _searched(field, pattern, cells)


def _in_part(field: Field) -> SearchedField:
    mpp, method = field.source.scale.mpp, field.method
    search = WindowSearch(field.image, mpp, field.lighting, method.find, method.traits.detection_mpp)
    cells = []
    for detection in search.cells_near(field.candidates, reach_of(field.box, mpp), field.stands_out):
        if holds(field.box, detection.centre):
            box = Box.around(detection.centre, film.SIDE * film.MPP / mpp)
            pixels = read_even(field.image, box, field.lighting, mpp / COARSE_MPP)
            surroundings = film.pattern_of(pixels, box, field.lighting, film.SIDE * film.MPP / box.width)
            cutout = _cut_out(field, detection.centre, detection.lighting)
            cells.append(FoundCell(View(detection.centre, surroundings), cutout))
    return _searched(field, None, cells)


def _subject(field: Field, centres: Sequence[Point]) -> FoundCell:
    """A crop's one cell: that in the middle or, if there is none, the nearest."""
    middle = field.box.centre
    nearest = min(centres, key=lambda centre: math.dist(centre, middle), default=middle)
    cutout = _cut_out(field, nearest, field.lighting)
    if math.dist(nearest, middle) * field.source.scale.mpp <= CENTRED_UM:
        return FoundCell(View(middle), cutout)
    return FoundCell(View(middle), _cut_out(field, middle, field.lighting), cutout)


def _softness_um(pixels: RgbArray, centre: Point, mpp: float) -> float:
    x, y, side, _ = Box.around(centre, FOCUS_UM / mpp)
    return float(np.nan_to_num(softness_um(pixels[max(0, y) : y + side, max(0, x) : x + side], mpp)))


def _cut_out(field: Field, centre: Point, lighting: Lighting) -> Cutout:
    camera = field.pixels is not None and field.source.kind is not SourceKind.CROP
    return cut_out(field.image, centre, field.source.scale.mpp, lighting, field.method.traits, camera=camera)


def _searched(field: Field, pattern: Pattern | None, cells: Sequence[FoundCell]) -> SearchedField:
    in_order = sorted(cells, key=lambda cell: cell.view.centre[::-1])
    return SearchedField(field.source, field.lighting, field.method, field.in_area, field.optional, pattern, in_order)
