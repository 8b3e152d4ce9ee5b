"""Zeiss CZI: a directory of blocks, each a tile of one scene, focal plane and channel at some reduction."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from xml.etree import ElementTree

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from leukodiff.errors import PictureError
from leukodiff.images.formats.channels import FURTHER_CHANNELS, Channel, rgb_order
from leukodiff.images.slide.levels import Contents, Mosaic, Plane, TiledLevel, check_plane_count, damaged
from leukodiff.images.stored import StoredFile
from leukodiff.images.stream import Stream

SEGMENT = struct.Struct("<16sqq")  # its name, and the bytes set aside and used
ENTRY = struct.Struct("<2xiqii6xi")  # pixel type, position, file part, compression, dimensions
DIMENSION = struct.Struct("<4sii4xi")  # name, start, size, stored size
PIXEL_TYPES = {0: ("u1", 1), 1: ("<u2", 1), 2: ("<f4", 1), 3: ("u1", 3), 4: ("<u2", 3), 8: ("<f4", 3), 9: ("u1", 4)}
RAW, JPEG, JPEG_XR, ZSTD, ZSTD_WITH_HEADER = 0, 1, 4, 5, 6


@dataclass(frozen=True)
class Block:
    position: int
    pixel_type: int
    compression: int
    box: tuple[int, int, int, int]  # at full resolution, in the pixels of the stage
    stored: tuple[int, int]
    place: dict[str, int]  # along the other axes: S is the scene, C the channel, and M orders a mosaic's tiles

    @property
    def shrink(self) -> int:
        return max(1, round(max(self.box[2:]) / max(self.stored)))


def read_czi(file: StoredFile) -> Contents:
    with file.stream() as stream:
        directory_at, metadata_at = struct.unpack_from("<52xqq", _segment(stream, 0, b"ZISRAWFILE", file.name))
        blocks = list(_blocks(_segment(stream, directory_at, b"ZISRAWDIRECTORY", file.name), file.name))
        metadata = _segment(stream, metadata_at, b"ZISRAWMETADATA", file.name) if metadata_at else bytes(256)
    root = ElementTree.fromstring(metadata[256:][: int.from_bytes(metadata[:4], "little")].rstrip(b"\0") or b"<a/>")
    mpp = float(root.findtext(".//Scaling/Items/Distance[@Id='X']/Value") or 0) * 1e6 or None
    places: dict[tuple[int, ...], dict[int, list[Block]]] = defaultdict(lambda: defaultdict(list))
    for block in sorted(blocks, key=lambda block: block.place.get("M", 0)):
        place = tuple(block.place.get(axis, 0) for axis in "SBIHRVTZ")
        places[place][block.place.get("C", 0)].append(block)
    check_plane_count(file.name, sum(map(len, places.values())))
    planes, unread = [], []
    for _, by_number in sorted(places.items()):
        channels = [by_number[number] for number in sorted(by_number)]
        grey = all(PIXEL_TYPES[channel[0].pixel_type][1] == 1 for channel in channels)
        order = rgb_order([_channel(root, number) for number in sorted(by_number)]) if grey else None
        unread += [FURTHER_CHANNELS] * (order is not None and len(channels) > 3)
        groups = [[channels[index] for index in order]] if order else [[channel] for channel in channels]
        planes += [_plane(group, stream, mpp) for group in groups if any(block.shrink == 1 for block in group[0])]
    return Contents("Zeiss CZI", planes, stream.close, "scene", unread=tuple(unread[:1]))


def _segment(stream: Stream, position: int, expected: bytes, name: str) -> bytes:
    header = stream.read_at(position, SEGMENT.size)
    if not header.startswith(expected):
        raise damaged(name, "it ends before its index")
    _, allocated, used = SEGMENT.unpack(header)
    return stream.read_at(position + SEGMENT.size, used or allocated)


def _blocks(directory: bytes, name: str) -> Iterator[Block]:
    offset = 128
    for _ in range(int.from_bytes(directory[:4], "little")):
        pixel_type, position, file_part, compression, count = ENTRY.unpack_from(directory, offset)
        start, offset = offset + ENTRY.size, offset + ENTRY.size + max(0, count) * DIMENSION.size
        axes = {axis.rstrip(b"\0").decode(): rest for axis, *rest in DIMENSION.iter_unpack(directory[start:offset])}
        if (
            file_part
            or pixel_type not in PIXEL_TYPES
            or compression not in (RAW, JPEG, JPEG_XR, ZSTD, ZSTD_WITH_HEADER)
        ):
            raise PictureError(name, "a CZI in several files, or in a rare coding. Export it from ZEN as OME-TIFF.")
        (x, width, across), (y, height, down) = axes.pop("X"), axes.pop("Y")
        place = {axis: extent[0] for axis, extent in axes.items()}
        yield Block(position, pixel_type, compression, (x, y, width, height), (across or width, down or height), place)


def _channel(root: ElementTree.Element, number: int) -> Channel:
    lists = ("Information/Image/Dimensions", "DisplaySetting")
    found = [element for path in lists for element in root.findall(f".//{path}/Channels/Channel")[number:][:1]]
    name, colour, wavelength = (
        next(filter(None, (element.get(key) or element.findtext(key) for element in found)), "")
        for key in ("Name", "Color", "EmissionWavelength")
    )
    return Channel(name, tuple(bytes.fromhex(colour[-6:])) or None, float(wavelength or 0))


def _plane(channels: Sequence[Sequence[Block]], stream: Stream, mpp: float | None) -> Plane:
    """`channels` is one list of blocks, or one each of red, green and blue."""
    by_box = [{(block.box, block.stored): block for block in channel} for channel in channels]
    tiles = [[channel[key] for channel in by_box] for key in by_box[0]]
    full = np.array([tile[0].box for tile in tiles if tile[0].shrink == 1])
    corner = full[:, :2].min(axis=0)
    width, height = ((full[:, :2] + full[:, 2:]).max(axis=0) - corner).tolist()
    levels = []
    for shrink in sorted({tile[0].shrink for tile in tiles}):
        own = [tile for tile in tiles if tile[0].shrink == shrink]
        boxes = np.array([(*((tile[0].box[:2] - corner) // shrink), *tile[0].stored) for tile in own])
        layout = Mosaic((max(1, width // shrink), max(1, height // shrink)), boxes)
        deep = PIXEL_TYPES[own[0][0].pixel_type][0] != "u1"
        levels.append(TiledLevel(layout, partial(_tile, own, stream), deep=deep))
    return Plane(tuple(levels), tiled=len(full) > 1, stated_mpp=mpp)


def _tile(tiles: Sequence[Sequence[Block]], stream: Stream, index: int) -> NDArray[Any]:
    return np.concatenate([_decode(block, stream) for block in tiles[index]], axis=2)


def _decode(block: Block, stream: Stream) -> NDArray[Any]:
    segment = _segment(stream, block.position, b"ZISRAWSUBBLOCK", "A tile")
    metadata_size, _, size = struct.unpack_from("<iiq", segment)
    start = max(256, 16 + ENTRY.size + ENTRY.unpack_from(segment, 16)[-1] * DIMENSION.size) + metadata_size
    data, (code, samples) = segment[start : start + size], PIXEL_TYPES[block.pixel_type]
    shape, dtype = (*block.stored[::-1], samples), np.dtype(code)
    if block.compression in (JPEG, JPEG_XR):
        decoded = imagecodecs.jpeg8_decode(data) if block.compression == JPEG else imagecodecs.jpegxr_decode(data)
        return np.asarray(decoded).reshape(*shape[:2], -1)[..., :3]
    if block.compression != RAW:
        header = data[: data[0]] if block.compression == ZSTD_WITH_HEADER else b""
        data = bytes(imagecodecs.zstd_decode(data[len(header) :], out=math.prod(shape) * dtype.itemsize))
        if len(header) == 3 and header[2] & 1:  # all the low bytes come first, then all the high ones
            data = np.frombuffer(data, np.uint8).reshape(2, -1).T.tobytes()
    values = np.frombuffer(data, dtype, math.prod(shape)).reshape(shape)
    return values[..., 2::-1] if samples > 1 else values  # stored as blue, green, red
