"""The field: what every source yields into the stream."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from leukodiff.cells import Box, Point, RgbArray
from leukodiff.errors import PictureError
from leukodiff.images.picture import Picture
from leukodiff.images.protocol import Image
from leukodiff.methods.protocol import Method
from leukodiff.smear.lighting import Lighting, estimate_lighting
from leukodiff.specimen import Scale, Source

MOST_MM2 = 12.0  # a whole eyepiece field at 10x is 4


def nowhere(point: Point) -> bool:
    return False


def everywhere(point: Point) -> bool:
    return True


@dataclass(frozen=True, eq=False)
class Field:
    """Some film to count: a whole picture or frame, or a part of a slide or of a large picture."""

    source: Source
    image: Image
    box: Box
    lighting: Lighting
    method: Method  # set for this source
    pixels: RgbArray | None = None  # a whole picture, evenly lit at the detector's scale. A part has instead
    candidates: Sequence[Point] = ()  # the places, in it and just around it, that are worth a look
    stands_out: Callable[[Point], bool] = nowhere  # whether any other place is as odd as those
    in_area: Callable[[Point], bool] = everywhere
    optional: bool = False  # it overlaps the last one, and is kept only for a cell that it shows first or better


Step = Callable[[], Sequence[Field]]  # reads a few fields, in whichever thread is free


@dataclass(frozen=True, eq=False)
class EvenPicture:
    """A picture as a method's detector wants it: at its scale, and evenly lit."""

    picture: Picture
    scale: Scale
    lighting: Lighting
    pixels: RgbArray


def prepare_field(picture: Picture, scale: Scale, detection_mpp: float) -> EvenPicture:
    if area_mm2(picture, scale) > MOST_MM2:
        cause = f"shows more than the limit of {MOST_MM2:g} mm² of film. Check the scale, or count it as a TIFF slide."
        raise PictureError(picture.name, cause)
    pixels = picture.scaled(scale.mpp / detection_mpp)
    lighting = estimate_lighting(pixels, detection_mpp, (picture.width, picture.height))
    return EvenPicture(picture, scale, lighting, lighting.apply(pixels))


def area_mm2(picture: Picture, scale: Scale) -> float:
    return picture.width * picture.height * scale.mpp**2 / 10**6


def read_even(image: Image, box: Box, lighting: Lighting, zoom: float) -> RgbArray:
    """Return `box`, evenly lit and `zoom` times as wide."""
    return lighting.apply(image.read(box, (max(1, round(box.width * zoom)), max(1, round(box.height * zoom)))), box)
