"""A camera's frames as a source of fields, for a video and for a live count alike."""

import hashlib
from collections import deque
from dataclasses import replace
from enum import StrEnum
from functools import partial

import numpy as np

from leukodiff.cells import Box, Exclusion, Point, RgbArray
from leukodiff.images.colour import to_jpeg
from leukodiff.images.picture import Picture
from leukodiff.methods.protocol import Method
from leukodiff.pipeline.fields import MOST_MM2, EvenPicture, Field, Step, area_mm2, prepare_field
from leukodiff.pipeline.picture_checks import SURELY_NOT_FILM, check_colour, lit_box, measure_picture
from leukodiff.pipeline.pictures import source_of
from leukodiff.pipeline.slide_scale import choose_scale
from leukodiff.pipeline.stream import CountedField, Stream
from leukodiff.smear.dust import Dust
from leukodiff.smear.exposure import MOST_CLIPPED, TOO_DARK, exposure_of, is_too_thick
from leukodiff.smear.focus import FOCUS_MPP, softness_um
from leukodiff.smear.frames import MOVED, Frame, FrameSelector
from leukodiff.smear.repeats import KnownCell
from leukodiff.smear.scale import LEAST_FILM, ScaleEstimator, ScaleReading, pool_scales
from leukodiff.specimen import Scale, SourceKind

NEW_FILM = 0.25  # a frame that shows less is kept only for a cell that it shows first or better
OUT_OF_FOCUS = 0.68  # the softness of the last counted frame, over this one's
BLURRED = 0.62  # a frame's softness when it shows no edges at all
SOFTEST_UM, SOFTEST_PX = 0.38, 0.7  # as `softness_um` reads it; a blur of 1 µm reads 0.4
RETRY_S = 0.3  # before a field that was refused is judged again
POOLED_FRAMES = 50
DUST_SUSPECTS = 64  # the latest cells, which may yet prove to be dust
JPEG_QUALITY, OVERVIEW_PX = 88, 480


class FieldState(StrEnum):
    """What is under the objective, in the words that the scientist reads."""

    MOVING = "moving"
    OUT_OF_FOCUS = "out of focus"
    TOO_THICK = "too thick"
    TOO_DARK = "too dark"
    GLARING = "glaring"
    NO_FILM = "no blood film"
    COUNTED = "counted"


