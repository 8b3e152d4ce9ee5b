"""Pictures as a source of fields: whole fields, crops of one cell, and large ones that are searched as a slide is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import overload

from leukodiff.cells import RgbArray
from leukodiff.errors import PictureError
from leukodiff.images.colour import to_jpeg
from leukodiff.images.picture import Picture
from leukodiff.methods.protocol import Method
from leukodiff.pipeline.detection import finest_mpp, reach_of
from leukodiff.pipeline.fields import Field, Step, area_mm2, prepare_field, read_even
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import Progress
from leukodiff.pipeline.picture_checks import some_of
from leukodiff.pipeline.stream import Stream
from leukodiff.smear.exposure import is_too_thick
from leukodiff.smear.lighting import WORKING_MPP
from leukodiff.smear.scale import SAME_MAGNIFICATION
from leukodiff.smear.tiling import tiles
from leukodiff.smear.windows import in_image
from leukodiff.specimen import Flag, Scale, ScaleOrigin, Severity, Source, SourceKind

PIXELS_A_STEP = 1_000_000  # small pictures go through the networks together, up to this many pixels
PICTURES_A_STEP = 16
LARGE_MM2 = 1.0  # a larger picture is searched in parts
PART_UM = 512.0
# Analysers' crops are squares of 20 to 40 µm. A camera's view is oblong, and wider than that even at 100x.
WIDEST_CROP_UM, WIDEST_OBLONG_CROP_UM, OBLONG = 60.0, 45.0, 1.2

Scaled = tuple[Picture, Scale]


def count_pictures(
    stream: Stream, pictures: Sequence[Scaled], method: Method, options: CountOptions, progress: Progress
) -> list[PictureError]:
    """Add the pictures to the stream, and return those that could not be read after all."""
    known = {source.scale for source in stream.sources}
    pictures = [(picture, known_scale(scale, known)) for picture, scale in pictures]
    sample = SampleFields(pictures, method.traits.detection_mpp, most=32 if options.crops else 200)
    # A report shows only some of many fields, and thousands of large overviews would fill the memory.
    overview_px = 900 if len(pictures) <= 50 else 480 if len(pictures) <= 500 else 256
    reader = _Reader(method.for_specimen(sample, centred=options.crops), options.crops, overview_px)
    before = len(stream.sources)
    for counted in stream.count(reader.steps(pictures, options.threads), options.target):
        progress("Counting cells", stream.number_of(counted.source) + 1 - before, len(pictures))
    whole = [source.name for source in stream.sources[before:] if source.kind is SourceKind.FIELD]
    if options.crops and whole:
        message = f"Given as crops, but too wide for one cell: {some_of(whole)}. Every cell in them was counted."
        stream.flags.append(Flag("not_crops", Severity.WARNING, message))
    if thick := [picture.name for picture, _ in pictures if picture in reader.thick]:
        message = (
            f"Too thick: {some_of(thick)}. Heaps of red cells can pass for leukocytes, and leukocytes that have not "
            "spread are misread. Photograph where the red cells just touch."
        )
        stream.flags.append(Flag("too_thick", Severity.WARNING, message))
    return [reader.faults[picture] for picture, _ in pictures if picture in reader.faults]


def known_scale(scale: Scale, known: set[Scale]) -> Scale:
    """Give a new field the scale of the specimen's earlier fields of its magnification."""

    def octaves(other: Scale) -> float:
        return abs(math.log2(other.mpp / scale.mpp))

    nearest = min(known, key=lambda other: (octaves(other), other.origin), default=scale)
    is_estimate = scale.origin in (ScaleOrigin.RED_CELLS, ScaleOrigin.LEUKOCYTES)
    return replace(scale, mpp=nearest.mpp) if is_estimate and octaves(nearest) < SAME_MAGNIFICATION / 2 else scale


