"""What each format's reader provides: planes, their levels of raw pixels, and a few facts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Box, Mask, RgbArray
from leukodiff.errors import InputError, PictureError
from leukodiff.images.colour import resize, to_eight_bits, white_of

Colour = tuple[int, int, int]

CACHE_BYTES = 48 << 20  # of decoded tiles, for each level
STRIP_CACHE_BYTES = 256 << 20  # strips span the whole slide, so a field needs far more of them
MOST_TILE_PIXELS = 2**30 // 3
MOST_PLANES = 10_000


class Level(Protocol):
    """One resolution of one plane. Boxes are in its own pixels, and it may be read from several threads."""

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    @property
    def tile(self) -> tuple[int, int]:
        """The width and height of what is decoded in one piece."""

    def opened(self, name: str, finer: "Level | None") -> "Level":
        """Check that it is whole, and return it ready to paint. Of a stack's many levels, few are open at a time."""

    def paint(self, box: Box, canvas: RgbArray) -> None:
        """Copy `box`, which lies inside the level, onto an RGB or RGBA canvas. Leave it where there is no data."""


@dataclass(frozen=True)
class Plane:
    """One page, frame, position, scene or focal plane, in colour."""

    levels: tuple[Level, ...]  # from the largest down
    tiled: bool = False
    stated_mpp: float | None = None
    dpi_mpp: float | None = None  # what a resolution tag says: a scanner's scale, but a camera's printing size
    icc_profile: bytes | None = None
    origin: tuple[int, int] = (0, 0)
    orientation: int = 1
    reduced: bool = False  # whether the file calls it a smaller copy of another plane

    @property
    def size(self) -> tuple[int, int]:
        return self.levels[0].width, self.levels[0].height

    @property
    def pixels(self) -> int:
        return math.prod(self.size)


@dataclass(frozen=True)
class Contents:
    """All that a file shows, but for a scanner's photographs of the label and of the whole glass."""

    format: str
    planes: Sequence[Plane]
    close: Callable[[], None]
    noun: str = "page"  # what users of the format call a plane
    from_scanner: bool = False
    unread: tuple[str, ...] = ()  # the causes for which anything else in the file cannot be read
    cut_short: bool = False  # whether the file ends before its list of planes does


