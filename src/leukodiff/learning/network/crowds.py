"""Lay real cells beside and over each other. The public sets show cells alone, but a leukaemia packs them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from leukodiff.cells import Floats, Point
from leukodiff.classes import Label
from leukodiff.learning.network import augmentation, views
from leukodiff.learning.network.colour_masks import disc
from leukodiff.learning.network.scenes import Scene

CROWDING = (Label.LYMPHOCYTE, Label.BLAST)  # the classes that most often come in sheets


class Crowds:
    """Chooses the cells of a crowd, from those whose outline is known."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        outlined = [scene for scene in scenes if scene.cell_known]
        self._all = views.Pool(outlined, 0.4)
        self._crowding = views.Pool([scene for scene in outlined if scene.label in CROWDING] or outlined, 0.3)
        self._alike: dict[tuple[str, str | None], list[Scene]] = defaultdict(list)
        for scene in outlined:
            self._alike[scene.dataset, scene.name].append(scene)

    def __bool__(self) -> bool:
        return bool(self._all)

    def anyone(self, rng: Generator) -> Scene:
        return self._all.draw(rng)

    def members(self, rng: Generator, count: int, like: Scene | None = None) -> list[Scene]:
        """Mostly cells of one class and laboratory, as a real crowd is."""
        like = like or (self._crowding if count > 1 and rng.random() < 0.45 else self._all).draw(rng)
        alike, mixed = self._alike.get((like.dataset, like.name)), rng.choice([0, 0.2, 1], p=[0.5, 0.3, 0.2])
        return [
            alike[rng.integers(len(alike))] if alike and rng.random() >= mixed else self.anyone(rng)
            for _ in range(count)
        ]


def places_in_crowd(
    rng: Generator, radii_px: NDArray[np.float64], first: Point, spacing: float, side: int
) -> dict[int, Point]:
    """Place each cell that fits in the square. At a `spacing` of 1 they touch, and below it they overlap."""
    places = {0: first} if len(radii_px) else {}
    packed = rng.random() < 0.5  # as a sheet is, with no gaps
    for index in range(1, len(radii_px)):
        taken, least = np.array(list(places.values())), (radii_px[list(places)] + radii_px[index]) * spacing
        beside, angles = rng.integers(len(taken), size=24), rng.uniform(0, 2 * np.pi, 24)
        reach = least[beside] * rng.uniform(1, 1.12, 24)
        spots = taken[beside] + np.column_stack([np.cos(angles), np.sin(angles)]) * reach[:, None]
        free = (np.linalg.norm(spots[:, None] - taken, axis=2) >= 0.95 * least).all(axis=1)
        free &= (np.abs(spots - side / 2) < side / 2 + 0.6 * radii_px[index]).all(axis=1)
        if free.any():
            choice = np.hypot(*(spots[free] - first).T).argmin() if packed else 0
            places[index] = Point(*spots[free][choice])
    return places


def lay(canvas: Floats, scene: Scene, rng: Generator, mpp: float, at: Point, stain: Sequence[float]) -> Floats:
    """Lay the scene's cell on a square `canvas` of density, in `stain`. Return how much it covers each pixel."""
    radius_px = views.radius_um(scene) / mpp
    half = round(1.35 * radius_px) + 2
    left, top = round(at.x) - half, round(at.y) - half
    middle = Point(at.x - left, at.y - top)
    view = views.look_at(scene, rng, mpp, 2 * half, to=middle)
    if rng.random() < 0.25:  # cells that press on each other lose their own outline
        view.cell = disc(view.cell.shape, middle, radius_px * rng.uniform(0.8, 1.1)).astype(np.float32)
    density = augmentation.borrow_stain(view.density, scene.stain, stain) * augmentation.factor(rng, 1.2)
    cover = np.zeros(canvas.shape[:2], np.float32)
    (x0, x1), (y0, y1) = np.clip([[left, left + 2 * half], [top, top + 2 * half]], 0, len(canvas))
    if x1 > x0 and y1 > y0:
        under, part = np.s_[y0:y1, x0:x1], np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
        cutout = view.cutout(mpp)[part]
        canvas[under] += (density[part] - canvas[under]) * cutout
        cover[under] = cutout[..., 0]
    return cover
