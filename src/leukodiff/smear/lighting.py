"""Even out the lighting and the colour cast, and hide what is not film.

Stain only ever absorbs light, so the brightest parts of a film are bare glass, and show the lamp as it is.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Box, Floats, Mask, Point, RgbArray
from leukodiff.smear.reticle import Lines, find_lines
from leukodiff.smear.surround import lit_pieces

GLASS = 235  # the value of bare glass after correction; below 255 so that noise around it is not clipped

WORKING_MPP = 0.6  # fine enough to show the gaps in a dense film, coarse enough to hide noise
WORKING_PX = 512  # at most, along the longer side
BLOCK_UM = 16.0  # most squares of this side hold some glass
MOST_BLOCKS = 16  # along the longer side
BRIGHT_PERCENTILE = 97  # not 100, so that a white pointer or scale bar is not taken for glass
DARKEST_GLASS = 16.0  # bounds the gain on a black picture
NOMINAL_FIELD_UM = 100.0  # the width taken for a field whose scale is not yet known
PIECES_MPP, PIECES_PX = 0.4, 1536  # at which lit pieces and lines are sought, and the most along the longer side


@dataclass(frozen=True, eq=False)
class Lighting:
    """How one picture or slide was lit. The maps cover all of it, each at its own resolution."""

    width: int
    height: int
    glass: Floats  # (rows, columns, 3): the colour that bare glass has at each place
    surround: Mask | None = None  # True where there is no film
    reticle: Lines | None = None

    @classmethod
    def flat(cls, glass: Floats | tuple[float, float, float], width: int, height: int) -> "Lighting":
        """The same colour of glass everywhere, as a scanner gives."""
        return cls(width, height, np.asarray(glass, np.float32).reshape(1, 1, 3))

    def apply(self, pixels: RgbArray, box: Box | None = None) -> RgbArray:
        """Return `pixels`, which show `box` (by default everything) at any resolution, as if evenly lit."""
        box = box or Box(0, 0, self.width, self.height)
        rows, columns = pixels.shape[:2]
        if self.reticle:
            under = self._sample(self.reticle.mask.view(np.uint8), box, columns, rows)
            zoom = self.width / self.reticle.mask.shape[1] * columns / box.width
            pixels = self.reticle.painted_out(pixels, under, zoom)
        gain = self._gain
        if gain.size == 3:
            even = cv2.transform(pixels, np.diag(gain.ravel()))
        else:
            even = cv2.multiply(pixels, self._sample(gain, box, columns, rows), dtype=cv2.CV_8U)
        if self.surround is not None:
            hidden = self._sample(self.surround.view(np.uint8), box, columns, rows)
            cv2.copyTo(np.full_like(even, GLASS), hidden, even)
        if min(box.x, box.y, self.width - box.x - box.width, self.height - box.y - box.height) < 0:
            xs = box.x + (np.arange(columns) + 0.5) * box.width / columns
            ys = box.y + (np.arange(rows) + 0.5) * box.height / rows
            even[:, (xs < 0) | (xs > self.width)] = GLASS
            even[(ys < 0) | (ys > self.height)] = GLASS
        return np.asarray(even, np.uint8)

    def shows_film(self, points: Floats | list[Point]) -> Mask:
        """Say for each (x, y) whether it lies inside the picture and outside its surround."""
        x, y = np.asarray(points, np.float64).reshape(-1, 2).T
        inside: Mask = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        if self.surround is not None:
            rows, columns = self.surround.shape
            places = (y[inside] * rows / self.height).astype(int), (x[inside] * columns / self.width).astype(int)
            inside[inside.copy()] = ~self.surround[places]
        return inside

    @cached_property
    def _gain(self) -> Floats:
        return np.asarray(GLASS / np.maximum(self.glass, DARKEST_GLASS), np.float32)

    def _sample(self, whole: NDArray[Any], box: Box, columns: int, rows: int) -> NDArray[Any]:
        across, down = whole.shape[1] / self.width, whole.shape[0] / self.height
        step_x, step_y = across * box.width / columns, down * box.height / rows
        # OpenCV puts whole numbers at the centres of pixels, and we put them at the corners.
        to_map = np.array(
            [[step_x, 0, box.x * across + (step_x - 1) / 2], [0, step_y, box.y * down + (step_y - 1) / 2]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        sampled = cv2.warpAffine(whole, to_map, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(sampled, whole.dtype)


def even_lighting(pixels: RgbArray, mpp: float) -> RgbArray:
    """Return a whole picture with bare glass, and whatever is not film, at GLASS."""
    return estimate_lighting(pixels, mpp).apply(pixels)


def estimate_lighting(pixels: RgbArray, mpp: float, size: tuple[int, int] | None = None) -> Lighting:
    """Measure a whole picture whose `pixels` are `mpp` wide. If they were reduced, give its full (width, height).

    Each lit piece is measured by itself, since the fields of a mosaic were not all exposed alike.
    """
    width, height = size or (pixels.shape[1], len(pixels))
    view, zoom = _reduced(pixels, min(mpp / PIECES_MPP, PIECES_PX / max(pixels.shape[:2])))
    lines, mpp = find_lines(view, mpp / zoom), mpp / zoom
    reticle, gaps = (lines, None) if lines and lines.over_film else (None, lines.mask if lines else None)
    if reticle:
        view = reticle.painted_out(view)
    pieces = lit_pieces(view, mpp, gaps)
    if pieces[0].area == view[..., 0].size:
        return Lighting(width, height, _glass_map(view, mpp, None), None, reticle)
    maps = [_glass_map(view[piece.slices], mpp, piece.lit) for piece in pieces]
    glass, surround = np.full(view.shape, maps[0].mean(axis=(0, 1))), np.ones(view.shape[:2], bool)
    for piece, own in zip(pieces, maps, strict=True):
        lit = True if piece.lit is None else piece.lit
        surround[piece.slices] &= np.logical_not(lit)
        if piece is pieces[0] or min(piece.box[2:]) * mpp > 2 * BLOCK_UM:  # a sliver may show no glass
            np.copyto(glass[piece.slices], cv2.resize(own, piece.box[2:]), where=np.expand_dims(lit, -1))
    return Lighting(width, height, glass, surround, reticle)


def film_box(pixels: RgbArray) -> Box:
    """Return the bounds of the main piece of film in a whole picture, which in a screenshot may be a small part.

    It needs no scale, so that the scale can be measured inside it.
    """
    view, _ = _reduced(pixels, WORKING_PX / max(pixels.shape[:2]))
    pieces = lit_pieces(view, WORKING_MPP)  # a guess, which only sets how long a border must be
    # Stain changes hue from place to place. Glass and a program's panels, however large, hardly do.
    hue = cv2.subtract(view[..., 0], view[..., 1], dtype=cv2.CV_16S)
    stained = cv2.morphologyEx(hue, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 4
    amounts = [np.count_nonzero(stained[piece.slices] & (piece.lit is None or piece.lit)) for piece in pieces]
    order = sorted(range(len(pieces)), key=lambda index: -amounts[index])
    boxes = np.array([pieces[index].box for index in order if amounts[index] >= max(amounts) / 2])
    start, end = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    if np.prod(end - start) > 1.5 * sum(boxes[:, 2] * boxes[:, 3]):  # far apart, so take the first alone
        start, end = boxes[0, :2], boxes[0, :2] + boxes[0, 2:]
    left, top, right, bottom = np.round(np.array([start, end]) / view.shape[1::-1] * pixels.shape[1::-1]).ravel()
    return Box(int(left), int(top), int(right - left), int(bottom - top))


def without_reticle(pixels: RgbArray) -> RgbArray:
    """Paint out thin dark lines before the scale is known, since they would mislead its estimator."""
    view, _ = _reduced(pixels, WORKING_PX / max(pixels.shape[:2]))
    lines = find_lines(view, NOMINAL_FIELD_UM / max(view.shape[:2]))
    return lines.painted_out(pixels) if lines else pixels


def _reduced(pixels: RgbArray, zoom: float) -> tuple[RgbArray, float]:
    if zoom >= 1:
        return pixels, 1.0
    size = max(1, round(pixels.shape[1] * zoom)), max(1, round(len(pixels) * zoom))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8), zoom


def _glass_map(pixels: RgbArray, mpp: float, lit: Mask | None) -> Floats:
    """Return the colour of bare glass all over one piece, at a low resolution."""
    reduced, zoom = _reduced(pixels, min(mpp / WORKING_MPP, WORKING_PX / max(pixels.shape[:2])))
    small, size = reduced.astype(np.float32), reduced.shape[1::-1]
    if lit is not None:
        lit = cv2.resize(lit.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.5
        small[~lit] = 0
    shading = _fit_shading(small, mpp / zoom)
    if shading.size > 3:
        small /= cv2.resize(shading, size)
    return shading * _glass_colour(small[lit] if lit is not None and lit.any() else small.reshape(-1, 3))


def _brightness(colours: Floats) -> Floats:
    return colours @ np.array([0.25, 0.5, 0.25], np.float32)  # both stains absorb green most


def _bright_level(values: Floats) -> float:
    rank = values.size * BRIGHT_PERCENTILE // 100
    return float(np.partition(values.ravel(), rank)[rank])


def _glass_colour(colours: Floats) -> Floats:
    """Average what is nearly as bright as the brightest: all the glass if there is much, the best of it if little."""
    brightness = _brightness(colours)
    glass = brightness >= 0.96 * _bright_level(brightness)
    return np.asarray(glass.astype(np.float32) @ colours / glass.sum(), np.float32)


def _fit_shading(small: Floats, mpp: float) -> Floats:
    """Return a smooth map of the lamp's relative colour; a single 1 for a picture too small to tell it from cells."""
    rows, columns = small.shape[:2]
    block = max(round(BLOCK_UM / mpp), -(-max(rows, columns) // MOST_BLOCKS), 2)
    down, across = rows // block, columns // block
    if min(down, across) < 3:
        return np.ones((1, 1, 3), np.float32)
    blocks = cv2.resize(small, (across * block, down * block), interpolation=cv2.INTER_NEAREST_EXACT)
    blocks = blocks.reshape(down, block, across, block, 3).swapaxes(1, 2).reshape(down * across, -1, 3)
    brightness = _brightness(np.asarray(blocks, np.float32))
    top = max(1, block * block // 16)
    brightest = np.argpartition(brightness, -top, axis=1)[:, -top:]
    log_glass = np.log(np.take_along_axis(blocks, brightest[..., None], axis=1).mean(axis=1) + 1)
    on_film = (brightness > 0).mean(axis=1) > 0.3
    # A curve is only as free as the number of blocks allows, or it would follow the cells.
    degree = 4 if on_film.sum() >= 80 else 2 if on_film.sum() >= 20 else 1
    if on_film.sum() < 9:
        return np.ones((1, 1, 3), np.float32)
    row, column = np.divmod(np.arange(down * across), across)
    x = (column + ((brightest % block).mean(axis=1) + 0.5) / block) / across
    y = (row + ((brightest // block).mean(axis=1) + 0.5) / block) / down
    terms, log_glass, weights = _polynomial_terms(x, y, degree)[on_film], log_glass[on_film], np.ones(on_film.sum())
    for _ in range(4):
        fit = np.linalg.lstsq(terms * weights[:, None], log_glass * weights[:, None])[0]
        excess = (log_glass - terms @ fit).mean(axis=1)
        # A block under the curve is probably covered by cells; one far above it holds a label or a pointer.
        weights = 1 / (1 + (excess / np.where(excess < 0, 0.04, 0.15)) ** 2)
    fitted = terms @ fit
    y, x = (np.indices((32, 32)).reshape(2, -1) + 0.5) / 32
    surface = np.clip(_polynomial_terms(x, y, degree) @ fit, fitted.min(axis=0) - 0.2, fitted.max(axis=0) + 0.03)
    return np.asarray(np.exp(surface - fitted.max(axis=0)), np.float32).reshape(32, 32, 3)


def _polynomial_terms(x: NDArray[Any], y: NDArray[Any], degree: int) -> NDArray[np.float64]:
    """Return every x^i y^j up to `degree`, for places given as fractions of the picture."""
    return np.column_stack([(x - 0.5) ** i * (y - 0.5) ** j for i in range(degree + 1) for j in range(degree + 1 - i)])
