"""From the detector's map to the centres of cells."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from leukodiff.cells import Floats, Point, RgbArray
from leukodiff.smear.lighting import GLASS
from leukodiff.smear.runtime import Network

STRIDE = 4  # pixels of the field to one square of the map
NEAREST_UM = 5.0  # two centres closer than this are one cell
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
    """Each likely square points at a centre. In a clump the map is a plateau, so its own peaks would be too few."""
    odds = answer[0]
    rows, columns = np.nonzero(odds >= least_odds)
    places = (np.column_stack([columns, rows]) + 0.5 + answer[1:, rows, columns].T) * STRIDE
    kept: list[int] = []
    for peak in np.argsort(-odds[rows, columns], kind="stable"):  # non-maximum suppression
        if not kept or np.hypot(*(places[kept] - places[peak]).T).min() >= nearest_px:
            kept.append(peak)
    return np.asarray(places[kept], np.float32)
