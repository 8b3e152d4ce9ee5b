"""One open slide, read at any reduction from whichever level is cheapest."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from leukodiff.cells import Box, Point, RgbArray
from leukodiff.errors import LeukodiffError
from leukodiff.images.colour import resize, to_srgb
from leukodiff.images.slide.levels import Colour, Contents, Level, Plane, damaged, overlap, within
from leukodiff.images.stored import Part

BAND_PIXELS = 8 << 20  # the most that one read holds in memory at a time
DECODE_PIXELS = 17 << 20  # a read may always decode this many, and otherwise
DECODE_RATIO = 64  # this many for each pixel that it returns
SPOT_PX = 256


@dataclass(frozen=True)
class Slide:
    """An `Image` that may be read from several threads."""

    name: str
    plane: Plane
    levels: tuple[Level, ...]  # the plane's, opened
    contents: Contents
    path: Path | None = None
    files: tuple[Path, ...] = ()  # all that hold the slide
    part: str = ""  # where in them it is; see `stored.Part`
    background: Colour = (255, 255, 255)  # what is shown where nothing was scanned

    @classmethod
    def of(cls, name: str, plane: Plane, contents: Contents) -> Self:
        levels: list[Level] = []
        for level in plane.levels:
            levels.append(level.opened(name, levels[-1] if levels else None))
        return cls(name, plane, tuple(levels), contents)

    @property
    def width(self) -> int:
        return self.levels[0].width

    @property
    def height(self) -> int:
        return self.levels[0].height

    @property
    def stated_mpp(self) -> float | None:
        return self.plane.stated_mpp or self.plane.dpi_mpp

    @property
    def format(self) -> str:
        return self.contents.format

    @property
    def origin(self) -> tuple[int, int]:
        """The corner of the scanned bounds, from which QuPath measures."""
        return self.plane.origin

    @property
    def orientation(self) -> int:
        """A slide is read as it is stored, as every slide viewer shows it."""
        return 1

    def shrink_of(self, level: Level) -> float:
        """Return how many full-resolution pixels span one of the level's."""
        full, side = max(self.width, self.height), max(level.width, level.height)
        # Scanners round a level's size, which makes a whole ratio look slightly off.
        whole = round(full / side)
        return whole if abs(full / whole - side) <= 1 else full / side

    def level_for(self, shrink: float) -> Level:
        """Return the smallest level that is reduced no more than `shrink` times."""
        narrowest = self.width / shrink / 1.01 - 1
        return next((level for level in self.levels[:0:-1] if level.width >= narrowest), self.levels[0])

    def tile_aligned(self, place: Point, side: int) -> Box:
        """Return a square near `place` that lies inside the slide, and takes few tiles to decode."""
        (across, down), width, height = self.levels[0].tile, min(side, self.width), min(side, self.height)
        x, y = int(place.x - width / 2), int(place.y - height / 2)
        if max(across, down) <= 4 * side:
            x = min(x, x - x % across + -width % across)
            y = min(y, y - y % down + -height % down)
        return Box(max(0, min(x, self.width - width)), max(0, min(y, self.height - height)), width, height)

    def read_level(self, level: Level, box: Box) -> RgbArray:
        """Return `box`, in the level's own pixels and the scanner's own colours."""
        canvas = np.empty((box.height, box.width, 3), np.uint8)
        canvas[:] = np.full((box.width, 3), self.background, np.uint8)  # by rows, many times faster than by pixels
        inside = overlap(box, Box(0, 0, level.width, level.height))
        if inside.width and inside.height:
            try:
                level.paint(inside, canvas[within(inside, box)])
            except (LeukodiffError, MemoryError):
                raise
            except Exception as error:  # every codec has its own
                raise damaged(self.name, error) from error
        return canvas

    def read(self, box: Box, size: tuple[int, int]) -> RgbArray:
        """Return `box` in sRGB, resampled to `size` (width, height). Where there is no data, it is background."""
        level = self.level_for(min(box.width / size[0], box.height / size[1]))
        shrink = self.shrink_of(level)
        x, y, width, height = (round(value / shrink) for value in box)
        source = Box(x, y, max(1, width), max(1, height))
        if pitch := _sketch_pitch(level, source, size):
            pixels = self._sketch(level, source, size, pitch)
        else:
            pixels = self._resample(level, source, size)
        return to_srgb(pixels, self.plane.icc_profile)

    def blur_of(self, box: Box, size: tuple[int, int]) -> float:
        """Return how far apart, in full-resolution pixels, `read` samples this view; 0 if it decodes all of it."""
        level = self.level_for(min(box.width / size[0], box.height / size[1]))
        shrink = self.shrink_of(level)
        return shrink * _sketch_pitch(level, Box(*(round(value / shrink) for value in box)), size)

    def _resample(self, level: Level, box: Box, size: tuple[int, int]) -> RgbArray:
        count = min(size[1], box.height, math.ceil(box.width * box.height / BAND_PIXELS))
        rows = [round(band * size[1] / count) for band in range(count + 1)]
        tops = [round(row * box.height / size[1]) for row in rows]
        bands = []
        for band in range(count):
            pixels = self.read_level(level, Box(box.x, box.y + tops[band], box.width, tops[band + 1] - tops[band]))
            bands.append(resize(pixels, (size[0], rows[band + 1] - rows[band])))
        return bands[0] if count == 1 else np.concatenate(bands)

    def _sketch(self, level: Level, box: Box, size: tuple[int, int], pitch: float) -> RgbArray:
        """Blur a view that no stored level is small enough for, from the mean colours of evenly spaced tiles."""
        spot_width, spot_height = min(level.tile[0], SPOT_PX), min(level.tile[1], SPOT_PX)
        across, down = math.ceil(box.width / pitch), math.ceil(box.height / pitch)
        means = np.empty((down, across, 3), np.uint8)
        for row, column in product(range(down), range(across)):
            x, y = int(box.x + (column + 0.5) * box.width / across), int(box.y + (row + 0.5) * box.height / down)
            spot = Box(x - x % spot_width, y - y % spot_height, spot_width, spot_height)
            inside = overlap(spot, Box(0, 0, level.width, level.height))
            means[row, column] = cv2.mean(self.read_level(level, inside if min(inside[2:]) else spot))[:3]
        return resize(means, size)

    def checksum(self, cancelled: Callable[[], bool] = lambda: False) -> str:
        """Return the SHA-256 of the slide's files, made the part's own; nothing if it was cancelled."""
        digest = hashlib.sha256()
        buffer = memoryview(bytearray(4 << 20))
        for file in self.files:
            with file.open("rb", buffering=0) as stream:
                while size := stream.readinto(buffer):
                    if cancelled():
                        return ""
                    digest.update(buffer[:size])
        return Part.parse(self.part).checksum("sha256:" + digest.hexdigest())

    def close(self) -> None:
        self.contents.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _sketch_pitch(level: Level, box: Box, size: tuple[int, int]) -> float:
    excess = box.width * box.height / max(DECODE_PIXELS, DECODE_RATIO * size[0] * size[1])
    return math.sqrt(excess) * min(max(*level.tile, SPOT_PX), 4 * SPOT_PX) if excess > 1 else 0
