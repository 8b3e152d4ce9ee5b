"""The edge rule: a cell is counted if about half of it shows."""

import math

import cv2
import numpy as np

from leukodiff.cells import Cell
from leukodiff.smear.lighting import Lighting

TOUCHING_UM = 1.0
LEAST_SHOWN = 0.42  # half a cell can be classed, and the estimate of a half can be a tenth out
SURELY_INSIDE_UM = 4.5  # the middle of half a monocyte is nearer than this to the cut


def is_cut(cell: Cell, margin_um: float, lighting: Lighting, mpp: float) -> bool:
    """`margin_um` is from the detected centre to the edge. It comes first, as an outline may spill onto a neighbour."""
    return margin_um < SURELY_INSIDE_UM and _share_shown(cell, lighting, mpp) < LEAST_SHOWN


def _share_shown(cell: Cell, lighting: Lighting, mpp: float) -> float:
    """Estimate how much of the cell is inside the field, taking one that touches the edge to be round."""
    centre = np.array(cell.box.centre, np.float32)
    x, y, width, height = cell.box
    box_corners = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], np.float32)
    corners = cell.outline.cell if cell.outline else box_corners
    outward = (corners - centre) / (np.linalg.norm(corners - centre, axis=1, keepdims=True) + 1e-6)
    if lighting.shows_film(corners + outward * np.float32(TOUCHING_UM / mpp)).all():
        return 1.0
    if cell.outline is None:
        return min(width, height) / max(width, height)
    radius = cv2.minEnclosingCircle(corners)[1]
    return min(1.0, cv2.contourArea(cv2.convexHull(corners)) / (math.pi * radius**2))
