"""Choose the frames of a moving microscope that are worth counting. Nothing here needs the scale.

Distances are shares of the frame's longer side. Softness runs from 0 to 1, and compares only views of like film.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from leukodiff.cells import Floats, Point, RgbArray
from leukodiff.images.colour import resize
from leukodiff.smear.dust import FlatField

FOCUS_PX = 640
FOLLOWED = 0.5  # the correlation at which two frames show the same film
RESTING = 0.15  # a second; a hand on the stage never quite lets it rest
LEAST_STEP = 0.012  # between two frames, below which no movement can be told
MOVED = 0.02
FAR = 0.06  # the film is new enough to learn dust from, and to follow the stage by
NEXT_FIELD = 0.45  # of the frame's width or height, while the stage moves on sharply
SHARPER = 0.93  # the ratio of softness by which a frame must beat another
AS_SHARP = 0.85  # and the ratio that different film alone can give
STREAK = 1.15  # motion blur: the softness in one direction over that across it

_RADII = 0.6, 1.6
_DIRECTIONS = (
    (np.s_[1:, :], np.s_[:-1, :]),
    (np.s_[:, 1:], np.s_[:, :-1]),
    (np.s_[1:, 1:], np.s_[:-1, :-1]),
    (np.s_[1:, :-1], np.s_[:-1, 1:]),
)


@dataclass(frozen=True, eq=False)
class Frame:
    number: int
    seconds: float
    pixels: RgbArray
    leg: int  # rises each time that the stage is lost
    position: Point  # of the stage, within that leg
    softness: float
    streak: float
    resting: bool

    def distance_to(self, other: "Frame | None") -> float:
        return math.dist(self.position, other.position) if other and other.leg == self.leg else math.inf

    def new_share(self, other: "Frame | None") -> float:
        """Return the share of this frame that `other` does not show."""
        if other is None or other.leg != self.leg:
            return 1.0
        sides = np.array(self.pixels.shape[1::-1]) / max(self.pixels.shape)
        return 1 - float(np.clip(1 - np.abs(np.subtract(self.position, other.position)) / sides, 0, 1).prod())

    def is_sharper_than(self, other: "Frame", ratio: float = SHARPER) -> bool:
        return self.softness < ratio * other.softness


class FrameSelector:
    """Offers the sharpest frame of each rest and, while the stage moves without blur, enough to cover the film."""

    def __init__(self) -> None:
        self.flat_field = FlatField()
        self.latest: Frame | None = None
        self.used: Frame | None = None  # the last frame that was counted; the caller sets it
        self._best: Frame | None = None  # not yet offered
        self._reference: tuple[Floats, int, Point] = np.empty((0, 0), np.float32), 0, Point(0, 0)

    def offer(self, pixels: RgbArray, number: int, seconds: float) -> Frame | None:
        """Take the next frame. Return it or a recent one, if that should be counted."""
        before, best = self.latest, self._best
        frame = self.latest = self._measured(pixels, number, seconds)
        if frame.resting and before:
            stays = best and frame.distance_to(best) < MOVED and best.softness < frame.softness
            self._best = best if stays else frame
            return None if frame.is_sharper_than(before) else self.rest()  # else it is still being focused
        leeway = SHARPER if frame.new_share(self.used) < NEXT_FIELD else AS_SHARP
        if frame.streak > STREAK or (self.used and self.used.is_sharper_than(frame, leeway)):
            return self.rest()
        has_turned = best and frame.distance_to(self.used) < best.distance_to(self.used) - MOVED
        if best and (has_turned or best.leg != frame.leg):
            offered, self._best = self.rest(), frame
            return offered
        # The frame before is offered, because this one may be the slowing just before a rest.
        offered = self.rest() if best and best.new_share(self.used) > NEXT_FIELD else None
        self._best = frame
        return offered

    def rest(self) -> Frame | None:
        """Return the frame that was held back, if it shows anything new or better."""
        best, self._best = self._best, None
        if best and self.used and best.distance_to(self.used) < MOVED and not best.is_sharper_than(self.used):
            return None
        return best

    def _measured(self, pixels: RgbArray, number: int, seconds: float) -> Frame:
        rows, columns = pixels.shape[:2]
        width, height = (max(4, round(side * FOCUS_PX / max(rows, columns) / 4)) * 4 for side in (columns, rows))
        fine = resize(pixels, (width, height))
        half = resize(fine, (width // 2, height // 2))
        green = cv2.resize(cv2.extractChannel(half, 1), (width // 4, height // 4), interpolation=cv2.INTER_AREA)
        lit = cv2.erode((green > green.max() // 4).view(np.uint8), np.ones((5, 5), np.uint8))  # no eyepiece's rim
        softness = _softness(cv2.extractChannel(fine, 1), cv2.resize(lit, (width, height)))
        streak = max(max(pair) / min(pair) for pair in (softness[:2], softness[2:]))
        leg, position = self._follow(green.astype(np.float32), lit, half, streaked=streak > STREAK)
        before = self.latest
        step = math.dist(position, before.position) if before and before.leg == leg else math.inf
        resting = before is not None and step < max(LEAST_STEP, RESTING * min(0.2, seconds - before.seconds))
        return Frame(number, seconds, pixels, leg, position, max(softness), streak, resting)

    def _follow(
        self, green: Floats, lit: cv2.typing.MatLike, reduced: RgbArray, *, streaked: bool
    ) -> tuple[int, Point]:
        """Measure against a frame that is kept until the stage is far from it, so that a slow creep adds up."""
        film = (cv2.GaussianBlur(green, (0, 0), 0.8) / (cv2.GaussianBlur(green, (0, 0), 3) + 1) - 1) * lit
        film = np.clip(film, -0.06, 0.06)  # or one speck of dust would outweigh the red cells
        reference, leg, start = self._reference
        shift = _shift(reference, film) if reference.shape == film.shape else None
        if reference.shape != film.shape:
            self.flat_field = FlatField()
        leg, position = (leg, Point(start.x + shift.x, start.y + shift.y)) if shift else (leg + 1, Point(0, 0))
        if shift is None or math.hypot(*shift) > FAR:
            self._reference = film, leg, position
            if shift or streaked:  # never from rests alone: people put a leukocyte in the middle of each
                self.flat_field.learn(reduced)
        return leg, position


def _shift(before: Floats, after: Floats) -> Point | None:
    """Return how far the stage has moved, or None if that is too far to tell."""
    if max(before.std(), after.std()) < 0.004:  # bare glass, or no light
        return Point(0, 0)
    top, left = (length // 4 for length in after.shape)
    _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(before, after[top:-top, left:-left], cv2.TM_CCOEFF_NORMED))
    return Point((x - left) / max(after.shape), (y - top) / max(after.shape)) if score > FOLLOWED else None


def _softness(green: cv2.typing.MatLike, lit: cv2.typing.MatLike) -> list[float]:
    """Return the share of the gradients' energy that survives a blur, in each direction: motion blurs only one."""
    fine, coarse = (cv2.GaussianBlur(green.astype(np.float32), (0, 0), radius) for radius in _RADII)

    def energy(layer: cv2.typing.MatLike, one: tuple[slice, ...], other: tuple[slice, ...]) -> float:
        return cv2.norm(layer[one], layer[other], cv2.NORM_L2SQR, lit[one])

    return [(energy(coarse, *way) + 0.1) / (energy(fine, *way) + 1) for way in _DIRECTIONS]  # a blank is not blurred