def source_of(picture: Picture, scale: Scale, kind: SourceKind, overview_px: int) -> Source:
    zoom = min(1.0, overview_px / max(picture.width, picture.height))
    overview = None if kind is SourceKind.CROP else to_jpeg(picture.scaled(zoom), 75)
    return Source(
        *(picture.name, picture.path, kind, picture.width, picture.height, scale, picture.checksum, overview),
        origin=picture.origin,
        part=picture.part,
        orientation=picture.orientation,
    )


@dataclass(frozen=True)
class _Reader:
    method: Method
    crops: bool
    overview_px: int
    faults: dict[Picture, PictureError] = field(default_factory=dict)
    thick: set[Picture] = field(default_factory=set)

    def steps(self, pictures: Sequence[Scaled], threads: int) -> Iterator[Step]:
        step: list[Scaled] = []
        most = min(PICTURES_A_STEP, math.ceil(len(pictures) / threads))
        for entry in pictures:
            is_large = area_mm2(*entry) > LARGE_MM2
            step += [] if is_large else [entry]
            if is_large or len(step) == most or sum(one.width * one.height for one, _ in step) > PIXELS_A_STEP:
                yield partial(self._whole, step)
                step = []
            if is_large:
                yield from self._parts(*entry)
        yield partial(self._whole, step)

    def _whole(self, pictures: Sequence[Scaled]) -> list[Field]:
        fields = (self._field(picture, scale, self.method.traits.detection_mpp) for picture, scale in pictures)
        return [one for one in fields if one]

    def _parts(self, picture: Picture, scale: Scale) -> Iterator[Step]:
        if whole := self._field(picture, scale, WORKING_MPP, decoded_mpp=finest_mpp(self.method)):
            for box in tiles(picture.width, picture.height, round(PART_UM / scale.mpp)):
                yield partial(_part, replace(whole, box=box, pixels=None))

    def _field(self, listed: Picture, scale: Scale, mpp: float, decoded_mpp: float | None = None) -> Field | None:
        picture = replace(listed)  # whose pixels go with the field
        listed.close()
        try:
            even = prepare_field(picture, scale, mpp)
            picture.pixels((decoded_mpp or mpp) / scale.mpp)
            kind = SourceKind.CROP if self.crops and _could_be_crop(picture, scale) else SourceKind.FIELD
            source = source_of(picture, scale, kind, self.overview_px)
        except PictureError as error:
            self.faults[listed] = PictureError(error.name, error.cause)
            return None
        if kind is SourceKind.FIELD and is_too_thick(even.pixels, even.lighting):
            self.thick.add(listed)
        return Field(source, picture, picture.box, even.lighting, self.method, even.pixels)


def _part(part: Field) -> list[Field]:
    """A picture has no reduced level to screen, so the detector itself gives the candidates."""
    mpp = part.source.scale.mpp
    box = reach_of(part.box, mpp)
    pixels = read_even(part.image, box, part.lighting, mpp / part.method.traits.detection_mpp)
    return [replace(part, candidates=[in_image(centre, pixels, box) for centre in part.method.find([pixels])[0]])]


def _could_be_crop(picture: Picture, scale: Scale) -> bool:
    shorter, longer = sorted((picture.width, picture.height))
    return longer * scale.mpp <= (WIDEST_OBLONG_CROP_UM if longer > OBLONG * shorter else WIDEST_CROP_UM)


class SampleFields(Sequence[RgbArray]):
    """Fields from all through a specimen, made only if a method looks at them."""

    def __init__(self, pictures: Sequence[Scaled], detection_mpp: float, most: int) -> None:
        self._pictures, self._detection_mpp = pictures[:: -(-len(pictures) // most)], detection_mpp

    def __len__(self) -> int:
        return len(self._pictures)

    @overload
    def __getitem__(self, index: int) -> RgbArray: ...
    @overload
    def __getitem__(self, index: slice) -> list[RgbArray]: ...
    def __getitem__(self, index: int | slice) -> RgbArray | list[RgbArray]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        picture, scale = self._pictures[index]
        return prepare_field(replace(picture), scale, self._detection_mpp).pixels  # a copy, whose pixels are not kept