@dataclass(frozen=True, eq=False)
class Grid:
    """Tiles in rows, numbered from the top left."""

    size: tuple[int, int]
    tile: tuple[int, int]
    stored: Mask | None = None  # for each tile, whether the file holds it; None if it holds all

    def under(self, box: Box) -> list[tuple[int, Box]]:
        (across, down), columns = self.tile, math.ceil(self.size[0] / self.tile[0])
        return [
            (row * columns + column, Box(column * across, row * down, across, down))
            for row in range(box.y // down, (box.y + box.height - 1) // down + 1)
            for column in range(box.x // across, (box.x + box.width - 1) // across + 1)
        ]

    def holds(self, index: int) -> bool:
        return self.stored is None or bool(self.stored[index])

    def __len__(self) -> int:
        return math.ceil(self.size[0] / self.tile[0]) * math.ceil(self.size[1] / self.tile[1])


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Tiles at any places. Where they overlap, the later lies on top."""

    size: tuple[int, int]
    boxes: NDArray[np.int64]  # (tiles, 4)

    @property
    def tile(self) -> tuple[int, int]:
        return int(self.boxes[:, 2].max()), int(self.boxes[:, 3].max())

    def under(self, box: Box) -> list[tuple[int, Box]]:
        x, y, width, height = self.boxes.T
        touching = (x < box.x + box.width) & (x + width > box.x) & (y < box.y + box.height) & (y + height > box.y)
        return [(index, Box(*self.boxes[index].tolist())) for index in np.flatnonzero(touching).tolist()]

    def holds(self, index: int) -> bool:
        return True

    def __len__(self) -> int:
        return len(self.boxes)


@dataclass(frozen=True, eq=False)
class TiledLevel:
    """A level put together from tiles. `decode(index)` gives grey, RGB or RGBA of any depth, with three axes."""

    layout: Grid | Mosaic
    decode: Callable[[int], NDArray[Any]]
    fault: Callable[[], str | None] = lambda: None  # says how the level is damaged, if it is
    deep: bool = False  # whether it has other than 8 bits
    white: float = 255
    finer: "TiledLevel | None" = None

    @property
    def width(self) -> int:
        return self.layout.size[0]

    @property
    def height(self) -> int:
        return self.layout.size[1]

    @property
    def tile(self) -> tuple[int, int]:
        return self.layout.tile

    def opened(self, name: str, finer: Level | None) -> "TiledLevel":
        if math.prod(self.tile) > MOST_TILE_PIXELS:
            raise PictureError(name, "compressed in pieces of over 1 GB, the limit. Export it as a tiled TIFF.")
        if fault := self.fault():
            raise damaged(name, fault)
        finer = finer if isinstance(finer, TiledLevel) else None
        white = 255 if not self.deep else finer.white if finer else self._sampled_white()
        level = replace(self, white=white, finer=finer)
        budget = STRIP_CACHE_BYTES if self.tile[0] >= self.width else CACHE_BYTES
        return replace(level, decode=lru_cache(max(1, budget // (3 * math.prod(self.tile))))(level._tile))

    def paint(self, box: Box, canvas: RgbArray) -> None:
        for index, tile in self.layout.under(box):
            shared = overlap(box, tile)
            if self.layout.holds(index) or self._finer_shows(tile):
                paste(self.decode(index)[within(shared, tile)], canvas[within(shared, box)])

    def _sampled_white(self) -> float:
        stored = list(filter(self.layout.holds, range(len(self.layout))))
        tiles = map(self.decode, stored[:: len(stored) // 25 + 1])
        return max(map(white_of, tiles), default=255)

    def _tile(self, index: int) -> RgbArray:
        if self.layout.holds(index):
            return to_eight_bits(self.decode(index), self.white)
        # Some scanners drop a tile of a reduced level, though the film under it was scanned.
        assert self.finer
        row, column = divmod(index, math.ceil(self.width / self.tile[0]))
        tile = overlap(Box(column * self.tile[0], row * self.tile[1], *self.tile), Box(0, 0, self.width, self.height))
        source = self._in_finer(tile)
        canvas = np.zeros((source.height, source.width, 4), np.uint8)
        self.finer.paint(source, canvas)
        return resize(canvas, (tile.width, tile.height))

    def _finer_shows(self, box: Box) -> bool:
        if not (finer := self.finer):
            return False
        tiles = finer.layout.under(self._in_finer(box))
        return any(finer.layout.holds(index) for index, _ in tiles) or finer._finer_shows(self._in_finer(box))

    def _in_finer(self, box: Box) -> Box:
        assert self.finer
        ratio = self.finer.width / self.width
        return overlap(Box(*(round(value * ratio) for value in box)), Box(0, 0, self.finer.width, self.finer.height))


def overlap(one: Box, other: Box) -> Box:
    """Return what two boxes share; its width or height is 0 if that is nothing."""
    left, top = max(one.x, other.x), max(one.y, other.y)
    right, bottom = min(one.x + one.width, other.x + other.width), min(one.y + one.height, other.y + other.height)
    return Box(left, top, max(0, right - left), max(0, bottom - top))


def within(part: Box, whole: Box) -> tuple[slice, slice]:
    """Return the rows and columns that `part` takes in an array of `whole`."""
    left, top = part.x - whole.x, part.y - whole.y
    return slice(top, top + part.height), slice(left, left + part.width)


def paste(pixels: RgbArray, canvas: RgbArray) -> None:
    """Copy RGB or RGBA pixels onto a canvas of the same size. A canvas without alpha shows through theirs."""
    if pixels.shape[2] == canvas.shape[2]:
        canvas[:] = pixels
    elif canvas.shape[2] == 4:
        canvas[:] = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
    elif (alpha := pixels[..., 3]).min() == 255:
        canvas[:] = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    else:
        weight = alpha.astype(np.float32) / 255
        canvas[:] = cv2.blendLinear(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), canvas, weight, 1 - weight)


def same_shape(size: tuple[int, int], full: tuple[int, int]) -> bool:
    """Say whether `size` is `full` reduced, but for rounding."""
    return abs(size[0] * full[1] - size[1] * full[0]) <= 2 * max(full)


def check_plane_count(name: str, count: int) -> None:
    if count > MOST_PLANES:
        raise PictureError(name, f"holds over {MOST_PLANES:,} pages or frames, the limit for one file. Split it.")


def damaged(name: str, cause: object) -> InputError:
    reason = " ".join(str(cause).split())[:160]
    return InputError(f"{name} is damaged or only partly copied ({reason}). Copy it from the scanner again.")
