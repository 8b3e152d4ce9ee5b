"""What can be said of a slide or picture without counting it."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from leukodiff.errors import NotABloodFilmError
from leukodiff.images.inputs import list_inputs
from leukodiff.images.picture import Picture, open_picture
from leukodiff.images.slide import open_slide
from leukodiff.pipeline.count import Pipeline
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import no_progress
from leukodiff.pipeline.picture_checks import CheckedPictures, check_pictures
from leukodiff.pipeline.slide_scale import choose_scale, estimated_scale, is_plausible
from leukodiff.smear.scale import ScaleEstimator, ScaleReading, check_blood_film
from leukodiff.smear.survey import survey_slide
from leukodiff.specimen import Scale, ScaleOrigin

NO_FILM = "It does not look like a stained blood film, so the scale cannot be measured on its cells."


@dataclass(frozen=True)
class Info:
    name: str
    format: str
    levels: tuple[tuple[int, int], ...]  # the width and height of each, from full resolution down
    scale: Scale | None
    notes: tuple[str, ...] = ()


def describe(path: Path) -> list[Info]:
    """Describe a slide, a picture, or each picture in a folder."""
    inputs, pipeline = list_inputs([path]), Pipeline(CountOptions())
    if inputs.slide:
        return [_describe_slide(inputs.slide, pipeline.estimator)]
    openers = {name: partial(open_picture, file, name) for name, file in inputs.pictures.items()}
    any_colour = replace(pipeline.method.traits, needs_colour=False)
    try:
        checked = check_pictures(
            list(openers.values()), path.name, any_colour, pipeline.estimator, pipeline.options, no_progress
        )
    except NotABloodFilmError:
        checked = CheckedPictures([], [], [])
    infos = {error.name: Info(error.name, "cannot be counted", (), None, (str(error),)) for error in checked.refused}
    for picture, scale in checked.pictures:
        infos[picture.name] = Info(picture.name, "picture", ((picture.width, picture.height),), scale)
    return [infos.get(name) or _describe_other(opener()) for name, opener in openers.items()]


def _describe_other(picture: Picture) -> Info:
    return Info(picture.name, "picture", ((picture.width, picture.height),), None, (NO_FILM,))


def _describe_slide(path: Path, estimator: ScaleEstimator) -> Info:
    with open_slide(path) as slide:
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
    if (planes := len(slide.contents.planes)) > 1:
        notes.append(f"Of its {planes} focal planes, only the sharpest is read.")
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
