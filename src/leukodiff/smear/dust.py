"""Dust on the camera is whatever stays dark at one place of the frame while the film moves on."""

from dataclasses import dataclass

import cv2
import numpy as np

from leukodiff.cells import Floats, Point, RgbArray

FEWEST_VIEWS = 8  # of different film, before the cells have averaged out
REMEMBERED_VIEWS = 40  # so that new dust is learnt, and dust that was wiped off is forgotten
WIDEST = 41  # pixels of the reduced frames; twice the widest speck
SPECK, HAZE = 0.78, 0.94  # the light that passes through the middle of a speck, and through its rim
OPAQUE = 0.2


@dataclass(frozen=True, eq=False)
class Dust:
    passing: Floats | None = None  # over the frame: the share of light that passes, and 1 away from dust

    def covers(self, place: Point) -> bool:
        """`place` is in shares of the frame's width and height."""
        if self.passing is None:
            return False
        rows, columns = self.passing.shape[:2]
        return bool(self.passing[int(place.y * (rows - 1)), int(place.x * (columns - 1))].min() < SPECK)

    def removed_from(self, frame: RgbArray) -> RgbArray:
        """Uncover the film beneath, so that no cell is lost to a speck."""
        if self.passing is None:
            return frame
        gain = cv2.resize(1 / np.maximum(self.passing, OPAQUE), frame.shape[1::-1], interpolation=cv2.INTER_LINEAR)
        return np.asarray(cv2.multiply(frame, gain, dtype=cv2.CV_8U), np.uint8)


class FlatField:
    """The mean of many views, in which only the lamp and the camera remain."""

    def __init__(self) -> None:
        self._mean: Floats | None = None
        self._views = 0

    def learn(self, reduced: RgbArray) -> None:
        """Take in a reduced frame that shows other film than the last one did. It may be blurred."""
        self._views += 1
        if self._mean is None:
            self._mean = reduced.astype(np.float32)
        cv2.accumulateWeighted(reduced, self._mean, 1 / min(self._views, REMEMBERED_VIEWS))

    def dust(self) -> Dust:
        if self._mean is None or self._views < FEWEST_VIEWS:
            return Dust()
        around = np.asarray(cv2.medianBlur(self._mean.astype(np.uint8), WIDEST), np.float32)
        passing = np.minimum((self._mean + 1) / (around + 1), 1)
        darkest = np.minimum(np.minimum(passing[..., 0], passing[..., 1]), passing[..., 2])
        lit = cv2.erode((around[..., 1] > around[..., 1].max() / 2).view(np.uint8), np.ones((7, 7), np.uint8))
        middles = (darkest < SPECK) & (lit > 0)
        specks = (cv2.dilate(middles.view(np.uint8), np.ones((9, 9), np.uint8)) > 0) & (darkest < HAZE)
        return Dust(np.where(specks[..., None], passing, np.float32(1))) if middles.any() else Dust()
