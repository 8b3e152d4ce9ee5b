"""From the tiles or strips of a TIFF's pages to RGB, however the colours are coded."""

import io
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
import tifffile
from numpy.typing import NDArray

from leukodiff.cells import RgbArray
from leukodiff.images.colour import from_ycbcr, image_in_srgb, to_eight_bits, white_of
from leukodiff.images.decoding import flattened, open_with_pillow
from leukodiff.images.slide.levels import Grid, TiledLevel
from leukodiff.images.stream import Stream

Page = Any  # tifffile's TiffPage
MINISWHITE, GREY, RGB, PALETTE, CMYK, YCBCR = 0, 1, 2, 3, 5, 6  # photometric interpretations
OLD_JPEG, JPEGS = 6, {7, 33007, 34892}  # compressions
PREMULTIPLIED, ALPHA = 1, 2  # extra samples
RAW_TILE = 512, 128  # uncompressed strips can be read in pieces of any shape


def level_of(pages: Sequence[Page], stream: Stream, depth: int = 0) -> TiledLevel:
    """Return the level that is one page, or a page each of red, green and blue. A page may be `depth` planes deep."""
    first = pages[0]
    size = first.imagewidth, first.imagelength
    if first.compression == OLD_JPEG or first.photometric not in (MINISWHITE, GREY, RGB, PALETTE, CMYK, YCBCR):
        return TiledLevel(Grid(size, size), partial(_through_pillow, first, stream))
    for page in pages:  # tifffile reads these when first asked, which is not safe once threads are decoding
        _ = page.decode, page.colormap, page.iccprofile, page.tags.valueof("ReferenceBlackWhite")
    tiles = [_Tiles(page, stream, depth) for page in pages]

    def decode(index: int) -> NDArray[Any]:
        if len(pages) == 1:
            return _colours(first, tiles[0].samples(index))
        return np.concatenate([channel.samples(index) for channel in tiles], axis=2)

    def fault() -> str | None:
        return next(filter(None, (is_cut_short(page, stream) for page in pages)), None)

    stored = np.all([channel.stored for channel in tiles], axis=0)
    grid = Grid(size, tiles[0].tile, None if stored.all() else stored)
    return TiledLevel(grid, decode, fault, deep=first.dtype != np.uint8)


def is_cut_short(page: Page, stream: Stream) -> str | None:
    """A copy that stopped is either too short, or ends in the zeros that were set aside for it."""
    ends = np.add(page.dataoffsets, page.databytecounts)
    last = int(np.argmax(ends))
    if ends[last] > stream.size or not ends[last]:
        return "it ends before its pixels do"
    ending = min(256, page.databytecounts[last])
    blank = page.compression != 1 and not any(stream.read_at(int(ends[last]) - ending, ending))
    return "its last pixels are blank" if blank else None


