"""Thin dark lines: an eyepiece's crosshair or grid, which lies over the film, or the gaps between a mosaic's fields."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Mask, RgbArray

WIDEST_UM = 4.0
SHORTEST_UM = 40.0  # no chain of nuclei is so long and straight
CONTRAST = 0.3  # the least share of the light that a line takes, in the channel where it takes least
CONTINUITY = 0.5  # how alike its two sides must be, against two places as far apart elsewhere, to be one field


@dataclass(frozen=True, eq=False)
class Lines:
    mask: Mask  # over the picture, and a little wider than they are
    width_px: float
    over_film: bool  # whether the film goes on beneath them


def find_lines(pixels: RgbArray, mpp: float) -> Lines | None:
    shortest = SHORTEST_UM / mpp
    if max(pixels.shape[:2]) < 1.2 * shortest or min(pixels.shape[:2]) < 16:
        return None
    red, green, blue = cv2.split(pixels)
    value = np.maximum(np.maximum(red, green), blue)
    around = without_thin_lines(value, WIDEST_UM / mpp)
    thin = (value < cv2.convertScaleAbs(around, alpha=1 - CONTRAST)) & (around > value.max() // 4)
    if np.count_nonzero(thin) < shortest:
        return None
    # Along a side of the picture, the last sliver of an eyepiece's surround looks like a line.
    margin = min(math.ceil(WIDEST_UM / mpp), min(thin.shape) // 4)
    inner = np.pad(thin[margin:-margin, margin:-margin], margin).view(np.uint8)
    found = cv2.HoughLinesP(inner, 1, np.pi / 360, round(0.8 * shortest), minLineLength=shortest, maxLineGap=1)
    if found is None or not len(found):
        return None
    segments = np.asarray(found, np.int32).reshape(-1, 2, 2)
    along, near = (np.zeros(thin.shape, np.uint8) for _ in range(2))
    cv2.polylines(along, list(segments), False, (1,))
    width = 2 * float(np.median(cv2.distanceTransform(thin.view(np.uint8), cv2.DIST_L2, 3)[along > 0]))
    # Each segment is drawn on to the picture's sides, since a dark cell or the surround may interrupt a line.
    for start, end in segments:
        reach = (end - start) * (sum(thin.shape) / math.dist(start, end))
        cv2.line(near, np.round(start - reach).astype(int), np.round(end + reach).astype(int), (1,), round(width) + 2)
    mask = cv2.dilate(cv2.dilate(along, np.ones((3, 3))) | (near & thin), np.ones((3, 3))) > 0
    return Lines(mask, width + 1, _continuity(np.asarray(green), segments, width / 2 + 1.5) > CONTINUITY)


def without_thin_lines(pixels: NDArray[np.generic], width_px: float) -> NDArray[np.uint8]:
    """Fill whatever is dark and no wider than `width_px` from its two sides."""
    square = np.ones((2 * math.ceil(width_px / 2) + 1,) * 2, np.uint8)
    return np.asarray(cv2.morphologyEx(np.asarray(pixels, np.uint8), cv2.MORPH_CLOSE, square), np.uint8)


def _continuity(green: NDArray[np.uint8], segments: NDArray[np.int32], reach: float) -> float:
    """Return the correlation across the lines, as a share of that across as much film beside them."""
    profiles = []
    for start, end in segments.astype(float):
        length = math.dist(start, end)
        normal = (end - start)[::-1] * (1, -1) / length
        places = np.linspace(start, end, round(length)) + np.reshape([-3, -1, 1, 3], (4, 1, 1)) * reach * normal
        x, y = np.moveaxis(np.clip(places.round(), 0, np.array(green.shape[::-1]) - 1).astype(int), 2, 0)
        values = green[y, x].astype(np.float32)
        # Only the red cells tell: fields of one microscope are all lit alike.
        profiles.append(values - cv2.blur(values, (round(12 * reach) | 1, 1)))
    outer, before, after, beyond = np.concatenate(profiles, axis=1)
    return float(2 * before @ after / max(1.0, outer @ before + after @ beyond))
