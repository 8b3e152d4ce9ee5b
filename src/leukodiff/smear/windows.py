"""Find the cells of a large image through small windows, which are read only near candidates.

The windows lie on one fixed grid, and each cell is placed and lit by the window that has it most central. So a cell
comes out the same from whichever candidate it is reached. Every cell that a window shows opens its own window in turn,
if it stands out as a candidate does, so one candidate leads through a whole cluster.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from leukodiff.cells import Box, Point, RgbArray
from leukodiff.images.protocol import Image
from leukodiff.smear.lighting import Lighting

GRID_UM = 12.0
WINDOW_UM = 36.0  # room for the largest cell, anywhere in the middle square
NEAR_UM = 10.0  # from a candidate, which may lie anywhere in a nucleus, to the centre of its cell
SLACK_UM = 3.0  # by which two windows may disagree on a centre
SAME_CELL_UM = 4.5  # the centres of touching cells are at least 6 apart
GLASS_DRIFT = 0.06  # a window whose brightest parts differ more from the image's glass shows none


class Detection(NamedTuple):
    centre: Point
    lighting: Lighting
    box: Box  # the window that showed it


@dataclass(frozen=True)
class WindowSearch:
    image: Image
    mpp: float
    lighting: Lighting
    find: Callable[[Sequence[RgbArray]], list[list[Point]]]
    detection_mpp: float

    def cells_near(
        self, candidates: Sequence[Point], within: Box, stands_out: Callable[[Point], bool]
    ) -> list[Detection]:
        """Return the cells at `candidates` and all that adjoin them, as far as `within` reaches."""
        seeds = np.reshape(candidates, (-1, 2))

        def is_cell(centre: Point) -> bool:
            return np.hypot(*(seeds - centre).T).min() * self.mpp <= NEAR_UM or stands_out(centre)

        seen: dict[tuple[int, int], list[Detection]] = {}
        while squares := sorted({self._square(point) for point in candidates if holds(within, point)} - seen.keys()):
            for square, detections in zip(squares, self._look(squares), strict=True):
                seen[square] = [detection for detection in detections if is_cell(detection.centre)]
            candidates = [detection.centre for square in squares for detection in seen[square]]
        central = sorted(
            ((self._off_centre_um(detection), detection) for square in sorted(seen) for detection in seen[square]),
            key=lambda pair: pair[0],
        )
        kept: list[Detection] = []
        centres = np.empty((len(central), 2))
        for off_centre, detection in central:  # non-maximum suppression, between windows only
            near = np.flatnonzero(np.hypot(*(centres[: len(kept)] - detection.centre).T) * self.mpp < SAME_CELL_UM)
            if off_centre <= GRID_UM / 2 + SLACK_UM and all(kept[index].box == detection.box for index in near):
                centres[len(kept)] = detection.centre
                kept.append(detection)
        return kept

    def _square(self, point: Point) -> tuple[int, int]:
        return int(point.y * self.mpp // GRID_UM), int(point.x * self.mpp // GRID_UM)

    def _off_centre_um(self, detection: Detection) -> float:
        (x, y), middle = detection.centre, detection.box.centre
        return max(abs(x - middle.x), abs(y - middle.y)) * self.mpp

    def _look(self, squares: Sequence[tuple[int, int]]) -> list[list[Detection]]:
        side, step = 4 * math.ceil(WINDOW_UM / self.detection_mpp / 4), GRID_UM / self.mpp
        windows = []
        for row, column in squares:
            box = Box.around(Point((column + 0.5) * step, (row + 0.5) * step), side * self.detection_mpp / self.mpp)
            pixels = self.image.read(box, (side, side))
            lighting = _lit_as(pixels, box, self.lighting)
            windows.append((lighting, lighting.apply(pixels, box), box))
        return [
            [Detection(in_image(centre, pixels, box), lighting, box) for centre in centres]
            for (lighting, pixels, box), centres in zip(windows, self.find([w[1] for w in windows]), strict=True)
        ]


def holds(box: Box, point: Point) -> bool:
    return box.x <= point.x < box.x + box.width and box.y <= point.y < box.y + box.height


def in_image(point: Point, pixels: RgbArray, box: Box) -> Point:
    """Return the place in the image of a point of `pixels`, which show `box`."""
    return Point(box.x + point.x * box.width / pixels.shape[1], box.y + point.y * box.height / len(pixels))


def _lit_as(pixels: RgbArray, box: Box, whole: Lighting) -> Lighting:
    """Take the colour of glass from the window itself, as it is taken from a crop."""
    zoom = len(pixels) / box.height
    left, top = (max(0, math.ceil(-edge * zoom)) for edge in box[:2])
    right, bottom = int((whole.width - box.x) * zoom), int((whole.height - box.y) * zoom)
    green = pixels[top:bottom, left:right, 1]
    brightest = green >= 0.96 * np.sort(green, axis=None, kind="stable")[green.size * 97 // 100]
    glass = np.array(cv2.mean(pixels[top:bottom, left:right], brightest.view(np.uint8))[:3], np.float32)
    rows, columns = whole.glass.shape[:2]
    x, y = (min(max(share, 0), 0.999) for share in (box.centre.x / whole.width, box.centre.y / whole.height))
    expected = whole.glass[int(y * rows), int(x * columns)]
    shows_glass = (np.abs(glass - expected) <= GLASS_DRIFT * expected).all()
    return replace(whole, glass=glass.reshape(1, 1, 3)) if shows_glass else whole