class _Tiles:
    """The stored samples of one page, a tile at a time."""

    def __init__(self, page: Page, stream: Stream, depth: int) -> None:
        self.page, self.stream = page, stream
        self.size = page.imagewidth, page.imagelength
        segment = (page.tilewidth, page.tilelength) if page.is_tiled else (page.imagewidth, page.rowsperstrip)
        self.subsampled = page.photometric == YCBCR and page.is_subsampled and page.compression not in JPEGS
        plain = page.compression == page.predictor == 1 and page.bitspersample in {8, 16} and not self.subsampled
        self.raw = plain and not page.is_tiled
        self.tile = segment if not self.raw else (self.size[0], RAW_TILE[1]) if self.size[0] < 10_000 else RAW_TILE
        # Segments run through one plane, then through the depth, then through the samples that are stored apart.
        count, (slab, self.layer) = len(Grid(self.size, segment)), divmod(depth, page.tiledepth)
        slabs = math.ceil(page.imagedepth / page.tiledepth)
        self.firsts = [(sample * slabs + slab) * count for sample in range(page.shaped[0])]
        lengths = np.asarray(page.databytecounts)
        self.stored = np.all([lengths[first : first + count] > 0 for first in self.firsts], axis=0) | self.raw

    def samples(self, index: int) -> NDArray[Any]:
        """Return (rows, columns, samples)."""
        parts = [self._cut(first, index) if self.raw else self._decode(first + index) for first in self.firsts]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def _decode(self, segment: int) -> NDArray[Any]:
        page = self.page
        data = self.stream.read_at(page.dataoffsets[segment], page.databytecounts[segment])
        if not self.subsampled:
            return np.asarray(page.decode(data, segment, jpegtables=page.jpegtables)[0][self.layer])
        # Each block of lumas is followed by the two chromas that they share.
        across, down = page.subsampling
        columns, length = math.ceil(self.tile[0] / across), across * down + 2
        most = columns * math.ceil(self.tile[1] / down) * length
        data = tifffile.TIFF.DECOMPRESSORS[page.compression](data, out=most)
        blocks = np.frombuffer(data, np.uint8).reshape(-1, columns, length)
        luma = blocks[..., :-2].reshape(-1, columns, down, across).swapaxes(1, 2).reshape(-1, columns * across)
        return np.dstack([luma, blocks[..., -2:].repeat(down, axis=0).repeat(across, axis=1)])

    def _cut(self, first: int, index: int) -> NDArray[Any]:
        page, (width, height), (across, down) = self.page, self.size, self.tile
        row, column = divmod(index, math.ceil(width / across))
        dtype, samples = page.dtype.newbyteorder(page.parent.byteorder), page.shaped[-1]
        step, columns = dtype.itemsize * samples, min(across, width - column * across)
        lines = []
        for y in range(row * down, min(height, (row + 1) * down)):
            strip, line = divmod(y, page.rowsperstrip)
            offset = page.dataoffsets[first + strip] + (line * width + column * across) * step
            lines.append(self.stream.read_at(offset, columns * step))
        return np.frombuffer(b"".join(lines), dtype).reshape(len(lines), columns, samples)


def _colours(page: Page, samples: NDArray[Any]) -> NDArray[Any]:
    """Return grey or RGB, followed by alpha only if the page says that it has some."""
    count = 4 if page.photometric == CMYK else 3 if samples.shape[2] >= 3 and page.photometric != PALETTE else 1
    colours, extra = samples[..., :count], samples[..., count : count + 1]
    if page.photometric == PALETTE:
        colours = to_eight_bits(page.colormap.T[None], white_of(page.colormap.T[None]))[0][samples[..., 0].astype(int)]
    elif page.photometric == MINISWHITE:
        colours = ~colours
    elif page.photometric == CMYK:
        inks = (colours >> (page.bitspersample - 8)).astype(np.uint8)
        image = PIL.Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes())
        colours = np.asarray(image_in_srgb(image, page.iccprofile))
    elif page.photometric == YCBCR and (page.compression not in JPEGS or page.shaped[0] > 1):
        colours = from_ycbcr(_in_full_range(page, colours))
    meaning = page.extrasamples[0] if page.extrasamples else None
    # Some cameras call an empty fourth channel alpha.
    if meaning not in (PREMULTIPLIED, ALPHA) or not extra.size or (not extra.any() and np.ptp(colours[..., 0])):
        return colours
    if meaning == PREMULTIPLIED:
        colours = np.minimum(colours * (white_of(extra) / np.maximum(extra, 1e-3)), white_of(colours))
    return np.concatenate([colours.astype(extra.dtype), extra], axis=2)


def _in_full_range(page: Page, ycbcr: NDArray[Any]) -> RgbArray:
    """Stretch luma and chroma between the black and the white that the page states, as video cameras narrow them."""
    full = np.array([0, 255, 128, 255, 128, 255]) * 2 ** (page.bitspersample - 8)
    stated = page.tags.valueof("ReferenceBlackWhite")
    black, white = np.reshape(np.divide(stated[::2], stated[1::2]) if stated else full, (3, 2)).T
    stretched = (ycbcr - black.astype(np.float32)) * ([255, 127, 127] / (white - black)).astype(np.float32)
    return np.asarray(np.clip(stretched + np.array([0.5, 128.5, 128.5], np.float32), 0, 255), np.uint8)


def _through_pillow(page: Page, stream: Stream, tile: int) -> RgbArray:
    """Decode a whole page in one of the rare codings that only Pillow knows."""
    image = open_with_pillow(io.BytesIO(stream.read_at(0, stream.size)), page.parent.filename)
    image.seek(page.index)
    image.getexif().pop(274, None)  # or Pillow would set it upright, which is done later for every format
    return flattened(image)
