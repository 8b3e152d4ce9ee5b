"""Thin dark lines: an eyepiece's crosshair or grid, which lies over the film, or the gaps between a mosaic's fields."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Floats, Mask, RgbArray

WIDEST_UM = 4.0
SHORTEST_UM = 40.0  # no chain of nuclei is so long and straight; half as much must do in a small field
CONTRAST = 0.3  # the least share of the light that a line takes, in the channel where it takes least
CONTINUITY = 0.4  # how alike its two sides must be, against two places as far apart elsewhere, to be one field
FAINTEST_LIKENESS = 0.25  # a correlation below this tells nothing, so a wide line is taken for a gap


@dataclass(frozen=True, eq=False)
class Lines:
    mask: Mask  # over the picture, and a little wider than they are
    width_px: float
    over_film: bool  # whether the film goes on beneath them

    def painted_out(self, pixels: RgbArray, under: NDArray[np.generic] | None = None, zoom: float = 0) -> RgbArray:
        """Return the whole picture without them; or a part, given `mask` over it and its `zoom` against `mask`."""
        under = cv2.resize(self.mask.view(np.uint8), pixels.shape[1::-1]) if under is None else under
        if not under.any():
            return pixels
        filled = _without_thin_lines(pixels, self.width_px * (zoom or len(pixels) / len(self.mask)))
        darkened = pixels.max(axis=2) < (1 - CONTRAST / 2) * filled.max(axis=2)  # so that detail beside a line stays
        return np.where((darkened & under.astype(bool))[..., None], filled, pixels)


def find_lines(pixels: RgbArray, mpp: float) -> Lines | None:
    if max(pixels.shape[:2]) * mpp < 1.2 * SHORTEST_UM or min(pixels.shape[:2]) < 16:
        return None
    shortest = float(np.clip(0.6 * min(pixels.shape[:2]), SHORTEST_UM / 2 / mpp, SHORTEST_UM / mpp))
    red, green, blue = cv2.split(pixels)
    value = np.maximum(np.maximum(red, green), blue)
    around = _without_thin_lines(value, WIDEST_UM / mpp)
    thin = (value < cv2.convertScaleAbs(around, alpha=1 - CONTRAST)) & (around > value.max() // 4)
    if np.count_nonzero(thin) < shortest:
        return None
    # Along a side of the picture, the last sliver of an eyepiece's surround looks like a line.
    margin = min(math.ceil(WIDEST_UM / mpp), min(thin.shape) // 4)
    inner = np.pad(thin[margin:-margin, margin:-margin], margin).view(np.uint8)
    found = cv2.HoughLinesP(inner, 1, np.pi / 360, round(0.8 * shortest), minLineLength=shortest, maxLineGap=margin)
    # Gaps are allowed only because the search takes each line's pixels away, also where another crosses it.
    segments = np.empty((0, 2, 2), np.int32) if found is None else np.asarray(found, np.int32).reshape(-1, 2, 2)
    segments = segments[
        [thin[tuple(np.linspace(start, end, 50).round().astype(int).T[::-1])].mean() > 0.9 for start, end in segments]
    ]
    if not len(segments):
        return None
    sections = [_section(np.asarray(green), segment, math.ceil(WIDEST_UM / mpp)) for segment in segments]
    width = float(np.percentile([width for width, _ in sections], 90))
    along, near = (np.zeros(thin.shape, np.uint8) for _ in range(2))
    cv2.polylines(along, list(segments), False, (1,))
    # Each segment is drawn on to the picture's sides, since a dark cell or the surround may interrupt a line.
    for start, end in segments:
        reach = (end - start) * (sum(thin.shape) / math.dist(start, end))
        cv2.line(near, np.round(start - reach).astype(int), np.round(end + reach).astype(int), (1,), round(width) + 2)
    mask = cv2.dilate(along | (near & thin), np.ones((3, 3))) > 0
    outer, before, after, beyond = np.concatenate([rows for _, rows in sections], axis=1)
    beside = max(FAINTEST_LIKENESS * len(before), (outer @ before + after @ beyond) / 2)
    rows, columns = (np.array([[0.04, 0.04, 0.96, 0.96], [0.04, 0.96, 0.04, 0.96]]).T * thin.shape).astype(int).T
    in_eyepiece = np.count_nonzero(around[rows, columns] < value.max() // 2) >= 3  # glare may light one corner
    return Lines(mask, width + 1, bool(in_eyepiece or before @ after > CONTINUITY * beside))


def _without_thin_lines(pixels: NDArray[np.generic], width_px: float) -> NDArray[np.uint8]:
    """Fill whatever is dark and no wider than `width_px` from its two sides."""
    square = np.ones((2 * math.ceil(width_px / 2) + 1,) * 2, np.uint8)
    return np.asarray(cv2.morphologyEx(np.asarray(pixels, np.uint8), cv2.MORPH_CLOSE, square), np.uint8)


def _section(green: NDArray[np.uint8], segment: NDArray[np.int32], widest: int) -> tuple[int, Floats]:
    """Return a line's width, and the film along four evenly spaced lines, of which the middle two flank it."""
    start, end = segment.astype(float)
    length, reach = math.dist(start, end), 2 * widest + 10
    normal = (end - start)[::-1] * (1, -1) / length
    places = np.linspace(start, end, round(length)) + np.arange(-reach, reach + 1).reshape(-1, 1, 1) * normal
    x, y = np.moveaxis(np.clip(places.round(), 0, np.array(green.shape[::-1]) - 1).astype(int), 2, 0)
    values = green[y, x].astype(np.float32)
    lit = values > (np.median(values) + np.median(values[reach])) / 2
    # One pixel further out, because the first that is lit is blended with the line.
    before, after = (lit[reach::step].argmax(axis=0) + 1 for step in (-1, 1))
    apart = before + after
    columns = np.flatnonzero(~lit[reach] & (apart <= widest + 5) & lit[0] & lit[-1])  # not where lines cross or end
    if len(columns) < 2:
        return widest, np.zeros((4, 1), np.float32)
    offsets = np.array([-before - apart, -before, after, after + apart])[:, columns]
    rows = values[reach + offsets, columns]
    # Only the pattern of cells and glass tells: all fields are lit alike, and one nucleus must not outweigh it.
    return int(np.median(apart[columns])) - 2, np.sign(rows - cv2.blur(rows, (8 * widest + 1, 1)), dtype=np.float32)
