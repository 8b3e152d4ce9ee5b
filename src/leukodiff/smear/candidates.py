"""A cheap first search of a reduced level for anything that is neither red cell nor glass.

Red cells and glass, in any stain, make one narrow cloud of colours. It is measured on the slide itself, and a
candidate is a spot whose colour lies far outside it. The method then decides which of them are cells.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Box, Floats, Mask, Point, RgbArray
from leukodiff.images.slide import Slide
from leukodiff.smear.survey import NO_DATA
from leukodiff.smear.tiling import Map, grown

COARSEST_MPP = 2.6  # a small lymphocyte's nucleus is still two or three pixels across
SMOOTHING_UM = 2.2  # fades platelets and granules, but not a nucleus
APART_UM = 6.0  # the least distance between candidates
ODD, STRANGE, STRANGEST = 4.5, 8.0, 11.0  # standard deviations from the cloud; a slide's threshold lies among them
# Times as far from the cloud as the slide's usual nucleus. Large platelets reach 0.4, and nucleated red cells 0.5.
PALEST_NUCLEUS = 0.42
FEWEST_NUCLEI = 8  # fewer may all be dirt, so they cannot raise the threshold above STRANGE
COLOUR_NOISE = 1.0  # in grey levels; keeps the cloud from being flat on a grey or noiseless slide


@dataclass(frozen=True)
class ReducedView:
    """The slide on one fixed coarse grid, so that a pixel has the same value through whichever tile it is read."""

    slide: Slide
    mpp: float  # of the slide at full resolution

    def read(self, box: Box) -> tuple[RgbArray, Box]:
        """Return the smoothed pixels that cover `box`, and their box on the coarse grid."""
        level, binning = self.slide.level_for(COARSEST_MPP / self.mpp), self._binning
        sigma = SMOOTHING_UM / (self.mpp * self.shrink)
        margin = math.ceil(2 * sigma)
        left, top = (math.floor(edge / self.shrink) for edge in (box.x, box.y))
        right, bottom = (math.ceil(edge / self.shrink) for edge in (box.x + box.width, box.y + box.height))
        padded = Box(left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin)
        pixels = self.slide.read_level(level, Box(*(value * binning for value in padded)))
        if binning > 1:
            pixels = np.asarray(cv2.resize(pixels, (padded.width, padded.height), interpolation=cv2.INTER_AREA))
        smooth = cv2.GaussianBlur(pixels, (2 * margin + 1, 2 * margin + 1), sigma)
        return np.asarray(smooth[margin:-margin, margin:-margin], np.uint8), Box(left, top, right - left, bottom - top)

    @cached_property
    def shrink(self) -> float:
        return self._level_shrink * self._binning

    @property
    def _level_shrink(self) -> float:
        return self.slide.shrink_of(self.slide.level_for(COARSEST_MPP / self.mpp))

    @cached_property
    def _binning(self) -> int:
        return max(1, int(0.85 * COARSEST_MPP / (self.mpp * self._level_shrink)))


@dataclass(frozen=True, eq=False)
class Screen:
    view: ReducedView
    whitening: Floats  # 3 x 4: from a colour to standard deviations along the cloud's axes, the longest last
    threshold: float

    @classmethod
    def fit(cls, view: ReducedView, samples: Sequence[Box], parallel: Map = map) -> Self:
        """Measure the cloud on `samples` of the counting area."""
        fields = [pixels for pixels, _ in parallel(view.read, samples)]
        whitening = fit_cloud(np.concatenate([field[::3, ::3].reshape(-1, 3) for field in fields]))
        # Where nuclei stand far out, the many platelets and odd red cells need no second look.
        nuclei = np.concatenate([cls(view, whitening, STRANGE)._peaks(field)[1] for field in fields])
        usual = float(np.percentile(nuclei, 75)) if len(nuclei) else 0.0  # the lower half may be platelets
        highest = STRANGEST if len(nuclei) >= FEWEST_NUCLEI else STRANGE
        return cls(view, whitening, min(highest, max(ODD, PALEST_NUCLEUS * usual)))

    def search(self, box: Box) -> Floats:
        """Return the (x, y) of the candidates in `box`. The edges of the box make no difference to them."""
        pixels, grid = self.view.read(grown(box, math.ceil((self._reach + 1) * self.view.shrink)))
        places = (self._peaks(pixels)[0] + grid[:2] + 0.5) * self.view.shrink
        inside = (places >= box[:2]) & (places < (box.x + box.width, box.y + box.height))
        return np.asarray(places[inside.all(axis=1)], np.float32)

    def stands_out(self, place: Point) -> bool:
        """Say whether `place` is as odd as a candidate. In a cluster, only the oddest cells are candidates."""
        pixels, _ = self.view.read(Box.around(place, APART_UM / self.view.mpp))
        return bool((_distances(pixels.reshape(-1, 3), self.whitening) > self.threshold).any())

    @property
    def _reach(self) -> int:
        return max(1, round(APART_UM / (self.view.mpp * self.view.shrink)))

    def _peaks(self, pixels: RgbArray) -> tuple[NDArray[np.intp], Floats]:
        """Return the column and row of each local peak above the threshold, and its distance from the cloud."""
        odd, width = np.flatnonzero(~self._surely_usual(pixels)), pixels.shape[1]
        distances = _distances(pixels.reshape(-1, 3)[odd], self.whitening)
        spread_out = np.zeros(pixels.shape[:2], np.float32)
        spread_out.flat[odd] = distances
        highest = cv2.dilate(spread_out, np.ones((2 * self._reach + 1,) * 2, np.uint8))
        rows, columns = np.divmod(odd[(distances > self.threshold) & (spread_out == highest).ravel()[odd]], width)
        peaks = spread_out[rows, columns]
        # A blot of one colour gives its corner, not every pixel. Black is where nothing was scanned.
        first = (peaks > spread_out[rows - 1, columns]) & (peaks > spread_out[rows, columns - 1])
        kept = first & (pixels[rows, columns].max(axis=1) > NO_DATA)
        return np.column_stack([columns, rows])[kept], peaks[kept]

    def _surely_usual(self, pixels: RgbArray) -> Mask:
        """Rule out nearly every pixel in 8-bit sums, which are several times as fast as the exact distance."""
        eighths = cv2.transform(pixels, 8 * self.whitening + [0, 0, 0, 128])
        cube = 8 * self.threshold / math.sqrt(3) - 3  # inside the threshold's sphere, with room for rounding
        return np.asarray(cv2.inRange(eighths, np.full(3, 128 - cube), np.full(3, 128 + cube)) > 0)


def fit_cloud(colours: NDArray[np.uint8]) -> Floats:
    """Return the whitening of the red cells' and the glass's colours, even if a third of `colours` are nuclei."""
    values = colours.astype(np.float32)
    usual = values[:, 1] >= np.percentile(values[:, 1], 35)  # nuclei are among the darkest
    for _ in range(6):
        centre = values[usual].mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(values[usual].T, bias=True) + COLOUR_NOISE**2 * np.eye(3))
        axes *= np.where(axes.sum(axis=0) > 0, -1, 1)  # so that darker is positive
        matrix = (axes / np.sqrt(variances)).T
        deviations = (values - centre) @ matrix.T.astype(np.float32)
        usual = np.einsum("ij,ij->i", deviations, deviations) < 3.3**2
    # From glass to red cell the cloud is long but ends sharply, so what is darker than its end is strange.
    matrix[2] *= max(1.0, 3 / max(0.5, np.percentile(deviations[usual, 2], 98)))
    return np.asarray(np.column_stack([matrix, -matrix @ centre]), np.float32)


def _distances(colours: NDArray[np.uint8], whitening: Floats) -> NDArray[np.float64]:
    """Return how far each of `colours` is from the cloud, and 0 for what is paler than its middle."""
    # With weights in 1024ths the sums are exact, so they cannot depend on a pixel's place in the tile.
    weights = np.round(whitening.astype(np.float64) * 1024) / 1024
    deviations = colours @ weights[:, :3].T + weights[:, 3]
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", deviations, deviations)) * (deviations[:, 2] > 0))
