"""What can be said of slides, pictures and videos without counting them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from leukodiff.errors import NotABloodFilmError, PictureError
from leukodiff.images.inputs import Input, Medium, list_inputs
from leukodiff.images.video import open_video
from leukodiff.pipeline.count import Pipeline
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import no_progress
from leukodiff.pipeline.picture_checks import check_pictures
from leukodiff.pipeline.slide_scale import choose_scale, estimated_scale, is_plausible
from leukodiff.smear.scale import ScaleEstimator, ScaleReading, check_blood_film
from leukodiff.smear.survey import survey_slide
from leukodiff.specimen import Scale, ScaleOrigin

LEFT_OUT = "cannot be counted"
NO_FILM = "It does not look like a stained blood film, so the scale cannot be measured on its cells."


@dataclass(frozen=True)
class Info:
    name: str
    format: str
    levels: tuple[tuple[int, int], ...]  # the width and height of each, from full resolution down
    scale: Scale | None
    notes: tuple[str, ...] = ()


def describe(path: Path) -> tuple[list[Info], list[str]]:
    """Describe each picture, scene and video that a count would take or leave out, and give the notes on them all."""
    inputs, pipeline = list_inputs([path]), Pipeline(CountOptions())
    infos = _describe_pictures([item for item in inputs.items if item.medium is Medium.PICTURE], pipeline)
    for item in inputs.items:
        if item.medium is Medium.SLIDE:
            infos[item.name] = _describe_slide(item, pipeline.estimator)
        elif item.medium is Medium.VIDEO:
            infos[item.name] = _describe_video(item)
    left_out = [Info(skipped.name, "left out", (), None, (skipped.cause,)) for skipped in inputs.left_out]
    return [infos[item.name] for item in inputs.items] + left_out, [flag.message for flag in inputs.flags]


def _describe_pictures(items: Sequence[Input], pipeline: Pipeline) -> dict[str, Info]:
    any_colour = replace(pipeline.method.traits, needs_colour=False)
    try:
        openers = [item.picture for item in items]
        checked = check_pictures(openers, "", any_colour, pipeline.estimator, pipeline.options, no_progress)
    except NotABloodFilmError:
        return {item.name: _describe_other(item) for item in items}
    infos = {error.name: Info(error.name, LEFT_OUT, (), None, (error.cause,)) for error in checked.refused}
    for picture, scale in checked.pictures:
        infos[picture.name] = Info(picture.name, "picture", ((picture.width, picture.height),), scale)
    return infos


def _describe_other(item: Input) -> Info:
    try:
        picture = item.picture()
    except PictureError as error:
        return Info(item.name, LEFT_OUT, (), None, (error.cause,))
    return Info(item.name, "picture", ((picture.width, picture.height),), None, (NO_FILM,))


def _describe_video(item: Input) -> Info:
    try:
        with open_video(item.path, item.name) as video:
            sizes = tuple((pixels.shape[1], len(pixels)) for pixels, _, _ in islice(video.frames(), 1))
    except PictureError as error:
        return Info(item.name, LEFT_OUT, (), None, (error.cause,))
    frames = f" of {video.stated_frames:,} frames" if video.stated_frames else ""
    return Info(
        item.name, f"video{frames}", sizes, None, ("Its scale is measured on its sharp frames as it is counted.",)
    )


def _describe_slide(item: Input, estimator: ScaleEstimator) -> Info:
    with item.slide() as slide:
        readings = [estimator.measure(field.pixels) for field in survey_slide(slide).fields]
    stated, scale = slide.stated_mpp, None
    if _is_film(readings):
        estimate = estimated_scale(readings)
        scale, flags = choose_scale(None, stated, estimate)
        notes = [flag.message for flag in flags]
        if scale.origin is ScaleOrigin.FILE:
            notes.append(f"The cells show about {estimate.mpp:.2g} µm a pixel.")
    else:
        notes = [NO_FILM]
        if stated and is_plausible(stated):
            scale = Scale(stated, ScaleOrigin.FILE)
        elif stated:
            notes.append(f"The file states {stated:.3g} µm a pixel, which is not plausible.")
    if slide.plane.icc_profile:
        notes.append("It has a colour profile, which is applied.")
    return Info(
        slide.name, slide.format, tuple((level.width, level.height) for level in slide.levels), scale, (*notes,)
    )


def _is_film(readings: list[ScaleReading]) -> bool:
    try:
        check_blood_film(readings, "")
    except NotABloodFilmError:
        return False
    return True
