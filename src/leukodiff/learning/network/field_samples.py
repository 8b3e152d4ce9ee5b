"""Training patches for the detector: real fields, crowds made by pasting, odd red cells and debris."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leukodiff.cells import Floats, Point, RgbArray
from leukodiff.learning.network import augmentation, views
from leukodiff.learning.network.colour_masks import grown
from leukodiff.learning.network.crowds import Crowds, lay, places_in_crowd
from leukodiff.learning.network.debris import draw_debris
from leukodiff.learning.network.scenes import Scene
from leukodiff.methods.network.detection import STRIDE

DETECTION_MPP = 0.6
SIDE = 64
GRID = (np.stack(np.meshgrid(*[np.arange(SIDE // STRIDE)] * 2), axis=-1).astype(np.float32) + 0.5) * STRIDE


class FieldSample(NamedTuple):
    pixels: RgbArray
    heat: Floats  # 1 at a centre, falling off around it
    weights: Floats  # 0 where the truth is unknown
    offsets: Floats  # (2, rows, columns): the way to the nearest centre, in squares


class FieldSampler:
    """With `false_detections` it gives the second round, which has more and harder things that are not cells."""

    def __init__(self, scenes: Sequence[Scene], false_detections: Sequence[Scene] = ()) -> None:
        self.false_detections = views.Pool(false_detections, 0.6)
        self.scenes = views.Pool(scenes, 0.35)
        self.fields = views.Pool([scene for scene in scenes if not scene.name] or scenes, 0)
        self.backdrops = views.backdrops(scenes)
        self.crowds = Crowds(scenes)

    def __call__(self, rng: Generator) -> FieldSample:
        mpp = DETECTION_MPP * float(np.exp(np.clip(rng.normal(0, 0.2), -0.45, 0.45)))
        compose = self._crowd if rng.random() < 0.45 and self.backdrops and self.crowds else self._real
        if self.false_detections and rng.random() < 0.15 and self.backdrops:
            compose = self._red_cells
        density, centres, strangers = compose(rng, mpp)
        if self.false_detections and rng.random() < 0.25:
            density = augmentation.with_dark_rims(density, rng)
        if rng.random() < 0.2:
            spot = Point(*rng.uniform(0, SIDE, 2))
            if _distances(centres, np.array(spot)).min() * mpp > 11:
                density += draw_debris(rng, SIDE, mpp, spot)
        strength = 0.3 if rng.random() < 0.2 else 1.0
        density = augmentation.restain(density, rng, strength)
        inside = np.ones((SIDE, SIDE, 1), np.float32)
        if rng.random() < 0.22:
            tight = rng.random() < 0.4
            middle = Point(*(centres[0] if len(centres) else rng.normal(SIDE / 2, 4, 2)))
            inside = views.inside_frame(rng, SIDE, middle, (7 if tight else rng.uniform(-2.5, 6)) / mpp, tight=tight)
            columns, rows = np.clip(centres, 0, SIDE - 1).astype(int).T
            hidden = ~grown(inside[..., 0] > 0, 3.5 / mpp)[rows, columns]  # a sliver of a cell is still found
            centres, strangers = centres[~hidden], np.vstack([strangers, centres[hidden]])
        pixels = augmentation.photograph(density * inside, rng, mpp, strength)

        apart = _distances(centres, GRID)
        heat = np.exp(-0.5 * np.maximum(apart.min(axis=-1) / STRIDE - 0.5, 0) ** 2 / 0.55**2)
        weights = (_distances(strangers, GRID).min(axis=-1) * mpp > 5.5) | (heat > 0.3)
        offsets = (np.vstack([centres, [[0, 0]]])[apart.argmin(axis=-1)] - GRID) / STRIDE
        return FieldSample(
            pixels, heat.astype(np.float32), weights.astype(np.float32), offsets.transpose(2, 0, 1).astype(np.float32)
        )

    def _real(self, rng: Generator, mpp: float) -> tuple[Floats, Floats, Floats]:
        scene = (self.fields if rng.random() < 0.3 else self.scenes).draw(rng)
        at = scene.centre if scene.name else views.anywhere(scene, rng, 10)
        if rng.random() < (0.2 if scene.name else 0.7):
            at = views.decoy(scene, rng) or at
        if self.false_detections and rng.random() < 0.3:
            scene = self.false_detections.draw(rng)
            at = scene.centre
        view = views.look_at(scene, rng, mpp, SIDE, at=at, to=Point(*rng.normal(SIDE / 2, SIDE / 7, 2)))
        if rng.random() < 0.3 and self.crowds:
            view.density = augmentation.borrow_stain(view.density, scene.stain, self.crowds.anyone(rng).stain)
        if not scene.nucleated and rng.random() < 0.4:
            view.density = views.odd_red_cells(view.density, rng, mpp, Point(*view.place([at])[0]))
        return view.density, view.place(scene.nucleated), view.place(views.unsure_points(scene))

    def _red_cells(self, rng: Generator, mpp: float) -> tuple[Floats, Floats, Floats]:
        """Deeply stained red cells alone, which a detector that knows crowds takes for one."""
        host = self.backdrops.draw(rng)
        density = views.odd_red_cells(views.red_cells(host, rng, mpp, SIDE), rng, mpp, Point(SIDE / 2, SIDE / 2))
        nobody = np.zeros((0, 2), np.float32)
        return density, nobody, nobody

    def _crowd(self, rng: Generator, mpp: float) -> tuple[Floats, Floats, Floats]:
        """From no cell to a full sheet, as in a leukaemia, on no red cells, one layer or a thick film."""
        density = np.zeros((SIDE, SIDE, 3), np.float32)
        host = self.backdrops.draw(rng)
        for _ in range(rng.choice(4, p=[0.12, 0.58, 0.2, 0.1])):
            density += views.red_cells(host, rng, mpp, SIDE) * augmentation.factor(rng, 1.4)
        count = int(rng.choice([0, 1, 2, 3, 5, 8, 20], p=[0.15, 0.17, 0.14, 0.14, 0.14, 0.14, 0.12]))
        if count < 3 and rng.random() < 0.5:
            density = views.odd_red_cells(density, rng, mpp, Point(*rng.uniform(8, SIDE - 8, 2)))
        members = self.crowds.members(rng, count)
        radii = np.array([views.radius_um(scene) / mpp for scene in members])
        spacing = rng.uniform(0.64, 1.05) if rng.random() < 0.7 else rng.uniform(1.1, 1.9)
        places = places_in_crowd(rng, radii, Point(*rng.normal(SIDE / 2, SIDE / 7, 2)), spacing, SIDE)
        stain = host.stain or self.crowds.anyone(rng).stain
        for index in rng.permutation(list(places)).tolist():
            lay(density, members[index], rng, mpp, places[index], stain)
        centres = np.array(list(places.values()), np.float32).reshape(-1, 2)
        return density, centres, centres[:0]


def _distances(points: Floats, places: Floats) -> Floats:
    """(..., points + 1): from each place to each point, and to one far away so that there is always a nearest."""
    ways = places[..., None, :] - np.vstack([points, [[1e4, 1e4]]])
    return np.asarray(np.hypot(ways[..., 0], ways[..., 1]), np.float32)
