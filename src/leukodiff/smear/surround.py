"""Find the lit pieces of a picture: what an eyepiece, a bar, the gaps of a mosaic or a program's window leave of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Box, Mask, RgbArray

DARK_SHARE = 0.34  # of the brightness of glass; stray light turns the black of an eyepiece dark grey
NEUTRAL_SHARE = 0.06  # by which the channels of a black may differ; those of the darkest nucleus differ more
SURROUND_UM = 25.0  # a surround is longer than any nucleus
SMALLEST_UM = 8.0  # a narrower piece cannot show a cell
FLAT_LEVELS = 2  # by which a border's one colour may vary, as JPEG leaves it
STEP_LEVELS = 6  # by which the picture beside it differs
LEAST_FILM_SHARE = 0.45  # real fields have 0.58 and more
FAINTEST_STAIN = 2.0  # the standard deviation of a piece's hue, in grey levels, below which it is grey


@dataclass(frozen=True, eq=False)
class Piece:
    box: Box
    lit: Mask | None = None  # over `box`; None if all of it is

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.box.y, self.box.y + self.box.height), slice(self.box.x, self.box.x + self.box.width)

    @property
    def area(self) -> int:
        return self.box.width * self.box.height if self.lit is None else int(self.lit.sum())


def lit_pieces(pixels: RgbArray, mpp: float, gaps: Mask | None = None) -> list[Piece]:
    """Return every piece that may show film, the largest first. `gaps` are lines already known to part them."""
    whole = Piece(Box(0, 0, pixels.shape[1], len(pixels)))
    pieces = []
    for frame in _frames(pixels, mpp) or [whole]:
        if frame.lit is not None:
            pieces.append(frame)
            continue
        x, y = frame.box[:2]
        inner = _parted_by_darkness(pixels[frame.slices], mpp, None if gaps is None else gaps[frame.slices])
        pieces += [Piece(piece.box._replace(x=piece.box.x + x, y=piece.box.y + y), piece.lit) for piece in inner]
    if len(pieces) > 1:  # beside film, any other piece is a caption, a menu or a row of icons
        pieces = [piece for piece in pieces if _film_share(pixels, piece) > LEAST_FILM_SHARE] or pieces
    return sorted(pieces, key=lambda piece: -piece.area) or [whole]


def _frames(pixels: RgbArray, mpp: float) -> list[Piece]:
    """Return the stained parts between straight borders of any one colour; nothing if there is no such border.

    Bare glass can be as flat as a border, but the cells on it do not end in a straight line.
    """
    run = round(SURROUND_UM / mpp) | 1
    if run < 9 or min(pixels.shape[:2]) < 9:
        return []
    borders = _level_borders(pixels, run) | _level_borders(np.asarray(cv2.transpose(pixels), np.uint8), run).T
    if not borders.any():
        return []
    # The pixels next to a border are blended with it.
    parts = _components(cv2.dilate(borders.view(np.uint8), np.ones((3, 3))) == 0, SMALLEST_UM / mpp)
    frames = []
    for part in (part for part in parts if _is_stained(pixels[part.slices], part.lit)):
        box = _squared(part, SURROUND_UM / mpp) if part.area > 0.9 * part.box.width * part.box.height else None
        frames.append(Piece(box) if box else part)
    return frames if any(frame.lit is None for frame in frames) else []


def _level_borders(pixels: RgbArray, run: int) -> Mask:
    """Return the rows of one colour, `run` pixels long or more, along which the colour steps to another."""
    line = np.ones((1, run), np.uint8)
    level = cv2.morphologyEx(np.ascontiguousarray(pixels[..., 1]), cv2.MORPH_GRADIENT, line) <= FLAT_LEVELS
    if not level.any():
        return np.asarray(level)
    step = cv2.inRange(cv2.absdiff(pixels[2:], pixels[:-2]), np.full(3, 0), np.full(3, STEP_LEVELS)) == 0
    along = np.pad(cv2.blur(step.view(np.uint8) * 255, (run, 1)) > 0.9 * 255, ((2, 2), (0, 0)))
    seeds = level & (along[2:] | along[:-2])
    if not seeds.any():
        return np.asarray(seeds)
    # A border goes on as far as its colour does, though the film beside it may have that colour too.
    flat = np.pad(cv2.dilate(level.view(np.uint8), line) > 0, ((0, 0), (0, 1)))
    runs = np.cumsum(~flat).reshape(flat.shape)[:, :-1]
    return np.asarray(flat[:, :-1] & (np.bincount(runs[seeds], minlength=runs.max() + 1) > run // 2)[runs])


def _ragged_px(length: int) -> int:
    """By how much a straight side may fray."""
    return 4 + length // 50


def _squared(piece: Piece, least_px: float) -> Box | None:
    """Return the rectangle that the piece fills to its sides, if it is one."""
    assert piece.lit is not None
    spans = []
    for axis in (0, 1):
        filled = piece.lit.mean(axis=axis)
        full = np.flatnonzero(filled > 0.6)
        ragged = len(filled) - (full[-1] + 1 - full[0]) if len(full) else len(filled)
        if len(filled) < least_px or ragged > _ragged_px(len(filled)):
            return None
        spans.append((int(full[0]), int(full[-1] + 1 - full[0])))
    (left, width), (top, height) = spans
    return Box(piece.box.x + left, piece.box.y + top, width, height)


def _parted_by_darkness(pixels: RgbArray, mpp: float, gaps: Mask | None) -> list[Piece]:
    """Return what the long, nearly black parts leave, less the blurred and coloured rim of an eyepiece."""
    whole = [Piece(Box(0, 0, pixels.shape[1], len(pixels)))]
    red, green, blue = cv2.split(pixels)
    value = np.maximum(np.maximum(red, green), blue)
    usual, brightest = np.percentile(value[::3, ::3], [97, 99.8])
    glass = usual if usual > 0.2 * brightest else brightest  # a small field in a wide surround
    dark = value < DARK_SHARE * glass
    if not dark.any() and gaps is None:
        return whole
    black = dark & (value - np.minimum(np.minimum(red, green), blue) < NEUTRAL_SHARE * glass)
    surround = _surround(dark, black, mpp) | (False if gaps is None else gaps)
    if not surround.any():
        return whole
    pieces = []
    for piece in _components((~surround).view(np.uint8), SMALLEST_UM / mpp):
        assert piece.lit is not None
        if box := _squared(piece, SURROUND_UM / mpp):
            lit = ~(surround & black)[Piece(box).slices]
            rim = 0 if lit.mean() > 0.98 else 1
        else:  # Cells that touch the rim are film, however dark, and a field is convex.
            box, hull = piece.box, np.zeros(piece.lit.shape, np.uint8)
            outlines, _ = cv2.findContours(piece.lit.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(outlines)), (1,))
            lit, rim = (hull > 0) & ~(surround & black)[piece.slices], 1
        lit = _without_rim(lit, box, dark.shape, rim * round(1.2 / mpp + min(lit.shape) / 150))
        pieces += [Piece(box, None if lit.all() else lit)] if lit.any() else []
    return pieces or whole


def _surround(dark: Mask, black: Mask, mpp: float) -> Mask:
    """Choose the long dark parts that reach a corner, and the black ones that reach a side or span the picture."""
    count, numbered, measures, _ = cv2.connectedComponentsWithStats(dark.view(np.uint8), connectivity=4)
    parts = np.asarray(numbered, np.int32)
    lengths = measures[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
    corners = parts[[0, 0, -1, -1], [0, -1, 0, -1]]
    in_corner = np.isin(np.arange(count), corners)
    at_side = np.isin(np.arange(count), np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]]))
    spanning = lengths > max(4 * SURROUND_UM / mpp, min(dark.shape) / 3)
    is_black = np.bincount(parts[black], minlength=count) > 0.8 * measures[:, cv2.CC_STAT_AREA]
    long = lengths >= min(SURROUND_UM / mpp, *dark.shape)
    # Four dark corners are a round field, however little of its rim shows.
    chosen = (in_corner & (long | corners.all())) | (is_black & long & (at_side | spanning))
    chosen[0] = False  # what is not dark
    return np.asarray(chosen[parts])


def _without_rim(lit: Mask, box: Box, shape: tuple[int, ...], rim: int) -> Mask:
    """Shrink a piece from the darkness around it, but not from the sides of the picture."""
    if not rim:
        return lit
    inside = box.y > 0, box.y + box.height < shape[0], box.x > 0, box.x + box.width < shape[1]
    top, bottom, left, right = map(int, inside)
    padded = np.pad(lit, ((top, bottom), (left, right))).view(np.uint8)
    shrunk = cv2.erode(padded, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * rim + 1, 2 * rim + 1)))
    return np.asarray(shrunk[top : top + box.height, left : left + box.width] > 0)


def _components(mask: NDArray[np.generic], least_px: float) -> list[Piece]:
    _, numbered, measures, _ = cv2.connectedComponentsWithStats(np.asarray(mask, np.uint8), connectivity=4)
    wide = np.flatnonzero(measures[1:, 2:4].min(axis=1) >= least_px) + 1
    pieces = {number: Piece(Box(*measures[number, :4].tolist())) for number in wide}
    return [Piece(piece.box, numbered[piece.slices] == number) for number, piece in pieces.items()]


def _film_share(pixels: RgbArray, piece: Piece) -> float:
    """Return how much of what is darker than a piece's glass looks like cells.

    Both dyes of a blood film absorb green most, and no cell is of one flat colour.
    """
    part = pixels[piece.slices]
    grain = cv2.morphologyEx(np.ascontiguousarray(part[..., 1]), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    samples = np.dstack([part, grain])
    samples = (samples.reshape(-1, 4) if piece.lit is None else samples[piece.lit])[:: piece.area // 20_000 + 1]
    colours = samples[:, :3] + np.float32(8)
    density = np.log(colours[colours[:, 1] >= np.percentile(colours[:, 1], 95)].mean(axis=0) / colours)
    green, most, least = density[:, 1], density.max(axis=1), density.min(axis=1)
    like_cells = (green > 0.7 * most) & (green - least > 0.08 * most) & (samples[:, 3] > FLAT_LEVELS)
    return float(like_cells[most > 0.12].mean()) if most.max() > 0.12 else 0.0


def _is_stained(pixels: RgbArray, lit: Mask | None) -> bool:
    spread = [
        cv2.meanStdDev(cv2.subtract(pixels[..., channel], pixels[..., 1], dtype=cv2.CV_16S), mask=mask)[1][0, 0]
        for channel in (0, 2)
        for mask in [None if lit is None else lit.view(np.uint8)]
    ]
    return bool(max(spread) > FAINTEST_STAIN)
