"""Recognise a cell by the red cells around it. Two lymphocytes can look the same, but their neighbours cannot."""

import math
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Box, Floats, Point, RgbArray
from leukodiff.smear.lighting import Lighting

Pattern = NDArray[np.uint8]  # the green channel of some film at MPP, and 0 where there is no film

MPP = 1.25
SIDE = 64  # of the pattern around one cell
OWN_UM = 7.0  # the radius that the cell itself is taken to cover
RINGS_UM = np.arange(8, 31, 2, dtype=np.float32)
TURNS = np.arange(96, dtype=np.float32) * np.float32(2 * np.pi / 96)
HARMONICS = 24  # a red cell on the outer ring is about this fine
FURTHEST_SHIFT = 6  # in pixels; the edge of a field moves the apparent centre of a cell that it cuts
PROMISING = 0.4  # the correlation that is worth an exact alignment
AGREEING = 0.6  # the correlation within about one red cell
LEAST_CONTRAST = 2.0  # grey levels; bare glass proves nothing

_MIDDLE = (SIDE - 1) / 2
_RADIUS_UM = np.hypot(*np.indices((SIDE, SIDE)) - _MIDDLE) * MPP
_BEYOND_CELL = _RADIUS_UM > OWN_UM
_RING_X, _RING_Y = (_MIDDLE + np.outer(RINGS_UM / MPP, wave(TURNS)) for wave in (np.cos, np.sin))
_ANGLES = np.outer(np.arange(1, HARMONICS + 1), TURNS)
_WAVES = np.concatenate([np.cos(_ANGLES), -np.sin(_ANGLES)]).astype(np.float32)


class Agreement(NamedTuple):
    """How two cells' surroundings compare, once they are aligned."""

    compared_um2: float  # the area in which both show film, and either shows cells
    agreeing_um2: float
    apart_um: float  # how far the alignment leaves the two centres from each other


def pattern_of(pixels: RgbArray, box: Box, lighting: Lighting, mpp: float) -> Pattern:
    """Reduce evenly lit `pixels`, which show `box` at any resolution. `mpp` is that of the box."""
    columns, rows = (max(1, round(length * mpp / MPP)) for length in box[2:])
    how = cv2.INTER_AREA if columns < pixels.shape[1] else cv2.INTER_CUBIC
    green = np.maximum(cv2.resize(cv2.extractChannel(pixels, 1), (columns, rows), interpolation=how), 1)
    is_inside = min(box.x, box.y, lighting.width - box.x - box.width, lighting.height - box.y - box.height) >= 0
    if is_inside and lighting.surround is None:
        return np.asarray(green, np.uint8)
    xs, ys = (np.arange(columns) + 0.5) * box.width / columns, (np.arange(rows) + 0.5) * box.height / rows
    film = lighting.shows_film(np.dstack(np.meshgrid(xs + box.x, ys + box.y)).astype(np.float32))
    return np.asarray(green * film.reshape(rows, columns), np.uint8)


