"""Follow the stage: find how far the film has moved between two views of it."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from leukodiff.cells import Floats, Point
from leukodiff.smear.surroundings import MPP, Pattern, detail

MOST_PX = 256  # along the longer side of the patterns that are registered
LEAST_SHARED_UM2 = 600.0  # about ten red cells
LEAST_SHARED = 0.04  # of a field
SAME_FILM = 0.6  # the correlation over a large overlap,
CHANCE_UM = 7.0  # and over a small one, more by this over the root of its area
SAME_OBJECTIVE = 1.25  # the ratio of two estimates of one scale


class Position(NamedTuple):
    """Where a field lies. The fields of one track were registered with each other, and share its pixels."""

    track: str
    x: float = 0.0
    y: float = 0.0


@dataclass(frozen=True, eq=False)
class Anchor:
    """A field that the next one can be registered with."""

    position: Position
    width: int
    mpp: float
    pattern: Pattern

    def locate(self, pattern: Pattern, width: int, mpp: float) -> Position | None:
        """Return the position of another field on this one's track, or None if they are not seen to overlap."""
        if not 1 / SAME_OBJECTIVE < mpp / self.mpp < SAME_OBJECTIVE:
            return None
        # Under one objective the pixels are of one size, whatever the two estimates say.
        zoom = min(1.0, MOST_PX / max(*self.pattern.shape, *pattern.shape))
        grain = self.width / self.pattern.shape[1] / zoom
        here, there = _resized(self.pattern, zoom), _resized(pattern, width / pattern.shape[1] / grain)
        shift = register(here, there, MPP / zoom)
        if shift is None:
            return None
        return Position(self.position.track, self.position.x + shift.x * grain, self.position.y + shift.y * grain)


class Stage:
    """Where each field lay. A track runs for as long as each field overlaps the one before."""

    def __init__(self) -> None:
        self.positions: dict[str, Position] = {}  # by the checksum of the source
        self.anchor: Anchor | None = None

    def locate(self, checksum: str, pattern: Pattern | None, width: int, mpp: float) -> Position:
        """Place the next field. With no pattern, it is a crop or a part of an image that is a track of its own."""
        if checksum not in self.positions:
            followed = self.anchor.locate(pattern, width, mpp) if self.anchor and pattern is not None else None
            self.positions[checksum] = followed or Position(checksum)
        if pattern is not None:
            self.anchor = Anchor(self.positions[checksum], width, mpp, pattern)
        return self.positions[checksum]


def register(one: Pattern, other: Pattern, mpp: float) -> Point | None:
    """Return where the corner of `other` lies in `one`, by the correlation of their overlap at every shift."""
    size = [cv2.getOptimalDFTSize(a + b) for a, b in zip(one.shape, other.shape, strict=True)]

    def spectra(pattern: Pattern) -> list[Floats]:
        values = detail(pattern, max(1.5, 3 * MPP / mpp))
        layers = np.zeros((3, *size), np.float32)
        layers[:, : len(values), : values.shape[1]] = values, values**2, pattern > 0
        return [np.asarray(cv2.dft(layer, nonzeroRows=len(values)), np.float32) for layer in layers]

    def summed(a: Floats, b: Floats) -> Floats:
        flags = cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT
        return np.asarray(cv2.idft(cv2.mulSpectrums(a, b, 0, conjB=True), flags=flags), np.float32)

    (values, squares, film), (its_values, its_squares, its_film) = spectra(one), spectra(other)
    shared = np.maximum(summed(film, its_film), 1)
    # With one grey level of noise for each pixel, so that bare glass agrees with nothing.
    energies = (np.abs(summed(squares, its_film)) + shared) * (np.abs(summed(film, its_squares)) + shared)
    correlation = summed(values, its_values) / np.sqrt(energies)
    least = max(LEAST_SHARED_UM2 / mpp**2, LEAST_SHARED * min(one.size, other.size))
    excess = np.where(shared >= least, correlation - SAME_FILM - CHANCE_UM / mpp / np.sqrt(shared), -1)
    row, column = (int(index) for index in np.unravel_index(excess.argmax(), excess.shape))
    if excess[row, column] < 0:
        return None
    x, y = _summit(correlation[row], column), _summit(correlation[:, column], row)
    return Point(x - size[1] * (column >= one.shape[1]), y - size[0] * (row >= one.shape[0]))


def _summit(values: Floats, index: int) -> float:
    """Place a peak between pixels, by the parabola through it and its neighbours."""
    before, peak, after = values.take([index - 1, index, index + 1], mode="wrap").tolist()
    return index + float(np.clip((after - before) / max(1e-6, 4 * peak - 2 * before - 2 * after), -0.5, 0.5))


def _resized(pattern: Pattern, zoom: float) -> Pattern:
    size = [max(1, round(length * zoom)) for length in pattern.shape[::-1]]
    whole = cv2.resize((pattern > 0).astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.99
    return np.asarray(cv2.resize(pattern, size, interpolation=cv2.INTER_AREA) * whole, np.uint8)
