"""Plain measurements of a cell's outline, in micrometres."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from leukodiff.cells import Outline, Polygon

GRID_UM = 0.15  # on which a nucleus is drawn to count its lobes
NECK = 0.8  # a lobe is joined to the rest by less than this share of its own width
NECK_RADII_UM = np.geomspace(2.8, 0.4, 14)  # the half-widths at which necks are cut; the last also drops specks
CONVEX = 0.95  # a nucleus that fills this share of its convex hull has no neck


class Measurements(NamedTuple):
    """None where there is no outline, or no nucleus."""

    cell_area_um2: float | None = None
    cell_diameter_um: float | None = None  # of the circle with that area
    cell_circularity: float | None = None  # 4 pi area / perimeter^2, which is 1 for a circle
    nucleus_area_um2: float | None = None
    cytoplasm_area_um2: float | None = None
    nucleus_to_cell_ratio: float | None = None
    nucleus_circularity: float | None = None
    nucleus_solidity: float | None = None  # the share of its convex hull that it fills
    lobes: int | None = None


def measure(outline: Outline | None, mpp: float) -> Measurements:
    if outline is None or len(outline.cell) < 3:
        return Measurements()
    # From the cell's own corner: far across a slide, float32 has too few digits for an area.
    corner, scale = outline.cell[0], np.float32(mpp)
    cell = (outline.cell - corner) * scale
    area = cv2.contourArea(cell)
    if not area:
        return Measurements()
    whole = Measurements(area, 2 * math.sqrt(area / math.pi), _circularity(area, [cell]))
    parts = [(part - corner) * scale for part in outline.nucleus if len(part) >= 3]
    nucleus = sum(map(cv2.contourArea, parts))
    if not nucleus:
        return whole
    solidity = min(1, nucleus / (cv2.contourArea(cv2.convexHull(np.concatenate(parts))) or nucleus))
    lobes = 1 if solidity >= CONVEX and len(parts) == 1 else _count_lobes(parts)
    ratio = min(1, nucleus / area)
    return Measurements(*whole[:3], nucleus, area * (1 - ratio), ratio, _circularity(nucleus, parts), solidity, lobes)


def _circularity(area: float, polygons: list[Polygon]) -> float:
    return 4 * math.pi * area / sum(cv2.arcLength(polygon, closed=True) for polygon in polygons) ** 2


def _count_lobes(parts: list[Polygon]) -> int:
    """Grow the nucleus from its deepest points. A piece that is wide before it meets another is a lobe."""
    x, y, width, height = cv2.boundingRect(np.concatenate(parts) / np.float32(GRID_UM))
    mask = np.zeros((height + 4, width + 4), np.uint8)
    cv2.fillPoly(mask, [np.rint(part / GRID_UM - (x - 1, y - 1)).astype(np.int32) for part in parts], 1)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5) * GRID_UM
    # Only a top that is deep enough for the narrowest neck can be the middle of a lobe.
    tops = np.flatnonzero((depth >= cv2.dilate(depth, np.ones((5, 5), np.uint8))) & (NECK * depth >= NECK_RADII_UM[-1]))
    heights = depth.take(tops)
    centres: list[int] = []  # one point in each lobe
    for radius in NECK_RADII_UM[NECK * heights.max(initial=0) >= NECK_RADII_UM]:
        pieces = np.asarray(cv2.connectedComponents((depth > radius).view(np.uint8))[1])
        taken = set(pieces.take(centres).tolist())
        for top, piece, height in zip(tops.tolist(), pieces.take(tops).tolist(), heights.tolist(), strict=True):
            if NECK * height >= radius and piece not in taken:
                centres.append(top)
                taken.add(piece)
        if taken.issuperset(pieces.take(tops).tolist()):
            break
    return max(1, len(centres))
