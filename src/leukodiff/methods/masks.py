"""Small operations on masks, which the two classical methods share."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Floats, Mask, Outline, Polygon, RgbArray

Grey = NDArray[np.uint8]


@cache
def disc(radius: int) -> Grey:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1)), np.uint8)


def luminance(pixels: RgbArray) -> Grey:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def area_of(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def around(mask: Mask, margin: int) -> tuple[slice, slice]:
    """Return the rows and columns that hold all of `mask`, and a margin."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(max(y - margin, 0), y + height + margin), slice(max(x - margin, 0), x + width + margin)


def _morph(mask: Mask, operation: int, radius: int, times: int = 1) -> Mask:
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), operation, disc(radius), iterations=times)).view(np.bool_)


def eroded(mask: Mask, radius: int, times: int = 1) -> Mask:
    return _morph(mask, cv2.MORPH_ERODE, radius, times)


def dilated(mask: Mask, radius: int) -> Mask:
    return _morph(mask, cv2.MORPH_DILATE, radius)


def opened(mask: Mask, radius: int) -> Mask:
    return _morph(mask, cv2.MORPH_OPEN, radius)


def closed(mask: Mask, radius: int) -> Mask:
    return _morph(mask, cv2.MORPH_CLOSE, radius)


def contours(mask: Mask) -> list[NDArray[np.int32]]:
    """Return the boundary pixels (x, y) of each separate part, in order round it."""
    found, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [np.asarray(contour, np.int32).reshape(-1, 2) for contour in found]


def filled(boundaries: list[NDArray[np.int32]], shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], np.uint8)
    cv2.drawContours(mask, boundaries, -1, 1, cv2.FILLED)
    return mask.view(np.bool_)


def fill_holes(mask: Mask) -> Mask:
    return filled(contours(mask), mask.shape)


def convex_hull(mask: Mask) -> Mask:
    """Return the smallest convex area that holds every part of `mask`."""
    return hull_of(contours(mask), mask.shape)


def hull_of(boundaries: list[NDArray[np.int32]], shape: tuple[int, ...]) -> Mask:
    return filled([np.asarray(cv2.convexHull(np.concatenate(boundaries)), np.int32)] if boundaries else [], shape)


def without_small_parts(mask: Mask, least_px: float) -> Mask:
    _, parts = cv2.connectedComponents(mask.view(np.uint8))
    large = np.bincount(parts.ravel()) >= least_px
    large[0] = False
    return np.asarray(large.take(np.asarray(parts, np.int32)), np.bool_)


def main_part(mask: Mask, seed: Mask) -> Mask:
    """Return the part of `mask` that holds most of `seed`."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    if count == 2 and (seed & mask).any():  # as nearly always
        return mask
    shared = np.bincount(parts[seed & mask], minlength=1)
    return np.asarray((parts == shared.argmax()) & mask)


def distance_from(mask: Mask) -> Floats:
    """Return each pixel's distance from the nearest one of `mask`."""
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3), np.float32)


def outline_of(cell: Mask, nucleus: Mask) -> Outline | None:
    """Trace a cell and the lobes of its nucleus. None if there is nothing to trace."""
    bodies = _polygons(cell)
    return Outline(max(bodies, key=cv2.contourArea), tuple(_polygons(nucleus))) if bodies else None


def _polygons(mask: Mask) -> list[Polygon]:
    # Traced at twice the size, so that the line follows the pixels' outer edges and never doubles back on itself.
    rows, columns = around(mask, 1)
    doubled, corner = mask[rows, columns].repeat(2, axis=0).repeat(2, axis=1), (2 * columns.start, 2 * rows.start)
    corners = [cv2.approxPolyDP(contour, 1.0, closed=True).reshape(-1, 2) + corner for contour in contours(doubled)]
    return [((polygon + 0.5) / 2).astype(np.float32) for polygon in corners if len(polygon) >= 3]
