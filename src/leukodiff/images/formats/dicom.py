"""DICOM: a whole-slide series, or a file of one or several fields. OpenSlide refuses some of their colour codings."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import encaps, uid
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from leukodiff.images.colour import from_ycbcr
from leukodiff.images.formats.channels import FURTHER_CHANNELS, Channel, rgb_order
from leukodiff.images.slide.levels import Contents, Grid, Mosaic, Plane, TiledLevel, check_plane_count, damaged
from leukodiff.images.stored import StoredFile

END_OF_FRAMES = b"\xfe\xff\xdd\xe0\0\0\0\0"
PIXEL_DATA_BYTES, ITEM_BYTES = 12, 8  # of their headers
JPEG_XL = {f"1.2.840.10008.1.2.4.{number}" for number in (110, 111, 112)}
NOT_FILM = {"LABEL", "OVERVIEW", "THUMBNAIL", "LOCALIZER"}

Frame = tuple["Instance", int]
Tiles = dict[tuple[int, int], Frame]  # by the x and y of their corners


def read_dicom(files: Sequence[StoredFile]) -> Contents:
    instances = [Instance(file) for file in files]
    if not (film := [instance for instance in instances if not NOT_FILM & set(instance.image_type)]):
        raise damaged(files[0].name, "the series holds only its label or overview")
    check_plane_count(files[0].name, sum(instance.count for instance in film if not instance.is_slide))
    # One level may be spread over several files, and one file may hold several focal planes and colours.
    places: dict[tuple[Any, ...], dict[str, Tiles]] = defaultdict(lambda: defaultdict(dict))
    for instance in sorted(film, key=lambda instance: -instance.size[0]):
        for frame, (depth, light, corner) in enumerate(instance.places()):
            places[instance.scene, instance.size, depth][light][corner] = instance, frame
    check_plane_count(files[0].name, len(places))
    planes, unread = [], []
    for by_light in places.values():
        lights = {light: next(iter(tiles.values()))[0] for light, tiles in by_light.items()}
        grey = all(instance.header.SamplesPerPixel == 1 for instance in lights.values())
        order = rgb_order([instance.channel(light) for light, instance in lights.items()]) if grey else None
        channels = list(by_light.values())
        unread += [FURTHER_CHANNELS] * (order is not None and len(channels) > 3)
        planes += [_plane([channels[index] for index in order])] if order else [_plane([tiles]) for tiles in channels]

    def close() -> None:
        for instance in instances:
            instance.stream.close()

    is_slide = film[0].is_slide
    return Contents("DICOM", planes, close, "scene" if is_slide else "frame", is_slide, tuple(unread[:1]))


class Instance:
    """One DICOM file."""

    def __init__(self, file: StoredFile) -> None:
        self._file = file
        with file.stream() as self.stream:
            header = self.header = pydicom.dcmread(self.stream, stop_before_pixels=True)
            self.syntax = header.file_meta.TransferSyntaxUID
            self.start = self.stream.tell() + (8 if self.syntax.is_implicit_VR else PIXEL_DATA_BYTES)
            ending = self.stream.read_at(max(0, self.stream.size - 4096), 4096)
        self.count, self.tile = int(header.get("NumberOfFrames") or 1), (header.Columns, header.Rows)
        self.is_slide = "TotalPixelMatrixColumns" in header
        self.size = (header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows) if self.is_slide else self.tile
        self.image_type, self.scene = list(header.get("ImageType", [])), header.get("PyramidUID")
        samples = 2 if header.PhotometricInterpretation == "YBR_FULL_422" else header.SamplesPerPixel
        self.frame_bytes = math.prod(self.tile) * samples * header.BitsAllocated // 8
        least = self.count * (ITEM_BYTES if self.syntax.is_encapsulated else self.frame_bytes)
        if self.start + least > self.stream.size or (self.syntax.is_encapsulated and END_OF_FRAMES not in ending):
            raise damaged(file.name, "it ends before its pixels do")

    @property
    def mpp(self) -> float | None:
        shared = self.header.get("SharedFunctionalGroupsSequence", [{}])[0]
        spacing = shared.get("PixelMeasuresSequence", [self.header])[0].get("PixelSpacing")
        return float(spacing[1]) * 1000 or None if spacing else None

    @property
    def icc_profile(self) -> bytes | None:
        profiles = (holder.get("ICCProfile") for holder in (*self.header.get("OpticalPathSequence", []), self.header))
        return next(filter(None, profiles), None)

    def channel(self, light: str) -> Channel:
        paths = self.header.get("OpticalPathSequence", [])
        path: Any = next((path for path in paths if path.get("OpticalPathIdentifier") == light), {})
        return Channel(f"{light} {path.get('OpticalPathDescription', '')}", None, path.get("IlluminationWaveLength"))

    def places(self) -> Iterator[tuple[tuple[float, int], str, tuple[int, int]]]:
        """Yield the focal plane, the optical path and the corner of each frame."""
        header = self.header
        lights = [str(path.get("OpticalPathIdentifier")) for path in header.get("OpticalPathSequence", [])] or [""]
        if not self.is_slide:
            yield from (((0, frame), lights[0], (0, 0)) for frame in range(self.count))
        elif header.get("DimensionOrganizationType") == "TILED_FULL" or not header.get(
            "PerFrameFunctionalGroupsSequence"
        ):
            z = header.get("TotalPixelMatrixOriginSequence", [{}])[0].get("ZOffsetInSlideCoordinateSystem") or 0
            first, columns = header.get("ConcatenationFrameOffsetNumber", 0), math.ceil(self.size[0] / self.tile[0])
            tiles, depths = len(Grid(self.size, self.tile)), header.get("TotalPixelMatrixFocalPlanes", 1)
            # Scenes that differ in nothing else must not be laid over each other.
            twin = hash(header.get("ConcatenationUID") or header.SOPInstanceUID) if header.SamplesPerPixel > 1 else 0
            for frame in range(first, first + self.count):
                (light, depth), (row, column) = divmod(frame // tiles, depths), divmod(frame % tiles, columns)
                yield (float(z), twin + depth), lights[light], (column * self.tile[0], row * self.tile[1])
        else:
            for group in header.PerFrameFunctionalGroupsSequence:
                place = group.PlanePositionSlideSequence[0]
                light = group.get("OpticalPathIdentificationSequence", [{}])[0].get("OpticalPathIdentifier", lights[0])
                x, y = place.ColumnPositionInTotalImagePixelMatrix, place.RowPositionInTotalImagePixelMatrix
                yield (float(place.get("ZOffsetInSlideCoordinateSystem") or 0), 0), str(light), (x - 1, y - 1)

    def decode(self, frame: int) -> NDArray[Any]:
        header, data = self.header, self._bytes_of(frame)
        coding = header.PhotometricInterpretation
        if self.syntax in uid.JPEGTransferSyntaxes:
            # Without a JFIF header, the decoder would take RGB for YCbCr.
            space = "RGB" if coding == "RGB" and b"JFIF" not in data[:12] else None
            pixels, coding = (
                imagecodecs.jpeg_decode(data, colorspace=space, outcolorspace=space),
                coding.removeprefix("YBR"),
            )
        elif self.syntax in uid.JPEG2000TransferSyntaxes:
            pixels = imagecodecs.jpeg2k_decode(data)
        elif self.syntax in uid.JPEGLSTransferSyntaxes:
            pixels = imagecodecs.jpegls_decode(data)
        elif self.syntax in JPEG_XL:
            pixels, coding = imagecodecs.jpegxl_decode(data), coding.removeprefix("YBR")
        else:
            options = as_pixel_options(header, number_of_frames=1, pixel_keyword="PixelData")
            source = encaps.encapsulate([data]) if self.syntax.is_encapsulated else data
            pixels = get_decoder(self.syntax).as_array(source, raw=True, **options)[0]
        if coding == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, header)
        pixels = np.asarray(pixels).reshape(*pixels.shape[:2], -1)
        if coding.startswith("YBR_FULL"):
            return from_ycbcr(pixels)
        return 2**header.BitsStored - 1 - pixels if coding == "MONOCHROME1" else pixels

    def _bytes_of(self, frame: int) -> bytes:
        if not self.syntax.is_encapsulated:
            return self.stream.read_at(self.start + frame * self.frame_bytes, self.frame_bytes)
        offset, end = self._offsets[frame : frame + 2]
        fragments = []
        while offset < end and (item := self.stream.read_at(offset, ITEM_BYTES))[:4] == b"\xfe\xff\0\xe0":
            fragments.append(self.stream.read_at(offset + ITEM_BYTES, int.from_bytes(item[4:], "little")))
            offset += ITEM_BYTES + len(fragments[-1])
        return b"".join(fragments)

    @cached_property
    def _offsets(self) -> list[int]:
        """Where each frame starts, and then the end of the file."""
        with self._file.stream() as stream:  # of its own, since other threads may be reading
            stream.seek(self.start)
            table = encaps.parse_basic_offsets(stream)
            table = table or np.frombuffer(self.header.get("ExtendedOffsetTable", b""), "<u8").tolist()
            starts = [stream.tell() + offset for offset in table] or encaps.parse_fragments(stream)[1]
        if len(starts) > self.count:  # some frames have several fragments, and each begins as the first does
            marker = self.stream.read_at(starts[0] + ITEM_BYTES, 3)
            starts = [start for start in starts if self.stream.read_at(start + ITEM_BYTES, 3) == marker]
        return [*starts, self.stream.size]


def _plane(channels: Sequence[Tiles]) -> Plane:
    """`channels` is one set of tiles, or one each of red, green and blue."""
    corners = list(channels[0])
    instance = channels[0][corners[0]][0]
    layout: Grid | Mosaic = Grid(instance.size, instance.tile)
    columns, (across, down) = math.ceil(instance.size[0] / instance.tile[0]), instance.tile
    on_grid = ((index % columns * across, index // columns * down) for index in range(len(layout)))
    if len(corners) != len(layout) or corners != list(on_grid):
        layout = Mosaic(instance.size, np.array([(*corner, *instance.tile) for corner in corners]))
    promised = instance.header.get("DimensionOrganizationType") == "TILED_FULL" and isinstance(layout, Mosaic)
    incomplete = promised and len(corners) < len(Grid(instance.size, instance.tile))
    level = TiledLevel(
        layout,
        partial(_tile, channels, corners),
        lambda: "some of its tiles are in a file that is missing" if incomplete else None,
        deep=instance.header.BitsAllocated != 8 or instance.header.PhotometricInterpretation == "PALETTE COLOR",
    )
    return Plane((level,), instance.is_slide, instance.mpp, icc_profile=instance.icc_profile)


def _tile(channels: Sequence[Tiles], corners: Sequence[tuple[int, int]], index: int) -> NDArray[Any]:
    parts = [instance.decode(frame) for instance, frame in (tiles[corners[index]] for tiles in channels)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
