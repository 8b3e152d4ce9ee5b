"""From the detector's map to the centres of cells."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from leukodiff.cells import Floats, Point, RgbArray
from leukodiff.methods.suppression import suppress
from leukodiff.smear.lighting import GLASS
from leukodiff.smear.runtime import Network

STRIDE = 4  # pixels of the field to one square of the map
NEAREST_UM = 5.5  # two centres closer than this are one cell
MARGIN = 4  # pixels of glass around a field, so that a cell cut by its edge still has a centre on the map


def find_centres(detector: Network, fields: Sequence[RgbArray], mpp: float, threshold: float) -> list[list[Point]]:
    """Return each field's centres, the surest first."""
    alike = defaultdict(list)
    for index, field in enumerate(fields):
        alike[field.shape].append(index)
    centres: list[list[Point]] = [[] for _ in fields]
    for (rows, columns, _), indices in alike.items():
        border = (MARGIN, MARGIN + -rows % STRIDE, MARGIN, MARGIN + -columns % STRIDE)
        framed = [cv2.copyMakeBorder(fields[i], *border, cv2.BORDER_CONSTANT, value=(GLASS,) * 3) for i in indices]
        (maps,) = detector(np.asarray(framed, np.uint8))
        for index, answer in zip(indices, maps, strict=True):
            peaks = _peaks(answer, float(np.log(threshold / (1 - threshold))), NEAREST_UM / mpp)
            centres[index] = [Point(x, y) for x, y in np.clip(peaks - MARGIN, 0, [columns - 0.5, rows - 0.5]).tolist()]
    return centres


def _peaks(answer: Floats, least_odds: float, nearest_px: float) -> Floats:
    odds = answer[0]
    rows, columns = np.nonzero((odds >= least_odds) & (odds >= cv2.dilate(odds, np.ones((3, 3), np.uint8))))
    places = (np.column_stack([columns, rows]) + 0.5 + answer[1:, rows, columns].T) * STRIDE
    return suppress(places, odds[rows, columns], nearest_px)
