"""From the centre of a cell to its record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leukodiff.cells import PICTURE_PX, PICTURE_UM, Box, Cell, Outline, Point, Polygon, RgbArray
from leukodiff.classes import Label
from leukodiff.decision import decide_alone
from leukodiff.images.colour import to_jpeg
from leukodiff.images.protocol import Image
from leukodiff.methods.protocol import Method, Reading, Traits
from leukodiff.smear.lighting import Lighting, estimate_lighting

USUAL_CELL_UM = 12.0  # the box of a cell that has no outline
JPEG_QUALITY = 92  # `adapt` learns from these pictures, so fine granules must survive


@dataclass(frozen=True, eq=False)
class Cutout:
    """All that is needed of an image to class one cell, so that the image can be let go."""

    blank: Cell  # its place and picture, with id and source 0 and no class
    window: RgbArray  # as the classifier wants it
    window_box: Box
    image_size: tuple[int, int]
    place: Point | None  # in a camera's view, as `Method.classify` wants it


def cut_out(image: Image, centre: Point, mpp: float, lighting: Lighting, traits: Traits, *, camera: bool) -> Cutout:
    """`camera` says that the image is a camera's whole view."""
    box = Box.around(centre, traits.window_um / mpp)
    window = lighting.apply(image.read(box, (traits.window_px, traits.window_px)), box)
    place = Point(centre.x / image.width, centre.y / image.height) if camera else None
    return Cutout(_blank(image, centre, mpp), window, box, (image.width, image.height), place)


def classify(cutouts: Sequence[Cutout], method: Method) -> list[Cell]:
    """Return the cells with their evidence, and a verdict that holds until the whole specimen is decided."""
    places = [cutout.place for cutout in cutouts if cutout.place]
    readings = method.classify([cutout.window for cutout in cutouts], places if len(places) == len(cutouts) else None)
    return [_record(cutout, reading, method.traits) for cutout, reading in zip(cutouts, readings, strict=True)]


def repeat_of(cell: Cell, cutout: Cutout) -> Cell:
    """Return the row of another view of `cell`. It is not classified again, and shares that cell's evidence."""
    blank = cutout.blank
    zoom, (x, y) = blank.picture_box.width / cell.picture_box.width, blank.picture_box.centre
    width, height = round(cell.box.width * zoom), round(cell.box.height * zoom)
    box = _within(Box(round(x - width / 2), round(y - height / 2), width, height), cutout.image_size)
    return replace(blank, box=box, label=cell.label, subtype=cell.subtype, verdict=cell.verdict, evidence=cell.evidence)


def cell_at(image: Image, centre: Point, mpp: float, method: Method | None) -> Cell:
    """Return the cell that a reviewer points at, with no verdict. A method, if there is one, outlines it."""
    if method is None:
        return _blank(image, centre, mpp)
    nearby = image.read(Box.around(centre, 2 * PICTURE_UM / mpp), (128, 128))
    glass = estimate_lighting(nearby, PICTURE_UM / 64).glass.mean(axis=(0, 1))
    cutout = cut_out(image, centre, mpp, Lighting.flat(glass, image.width, image.height), method.traits, camera=False)
    return replace(classify([cutout], method)[0], verdict=None, evidence=None)


def _blank(image: Image, centre: Point, mpp: float) -> Cell:
    box = _within(Box.around(centre, USUAL_CELL_UM / mpp), (image.width, image.height))
    picture_box = Box.around(centre, PICTURE_UM / mpp)
    side = min(PICTURE_PX, picture_box.width)
    picture = to_jpeg(image.read(picture_box, (side, side)), JPEG_QUALITY)
    return Cell(0, 0, box, Label.OTHER_LEUKOCYTE, None, None, None, picture, picture_box)


def _record(cutout: Cutout, reading: Reading, traits: Traits) -> Cell:
    def placed(polygon: Polygon) -> Polygon:
        corners = polygon * (cutout.window_box.width / traits.window_px) + cutout.window_box[:2]
        return np.asarray(np.clip(corners, 0, cutout.image_size), np.float32)

    outline = reading.outline and Outline(placed(reading.outline.cell), tuple(map(placed, reading.outline.nucleus)))
    box = _within(_bounds(outline.cell), cutout.image_size) if outline else cutout.blank.box
    verdict = decide_alone(reading.evidence, traits.rules)
    cell = replace(cutout.blank, box=box, outline=outline, evidence=reading.evidence)
    return replace(cell, label=verdict.label, subtype=verdict.subtype, verdict=verdict)


def _bounds(polygon: Polygon) -> Box:
    (left, top), (right, bottom) = polygon.min(axis=0).tolist(), polygon.max(axis=0).tolist()
    return Box(round(left), round(top), round(right) - round(left), round(bottom) - round(top))


def _within(box: Box, size: tuple[int, int]) -> Box:
    left, top = min(max(box.x, 0), size[0] - 1), min(max(box.y, 0), size[1] - 1)
    right, bottom = min(box.x + box.width, size[0]), min(box.y + box.height, size[1])
    return Box(left, top, max(1, right - left), max(1, bottom - top))