def around(pattern: Pattern, box: Box, centre: Point) -> Pattern:
    """Cut a cell's surroundings from the pattern of `box`."""
    x = (centre.x - box.x) * pattern.shape[1] / box.width - SIDE / 2
    y = (centre.y - box.y) * pattern.shape[0] / box.height - SIDE / 2
    return np.asarray(
        cv2.warpAffine(pattern, np.array([[1, 0, -x], [0, 1, -y]]), (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    )


def margin_um(surroundings: Pattern) -> float:
    """Return how far the cell's centre is from the edge of its field."""
    return float(_RADIUS_UM.min(where=surroundings == 0, initial=SIDE * MPP / 2))


def detail(pattern: Pattern, sigma: float = 3.0) -> Floats:
    """Return the pattern less all that is broader than a red cell, with nuclei no darker than red cells."""
    film = (pattern > 0).astype(np.float32)
    shades = np.sort(pattern[::2, ::2][pattern[::2, ::2] > 0])
    values = np.maximum(pattern, shades[len(shades) // 5] if len(shades) else 0) * film

    def mean(radius: float) -> Floats:
        total, weight = (cv2.GaussianBlur(layer, (0, 0), radius) for layer in (values, film))
        return np.asarray(total / (weight + 1e-6), np.float32)

    return np.asarray((mean(sigma / 4) - mean(sigma)) * film, np.float32)


def ring_spectra(surroundings: Pattern) -> NDArray[np.complex64]:
    """Return (harmonic, ring), scaled so that multiplying two gives their correlation at every turn."""
    rings = cv2.remap(detail(surroundings), _RING_X, _RING_Y, cv2.INTER_LINEAR)
    spectra = np.fft.rfft(rings)[:, 1 : HARMONICS + 1].T
    return np.asarray(spectra / (np.linalg.norm(spectra) + 1e-6), np.complex64)


def likeness(known: NDArray[np.complex64], spectra: NDArray[np.complex64]) -> Floats:
    """Return (cell, turn): a quick correlation of one cell's `spectra` with `known`, as (harmonic, cell, ring)."""
    products = (known @ spectra.conj()[..., None])[..., 0]
    return np.asarray(np.concatenate([products.real, -products.imag]).T @ _WAVES, np.float32)


def likeness_in_place(one: Pattern, other: Pattern) -> float:
    """Return a quicker correlation still, for two that are neither turned nor shifted."""
    beyond = _BEYOND_CELL & (one > 0) & (other > 0)
    a, b = (values - values.sum() / max(1, len(values)) for values in (one[beyond], other[beyond]))
    return float(a @ b / math.sqrt((a @ a) * (b @ b) + 1))


def compare(one: Pattern, other: Pattern, turn: float = 0.0) -> Agreement:
    """Align the two, starting from `other` being `one` turned by `turn` radians, and see where they agree."""
    fixed, moving = detail(one), detail(other)
    fixed_film, moving_film = (cv2.erode((side > 0).view(np.uint8), np.ones((3, 3), np.uint8)) for side in (one, other))
    warp = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), -math.degrees(turn), 1).astype(np.float32)
    shift, score = _best_shift(fixed, _warped(moving, warp))
    warp[:, 2] += warp[:, :2] @ shift
    if score > PROMISING:  # the two scales are estimates, and the turn is rough
        until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 2e-3
        with suppress(cv2.error):  # how OpenCV says that they do not converge
            _, refined = cv2.findTransformECCWithMask(
                fixed, moving, fixed_film, moving_film, warp.copy(), cv2.MOTION_AFFINE, until, 3
            )
            warp = np.asarray(refined, np.float32)
    shared = (fixed_film > 0) & (_warped(moving_film.astype(np.float32), warp) > 0.9)
    fixed, moved = fixed * shared, _warped(moving, warp) * shared
    both, own, its = (cv2.GaussianBlur(layer, (0, 0), 3) for layer in (fixed * moved, fixed**2, moved**2))
    compared = shared & _BEYOND_CELL & (np.maximum(own, its) > LEAST_CONTRAST**2)
    agreeing = compared & (both > AGREEING * np.sqrt(own * its))
    apart = float(np.linalg.norm(warp @ (_MIDDLE, _MIDDLE, 1) - _MIDDLE))
    return Agreement(int(compared.sum()) * MPP**2, int(agreeing.sum()) * MPP**2, apart * MPP)


def _warped(layer: Floats, warp: Floats) -> Floats:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(layer, warp, (SIDE, SIDE), flags=flags), np.float32)


def _best_shift(fixed: Floats, moving: Floats) -> tuple[Floats, float]:
    inner = fixed[FURTHEST_SHIFT:-FURTHEST_SHIFT, FURTHEST_SHIFT:-FURTHEST_SHIFT]
    _, score, _, corner = cv2.minMaxLoc(cv2.matchTemplate(moving, inner, cv2.TM_CCORR_NORMED))
    return np.array(corner, np.float32) - FURTHEST_SHIFT, score
