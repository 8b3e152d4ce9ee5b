"""The first look at a specimen's pictures: which can be counted, and at what scale."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from leukodiff.cells import Box, RgbArray
from leukodiff.errors import PictureError
from leukodiff.images.picture import Picture
from leukodiff.methods.protocol import Traits
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import Progress, in_order
from leukodiff.pipeline.slide_scale import choose_scale
from leukodiff.smear.exposure import MOST_CLIPPED, WASHED_OUT, exposure_of
from leukodiff.smear.lighting import film_box, without_reticle
from leukodiff.smear.scale import LEAST_FILM, WORKING_MPP, ScaleEstimator, ScaleReading, check_blood_film, pool_scales
from leukodiff.specimen import Flag, Scale, Severity

Opener = Callable[[], Picture]

MEASURING_PX = 1000  # along the longer side
FEWEST_PX = 16  # along the shorter
KEPT_BYTES = 100 * 10**6  # of pixels, so that a small specimen is decoded only once
MOST_KEPT = 500  # fields; a larger specimen needs the memory for its cells
SURELY_NOT_FILM = 0.05
FIRST_CROPS = 16  # whose scale is tried first on the others


@dataclass(frozen=True, eq=False)
class Look:
    picture: Picture
    reading: ScaleReading
    overexposed: bool


@dataclass(frozen=True, eq=False)
class CheckedPictures:
    pictures: list[tuple[Picture, Scale]]
    refused: list[PictureError]
    flags: list[Flag]


def check_pictures(
    openers: Sequence[Opener],
    name: str,
    traits: Traits,
    estimator: ScaleEstimator,
    options: CountOptions,
    progress: Progress,
) -> CheckedPictures:
    looks, refused, kept_bytes = [], [], 0
    for done, look in enumerate(_looks(openers, traits, estimator, options), 1):
        progress("Measuring the scale", done, len(openers))
        if isinstance(look, PictureError):
            refused.append(look)
            continue
        looks.append(look)
        kept_bytes += 0 if look.picture.decoded is None else look.picture.decoded.nbytes
        if kept_bytes > KEPT_BYTES or (len(openers) > MOST_KEPT and not options.crops):
            look.picture.close()
    if not looks:
        return CheckedPictures([], refused, [])
    check_blood_film([look.reading for look in looks], name)
    if not options.crops:
        cause = "does not look like a stained blood film. If it is one, check its focus."
        refused += [PictureError(look.picture.name, cause) for look in looks if look.reading.film < SURELY_NOT_FILM]
        looks = [look for look in looks if look.reading.film >= SURELY_NOT_FILM]
    estimates = pool_scales([look.reading for look in looks])
    chosen = [
        choose_scale(options.mpp, look.picture.stated_mpp, estimate)
        for look, estimate in zip(looks, estimates, strict=True)
    ]
    doubts = [flag for _, flags in chosen for flag in flags]
    flags = doubts[:1] if len(doubts) > len(looks) / 10 else []
    pictures = [(look.picture, scale) for look, (scale, _) in zip(looks, chosen, strict=True)]
    return CheckedPictures(pictures, refused, flags + _exposure_flags(looks))


def check_colour(pixels: RgbArray, traits: Traits, name: str, noun: str) -> None:
    if traits.needs_colour and exposure_of(pixels).is_grey:
        cause = f"a grey {noun}, and the {traits.name} method tells cells apart by colour. Use --method mircic."
        raise PictureError(name, cause)


def some_of(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"


def lit_box(picture: Picture) -> Box:
    """Return the part that shows film: in a screenshot, most of a picture does not."""
    pixels = picture.pixels(_shrink(picture.box))
    return Box(*(round(value * picture.width / pixels.shape[1]) for value in film_box(pixels)))


def measure_picture(
    picture: Picture, estimator: ScaleEstimator, likely_mpp: float | None = None, box: Box | None = None
) -> ScaleReading:
    """Checking `likely_mpp` is much quicker than searching every scale, which is done only if that fails."""
    box = box or picture.box
    if likely_mpp and likely_mpp < WORKING_MPP:
        confirmed = estimator.confirm(_reduced(picture, box, WORKING_MPP / likely_mpp), WORKING_MPP / likely_mpp)
        if confirmed:
            return confirmed
    shrink = _shrink(box)
    reading = estimator.measure(without_reticle(_reduced(picture, box, shrink)), shrink)
    if shrink == 1 or (reading.film >= LEAST_FILM and reading.mpp * shrink <= 1.5 * WORKING_MPP):
        return reading
    # Perhaps the cells are small, and reducing the picture lost them.
    side = min(MEASURING_PX, box.width, box.height)
    closer = estimator.measure(picture.read(Box.around(box.centre, side), (side, side)))
    return closer if closer.film >= min(reading.film, LEAST_FILM) else reading


def _reduced(picture: Picture, box: Box, shrink: float) -> RgbArray:
    return picture.read(box, (max(1, round(box.width / shrink)), max(1, round(box.height / shrink))))


def _shrink(box: Box) -> int:
    """A power of two, as a JPEG decoder gives it for free."""
    return 1 << max(0, round(math.log2(max(box.width, box.height) / MEASURING_PX)))


def _looks(
    openers: Sequence[Opener], traits: Traits, estimator: ScaleEstimator, options: CountOptions
) -> Iterator[Look | PictureError]:
    def look_at(opener: Opener, likely_mpp: float | None = None) -> Look | PictureError:
        try:
            return _look(opener(), traits, estimator, options.crops, likely_mpp)
        except PictureError as error:
            return PictureError(error.name, error.cause)  # without the traceback, which holds the file's bytes

    first = FIRST_CROPS if options.crops else len(openers)
    scales = []
    for look in in_order(look_at, openers[:first], options.threads):
        scales += [look.reading.mpp] if isinstance(look, Look) else []
        yield look
    likely_mpp = float(np.median(scales)) if scales else None
    yield from in_order(partial(look_at, likely_mpp=likely_mpp), openers[first:], options.threads)


def _look(picture: Picture, traits: Traits, estimator: ScaleEstimator, crop: bool, likely_mpp: float | None) -> Look:
    if min(picture.width, picture.height) < FEWEST_PX:
        raise PictureError(picture.name, f"only {picture.width} x {picture.height} pixels. Use the original picture.")
    box = picture.box if crop else lit_box(picture)
    reading = measure_picture(picture, estimator, likely_mpp, box)
    pixels = _reduced(picture, box, max(_shrink(box), WORKING_MPP / likely_mpp if likely_mpp else 1))
    clipped = 0 if crop else exposure_of(pixels).clipped  # the glass of a crop is often made white on purpose
    overexposed = clipped > MOST_CLIPPED
    if clipped > WASHED_OUT or (overexposed and reading.film < LEAST_FILM):
        raise PictureError(picture.name, "overexposed, or blank. Take it again with less light.")
    check_colour(pixels, traits, picture.name, "picture")
    return Look(picture, reading, overexposed)


def _exposure_flags(looks: Sequence[Look]) -> list[Flag]:
    names = [look.picture.name for look in looks if look.overexposed]
    if not names:
        return []
    message = f"Overexposed: {some_of(names)}. Pale cytoplasm may be lost, which changes the classes. Use less light."
    return [Flag("overexposed", Severity.WARNING, message)]