class Camera:
    """Judges frames one at a time, and turns the good ones into fields for `stream`."""

    def __init__(self, stream: Stream, name: str, method: Method, estimator: ScaleEstimator, mpp: float | None) -> None:
        self.selector = FrameSelector()
        self.refused: list[tuple[Frame, FieldState]] = []  # the rests that were left without a count
        self._stream, self._name, self._method, self._estimator, self._mpp = stream, name, method, estimator, mpp
        earlier = (ScaleReading(source.scale.mpp, 1, 1) for source in stream.sources if source.kind is SourceKind.FRAME)
        self._readings = deque(earlier, POOLED_FRAMES)
        self._dust_removed: dict[str, Dust] = {}  # by the name of a field that is being counted
        self._suspects: deque[tuple[KnownCell, int, Point]] = deque(maxlen=DUST_SUSPECTS)
        self._dust = Dust()

    @property
    def state(self) -> FieldState:
        """Of the latest frame."""
        frame, used = self.selector.latest, self.selector.used
        if frame is None:
            return FieldState.MOVING
        if fault := _exposure_fault(frame.pixels):
            return fault
        if not frame.resting:
            return FieldState.MOVING
        if self._is_blurred(frame):
            return FieldState.OUT_OF_FOCUS
        if frame.distance_to(used) < 2 * MOVED:
            return FieldState.COUNTED
        is_refused = self.refused and frame.distance_to(self.refused[-1][0]) < 2 * MOVED
        return self.refused[-1][1] if is_refused else FieldState.MOVING

    def take(self, pixels: RgbArray, number: int, seconds: float) -> list[Step]:
        """Take the next frame, and return the field that is now ready, if one is."""
        return self._judged(self.selector.offer(pixels, number, seconds))

    def finish(self) -> list[Step]:
        return self._judged(self.selector.rest())

    def note(self, counted: CountedField) -> None:
        """Take out any recent cell that was counted before the dust at its place was known."""
        source, stream = counted.source, self._stream
        removed = self._dust_removed.pop(source.name)
        for found, cell in counted.cells:
            place = Point(found.view.centre.x / source.width, found.view.centre.y / source.height)
            if cell.row is not None and cell.view is found.view and not removed.covers(place):
                self._suspects.append((cell, cell.row, place))
        for cell, row, place in self._suspects:
            if cell.row == row and row not in stream.reviewed and self._dust.covers(place):
                stream.exclude(row, Exclusion.DUST)
                cell.forgotten = True

    def _judged(self, frame: Frame | None) -> list[Step]:
        if frame is None or self._was_just_refused(frame):
            return []
        judged = _exposure_fault(frame.pixels) or self._prepared(frame)
        if frame.resting or isinstance(judged, EvenPicture):  # it takes the place of earlier tries at this field
            while self.refused and frame.new_share(self.refused[-1][0]) < NEW_FILM:
                self.refused.pop()
        if isinstance(judged, FieldState):
            if frame.resting:
                self.refused.append((replace(frame, pixels=np.broadcast_to(np.uint8(0), frame.pixels.shape)), judged))
            return []
        optional, self.selector.used = frame.new_share(self.selector.used) < NEW_FILM, frame
        self._dust_removed[judged.picture.name] = self._dust
        return [partial(self._field, judged, optional)]

    def _was_just_refused(self, frame: Frame) -> bool:
        last = self.refused[-1][0] if self.refused else None
        is_same = last is not None and frame.distance_to(last) < MOVED and not frame.is_sharper_than(last)
        return is_same and last is not None and frame.seconds - last.seconds < RETRY_S

    def _is_blurred(self, frame: Frame) -> bool:
        used = self.selector.used
        return used is not None and used.leg == frame.leg and used.is_sharper_than(frame, OUT_OF_FOCUS)

    def _prepared(self, frame: Frame) -> EvenPicture | FieldState:
        if self._is_blurred(frame):
            return FieldState.OUT_OF_FOCUS
        self._dust = self.selector.flat_field.dust()
        pixels = self._dust.removed_from(frame.pixels)
        name = f"frame {frame.number} of {self._name}"
        picture = Picture(name, pixels.shape[1], len(pixels), "", None, lambda shrink: pixels)
        box = lit_box(picture)
        check_colour(pixels, self._method.traits, self._name, "video")
        reading = measure_picture(picture, self._estimator, box=box)
        # Once the film is known, a field with hardly a red cell is its tail.
        if reading.film < (SURELY_NOT_FILM if self._readings and frame.softness < BLURRED else LEAST_FILM):
            return FieldState.NO_FILM if frame.softness < BLURRED else FieldState.OUT_OF_FOCUS
        scale, flags = choose_scale(self._mpp, None, pool_scales([*self._readings, reading])[-1])
        if area_mm2(picture, scale) > MOST_MM2:
            return FieldState.NO_FILM
        if _softness_um(picture, box, scale) > max(SOFTEST_UM, SOFTEST_PX * scale.mpp):
            return FieldState.OUT_OF_FOCUS
        even = prepare_field(picture, scale, self._method.traits.detection_mpp)
        if is_too_thick(even.pixels, even.lighting):
            return FieldState.TOO_THICK
        self._readings.append(reading)
        self._stream.flags += [flag for flag in flags if flag.code not in {old.code for old in self._stream.flags}]
        return even

    def _field(self, even: EvenPicture, optional: bool) -> list[Field]:
        picture, jpeg = even.picture, to_jpeg(even.picture.pixels(), JPEG_QUALITY)
        source = source_of(picture, even.scale, SourceKind.FRAME, OVERVIEW_PX)
        source = replace(source, checksum="sha256:" + hashlib.sha256(jpeg).hexdigest(), picture=jpeg)
        method = self._method.for_specimen([even.pixels], centred=False)
        return [Field(source, picture, picture.box, even.lighting, method, even.pixels, optional=optional)]


def _exposure_fault(pixels: RgbArray) -> FieldState | None:
    exposure = exposure_of(pixels)
    if exposure.brightness < TOO_DARK:
        return FieldState.TOO_DARK
    return FieldState.GLARING if exposure.clipped > MOST_CLIPPED else None


def _softness_um(picture: Picture, lit: Box, scale: Scale) -> float:
    """Of the middle, where no eyepiece has its rim."""
    box = Box(lit.x + lit.width // 6, lit.y + lit.height // 6, lit.width * 2 // 3, lit.height * 2 // 3)
    zoom = min(1.0, scale.mpp / FOCUS_MPP)
    size = max(2, round(box.width * zoom)), max(2, round(box.height * zoom))
    return softness_um(picture.read(box, size), scale.mpp / zoom)
