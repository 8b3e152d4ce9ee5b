"""Judge the light, the colour and the thickness of a field, the same way for pictures, slides and frames."""

from typing import NamedTuple

import numpy as np

from leukodiff.cells import RgbArray
from leukodiff.smear.lighting import Lighting
from leukodiff.smear.stain import DENSITY_OF_VALUE

MOST_CLIPPED = 0.35  # the share of pure white above which a field is overexposed
WASHED_OUT = 0.9  # and above which a picture is not counted
TOO_DARK = 60  # the brightness of glass below which noise swamps the granules
LEAST_GLASS = 0.15  # the share of the brightest shades; in a monolayer, 0.2 to 0.6
LEAST_PEAK = 1.5  # that share over the next shades'; in thick film, about 1
LEAST_COLOURLESS = 0.25  # the share with hardly any red; in thick film, 0.1 to 0.24


class Exposure(NamedTuple):
    brightness: int  # of the brightest parts, from 0 to 255
    clipped: float  # the share of pure white, leaving out a dark surround
    is_grey: bool  # it shows something, but no colour


def exposure_of(pixels: RgbArray) -> Exposure:
    sample = pixels[:: len(pixels) // 64 + 1, :: pixels.shape[1] // 64 + 1].reshape(-1, 3).T.copy()
    darkest, brightest = sample.min(axis=0), sample.max(axis=0)
    return Exposure(
        int(np.sort(brightest)[len(brightest) * 97 // 100]),
        float((darkest >= 250).sum() / (brightest >= brightest.max() // 3).sum()),
        bool(np.ptp(brightest) > 32 and (brightest - darkest).max() <= 2),
    )


def is_too_thick(even: RgbArray, lighting: Lighting) -> bool:
    """Judge a whole, evenly lit field. Bare glass makes a peak among the brightest shades, unless red cells pile up."""
    sample = even[::3, ::3]
    rows, columns = np.indices(sample.shape[:2]).reshape(2, -1) * 3 * lighting.width / even.shape[1]
    film = sample.reshape(-1, 3)[lighting.shows_film(np.column_stack([columns, rows]).astype(np.float32))]
    if not len(film):
        return False
    green = film[:, 1]
    stained, glass = np.percentile(green, [20, 97])
    band = max(6, (glass - stained) / 5)
    brightest, next_too = ((green >= glass - bands * band).sum() + 1 for bands in (1, 2))
    if brightest >= LEAST_GLASS * len(film) or brightest >= LEAST_PEAK * (next_too - brightest):
        return False
    # Dirty or unevenly lit glass makes no peak either, but it lacks the colour of haemoglobin.
    redness = DENSITY_OF_VALUE[green] - DENSITY_OF_VALUE[film[:, 0]]
    return bool((redness < 0.3 * np.percentile(redness, 75)).mean() < LEAST_COLOURLESS)
