"""One photograph, decoded no more finely than its readers need."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from leukodiff.cells import Box, RgbArray
from leukodiff.errors import PictureError
from leukodiff.images.colour import resize, to_srgb
from leukodiff.images.decoding import (
    background_of,
    check_size,
    decode,
    decode_as_stored,
    explained,
    flattened,
    from_array,
    jpeg_header,
    open_with_pillow,
)
from leukodiff.images.files import JPEG_START, Format, printable
from leukodiff.images.formats import kept_contents
from leukodiff.images.orientation import upright
from leukodiff.images.slide.levels import Plane
from leukodiff.images.stored import Part, StoredFile, file_checksum

MOST_BYTES = 2 * 10**9
LARGE_BYTES = 50 * 10**6  # above which the header is judged before the rest is read
SHRINKS = (8, 4, 2, 1)  # at which a JPEG can be decoded
ALLOWED_ENLARGING = 1.05  # too little to see, and it may save decoding four times the pixels


@dataclass(eq=False)
class Picture:
    """An `Image` for one thread at a time. It can still be read after `close`, which only frees its pixels."""

    name: str
    width: int
    height: int
    checksum: str
    path: Path | None
    load: Callable[[int], RgbArray]  # gives all of it, reduced at most so many times
    decoded: RgbArray | None = field(default=None, repr=False)
    profile: bytes | None = field(default=None, repr=False)  # of what `load` gives, where that is not sRGB
    part: str = ""  # where in the file it is; see `stored.Part`
    orientation: int = 1  # the EXIF orientation that was applied
    stated_mpp: float | None = None  # by a microscope's own format; a dpi tag describes a printer or a screen
    origin: tuple[int, int] = (0, 0)

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    def pixels(self, shrink: float = 1.0) -> RgbArray:
        """Return all of the picture as `load` gives it, reduced no more than about `shrink` times."""
        allowed = next((step for step in SHRINKS if step <= shrink * ALLOWED_ENLARGING), 1)
        if self.decoded is None or self.decoded.shape[1] < self.width // allowed:
            self.decoded = self.load(allowed)
        return self.decoded

    def scaled(self, zoom: float) -> RgbArray:
        """Return all of the picture, `zoom` times as wide."""
        return self.read(self.box, (max(1, round(self.width * zoom)), max(1, round(self.height * zoom))))

    def read(self, box: Box, size: tuple[int, int]) -> RgbArray:
        """Return `box` in sRGB, resampled to `size` (width, height). Where there is no data, it is background."""
        return to_srgb(self._cut(box, size), self.profile)

    def close(self) -> None:
        self.decoded = None

    def _cut(self, box: Box, size: tuple[int, int]) -> RgbArray:
        pixels = self.pixels(min(box.width / size[0], box.height / size[1]))
        rows, columns = pixels.shape[:2]
        if box == self.box:
            return resize(pixels, size)
        # Whole decoded pixels: a shift by part of one would blur them, and cost more than decoding did.
        x, width = round(box.x * columns / self.width), max(1, round(box.width * columns / self.width))
        y, height = round(box.y * rows / self.height), max(1, round(box.height * rows / self.height))
        if x >= 0 and y >= 0 and x + width <= columns and y + height <= rows:
            return resize(pixels[y : y + height, x : x + width], size)
        background = background_of(pixels[:: rows // 16 + 1, :: columns // 16 + 1].reshape(-1, 3))
        shift = np.array([[1.0, 0, -x], [0, 1, -y]])
        cut = cv2.warpAffine(pixels, shift, (width, height), flags=cv2.INTER_NEAREST, borderValue=background)
        return resize(np.asarray(cut, np.uint8), size)


def open_picture(path: Path, name: str | None = None, part: str = "") -> Picture:
    """Open a picture file, or the page, frame or zip member that `part` names."""
    name, place = name or printable(path.name), Part.parse(part)
    with explained(name):
        file = StoredFile.at(path.resolve(), place.member)
        if place.plane is None and file.format() not in (Format.TIFF, Format.CZI, Format.DICOM):
            return _plain_picture(file, name, part)
        return _picture_of_plane(file, name, place)


def picture_of(array: NDArray[Any], name: str) -> Picture:
    pixels = from_array(array)
    return Picture(name, pixels.shape[1], pixels.shape[0], _checksum(pixels.tobytes()), None, lambda shrink: pixels)


def _plain_picture(file: StoredFile, name: str, part: str) -> Picture:
    if file.size > MOST_BYTES:
        raise PictureError(name, f"over the limit of {MOST_BYTES // 10**9} GB. Count it alone, as a TIFF slide.")
    if file.size > LARGE_BYTES and file.member is None:
        with file.path.open("rb") as stream:
            open_with_pillow(stream, name)
    content = file.read()

    def load(shrink: int) -> RgbArray:
        with explained(name):
            again = file.read()
            _check_unchanged(file, name)
        return decode(again, name, shrink)

    if content.startswith(JPEG_START):
        pixels = None
        width, height, orientation, profile = jpeg_header(content, name)
    else:
        pixels, orientation = decode_as_stored(content, name)
        pixels = upright(pixels, orientation)
        width, height, profile = pixels.shape[1], pixels.shape[0], None
    return Picture(name, width, height, _checksum(content), file.path, load, pixels, profile, part, orientation)


def _picture_of_plane(file: StoredFile, name: str, place: Part) -> Picture:
    def load(shrink: int) -> RgbArray:
        with explained(name), closing(kept_contents(file)) as contents:
            _check_unchanged(file, name)
            return _whole(contents.planes[place.plane or 0], name)

    plane = kept_contents(file).planes[place.plane or 0]
    check_size(name, *plane.size)
    pixels, checksum = load(1), place.checksum(file_checksum(file))
    return Picture(
        *(name, pixels.shape[1], pixels.shape[0], checksum, file.path, load, pixels),
        part=str(place),
        orientation=plane.orientation,
        stated_mpp=None
        if plane.stated_mpp == 1
        else plane.stated_mpp,  # 1 is what a camera says until it is calibrated
    )


def _whole(plane: Plane, name: str) -> RgbArray:
    width, height = plane.size
    canvas = np.zeros((height, width, 4), np.uint8)
    plane.levels[0].opened(name, None).paint(Box(0, 0, width, height), canvas)
    opaque = canvas[..., 3].min() == 255
    image = PIL.Image.fromarray(cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB) if opaque else canvas)
    image.info["icc_profile"] = plane.icc_profile
    return upright(flattened(image), plane.orientation)


def _check_unchanged(file: StoredFile, name: str) -> None:
    if file.changed:
        raise PictureError(name, "changed while it was being read. Count again once it is written.")


def _checksum(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()
