"""Work out micrometres a pixel from the red cells or, where hardly any show, from the leukocytes.

A small network judges the scale of one patch. It is exact only near WORKING_MPP, so a picture is first
judged at every octave, then again at the scale that those votes agree on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Floats, RgbArray
from leukodiff.errors import NotABloodFilmError
from leukodiff.model_folder import open_model
from leukodiff.network_model import SCALE_ESTIMATOR, NetworkModel
from leukodiff.smear.runtime import Network, softmax
from leukodiff.specimen import Scale, ScaleOrigin

PATCH_PX = 64
WORKING_MPP = 0.5
BIN_OCTAVES = 0.125
BINS = np.arange(-4, 1.5 + BIN_OCTAVES, BIN_OCTAVES)  # log2 of a patch's scale; the two ends mean "or beyond"
SAME_MAGNIFICATION = 0.3  # octaves; neighbouring objectives (40x, 60x, 100x) are at least 0.58 apart
LEAST_FILM = 0.6


@dataclass(frozen=True)
class ScaleReading:
    mpp: float  # at full resolution
    red_cells: float  # 0 to 1: how surely they show
    film: float  # 0 to 1: how surely this is a stained blood film


class ScaleEstimator:
    def __init__(self, network: Network) -> None:
        self._network = network

    def measure(self, pixels: RgbArray, shrink: float = 1.0) -> ScaleReading:
        """Judge raw pixels that were already reduced `shrink` times."""
        levels = [pixels]
        while min(levels[-1].shape[:2]) >= 56:
            levels.append(_resized(levels[-1], 0.5))
        octave = self._vote(levels)
        # Start from the coarsest level that is still at least as fine as the network wants.
        level = int(np.clip(np.floor(np.log2(WORKING_MPP) - octave), 0, len(levels) - 1))
        zoom = min(2.0, 2 ** (octave + level) / WORKING_MPP)
        shares, red_cells, film = self._judge(_patches(_resized(levels[level], zoom), 4))
        near = shares * (np.abs(BINS - (octave + level - np.log2(zoom))) < 0.8) + 1e-9
        weights = near * ((red_cells + 0.1) * (film + 0.05))[:, None]
        seen = float((weights * BINS).sum() / weights.sum())
        return ScaleReading(2**seen * zoom / 2**level / shrink, _upper_mean(red_cells), _upper_mean(film))

    def confirm(self, pixels: RgbArray, shrink: float) -> ScaleReading | None:
        """Judge pixels that should be at WORKING_MPP, without the vote. None if they are not clearly near it."""
        shares, red_cells, film = self._judge(_patches(pixels, 4))
        near = shares.mean(axis=0) * (np.abs(BINS - np.log2(WORKING_MPP)) < 0.55)
        if near.sum() < 0.8 or _upper_mean(film) < LEAST_FILM:
            return None
        return ScaleReading(2 ** float(near @ BINS / near.sum()) / shrink, _upper_mean(red_cells), _upper_mean(film))

    def _vote(self, levels: Sequence[RgbArray]) -> float:
        """Return the log2 scale of the first level that best explains what the network sees at all of them."""
        candidates = np.arange(-7, 1.25, BIN_OCTAVES)
        support = np.zeros(len(candidates))
        for level, pixels in enumerate(levels):
            shares = self._judge(_patches(pixels, 2))[0].mean(axis=0)
            # The floor keeps one mistaken level from overruling the rest.
            support += np.log(np.interp(candidates + level, BINS, np.minimum(shares, 0.25)) + 0.004)
        return float(candidates[support.argmax()])

    def _judge(self, patches: Sequence[RgbArray]) -> tuple[Floats, Floats, Floats]:
        (answer,) = self._network(patches)
        red_cells, film = 1 / (1 + np.exp(-np.clip(answer[:, -2:].T, -30, 30)))
        return softmax(answer[:, :-2]), red_cells, film


@lru_cache(maxsize=2)
def estimator_of(onnx: bytes) -> ScaleEstimator:
    return ScaleEstimator(Network(onnx))


def load_scale_estimator(model: Path | None = None) -> ScaleEstimator:
    """Return the scale estimator of a network model, by default the shipped one."""
    return estimator_of(NetworkModel.of(open_model("network", model)).read(SCALE_ESTIMATOR))


def _resized(pixels: RgbArray, zoom: float) -> RgbArray:
    size = [max(1, round(length * zoom)) for length in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC), np.uint8)


def _patches(pixels: RgbArray, most_across: int) -> list[RgbArray]:
    """Cut patches from an even grid, leaving out black ones. A picture smaller than a patch is framed in black."""
    down, across = (max(0, PATCH_PX - length) for length in pixels.shape[:2])
    if down or across:
        pixels = np.pad(pixels, ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0)))

    def starts(length: int) -> NDArray[np.int64]:
        count = min(most_across, round(length / PATCH_PX + 0.2))
        middles = (np.arange(count) + 1) * length / (count + 1)
        return np.clip(middles - PATCH_PX / 2, 0, length - PATCH_PX).astype(np.int64)

    patches = [pixels[y : y + PATCH_PX, x : x + PATCH_PX] for y in starts(len(pixels)) for x in starts(pixels.shape[1])]
    brightness = np.array([patch[::4, ::4].mean() for patch in patches])
    return [patch for patch, lit in zip(patches, brightness >= 0.4 * brightness.max(), strict=True) if lit]


def _upper_mean(values: Floats) -> float:
    """The mean of the better half, since parts of a good field may be bare."""
    return float(np.sort(values)[len(values) // 2 :].mean())


def pool_scales(readings: Sequence[ScaleReading]) -> list[Scale]:
    """Give each picture the scale that the pictures of its magnification agree on."""
    octaves = np.log2([reading.mpp for reading in readings])
    film = np.array([reading.film for reading in readings]) >= LEAST_FILM
    red_cells = film & (np.array([reading.red_cells for reading in readings]) >= 0.5)
    # Leukocytes differ in size by class, so a picture that shows nothing else looks further for its peers.
    reach = np.where(red_cells, SAME_MAGNIFICATION, np.where(film, 0.75, np.inf))
    witnesses = [(np.sort(octaves[red_cells]), ScaleOrigin.RED_CELLS)] if red_cells.mean() >= 0.2 else []
    witnesses.append((np.sort(octaves[film if film.any() else slice(None)]), ScaleOrigin.LEUKOCYTES))
    scales = []
    for octave, within in zip(octaves, reach, strict=True):
        for others, origin in witnesses:
            if (agreed := _nearest_mode(others, octave, within)) is not None:
                scales.append(Scale(float(2**agreed), origin))
                break
    return scales


def _nearest_mode(ordered: NDArray[np.float64], start: float, reach: float) -> float | None:
    """Climb from `start` to the median of its neighbours, until it settles. None if it has no neighbours."""
    for _ in range(5):
        first, end = np.searchsorted(ordered, [start - reach, start + reach])
        if first == end:
            return None
        start = float(ordered[(first + end - 1) // 2] + ordered[(first + end) // 2]) / 2
    return start


def check_blood_film(readings: Sequence[ScaleReading], name: str) -> None:
    """Refuse a specimen unless a fair share of it looks like a stained blood film."""
    if np.mean([reading.film >= LEAST_FILM for reading in readings]) < 0.3:
        raise NotABloodFilmError(
            f"{name} does not look like a stained blood film, so it gets no differential. "
            "Check that it shows blood cells, in focus and at least 12 pixels across."
        )
