"""Training windows for the classifiers.

The abnormal classes come from few laboratories. So that the look of a laboratory says nothing of the class, cells are
moved onto other laboratories' red cells and into their stains, and `expected` tells the loss which classes were likely
in the laboratory anyway.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from leukodiff.cells import Floats, Mask, Point, RgbArray
from leukodiff.classes import Label
from leukodiff.learning.network import augmentation, cytoplasm, views
from leukodiff.learning.network.colour_masks import grown, hull
from leukodiff.learning.network.crowds import CROWDING, Crowds, lay, places_in_crowd
from leukodiff.learning.network.debris import draw_debris
from leukodiff.learning.network.scenes import Scene
from leukodiff.learning.network.targets import TRAINED_CLASSES, possible_classes

WINDOW_UM, WINDOW_PX = 25.6, 128
MIDDLE = Point(WINDOW_PX / 2, WINDOW_PX / 2)
ARTEFACT_SHARE, SMOOTH_RED_CELL_SHARE, CLUMP_SHARE, HAIRY_SHARE = 0.085, 0.04, 0.012, 0.008


@dataclass(frozen=True)
class Recipe:
    transplant: bool = True  # move cells into other laboratories' backgrounds and stains
    discount: float = 0.85  # how much of a laboratory's own mix of classes the loss discounts


class CellSample(NamedTuple):
    pixels: RgbArray
    possible: Floats  # 1 for each class that the label allows
    expected: Floats  # log odds of each class in the cell's laboratory, against all laboratories
    masks: Floats  # (2, rows, columns): cell and nucleus, at half size
    masks_known: Floats  # (2,)


class CellSampler:
    def __init__(self, scenes: Sequence[Scene], recipe: Recipe, false_detections: Sequence[Scene] = ()) -> None:
        self.recipe = recipe
        self.cells = views.Pool([scene for scene in scenes if scene.name])
        self.backdrops = views.backdrops(scenes)
        self.crowds = Crowds(scenes)
        self.anything = views.Pool(scenes, 0.15, by_class=False)
        self.fields = views.Pool([scene for scene in scenes if not scene.name] or scenes, 0, by_class=False)
        self.false_detections = views.Pool(false_detections)
        self.roomy_lymphocytes = views.Pool([scene for scene in scenes if cytoplasm.is_roomy_lymphocyte(scene)])
        self.expected = _expected_classes(self.cells, recipe.discount)

    def __call__(self, rng: Generator) -> CellSample:
        lot = rng.random()
        if lot < ARTEFACT_SHARE:
            return self.artefact(rng)
        if lot < ARTEFACT_SHARE + SMOOTH_RED_CELL_SHARE:
            return self.smooth_red_cell(rng)
        if lot < ARTEFACT_SHARE + SMOOTH_RED_CELL_SHARE + CLUMP_SHARE and self.crowds:
            return self.clump(rng)
        if lot > 1 - HAIRY_SHARE and self.roomy_lymphocytes:
            return self.augmented(self.roomy_lymphocytes.draw(rng), rng, 1, hairy=True)
        return self.augmented(self.cells.draw(rng), rng, 0.25 if rng.random() < 0.22 else 1.0)

    def augmented(self, scene: Scene, rng: Generator, strength: float, *, hairy: bool = False) -> CellSample:
        mpp = WINDOW_UM / WINDOW_PX * float(np.exp(np.clip(rng.normal(0, 0.07 + 0.08 * strength), -0.38, 0.38)))
        centre = Point(*(MIDDLE + rng.normal(0, 3.5, 2)))
        view = views.look_at(scene, rng, mpp, WINDOW_PX, to=centre)
        if hairy:
            cytoplasm.grow_hairs(view, rng, mpp, centre)
        if strength == 1 and self.recipe.transplant and self.backdrops and self.crowds:
            self._transplant(scene, view, rng, mpp, centre)
        if rng.random() < 0.04 * strength:
            view.density += 0.7 * draw_debris(rng, WINDOW_PX, mpp, _beside(centre, rng, rng.uniform(10, 15) / mpp))
        density = augmentation.restain(view.density, rng, strength)
        if rng.random() < 0.15 * strength:  # stained plasma is taken for the lamp's colour, and so taken out of cells
            plasma = (rng.uniform(0, 0.45) * rng.dirichlet([0.6, 0.6, 0.6])).astype(np.float32)
            density = density - plasma * np.maximum(np.clip(density[..., 1] * 4, 0, 1), view.cell)[..., None]
        masks = np.stack([view.cell, view.nucleus])
        if rng.random() < 0.14:
            radius_px = max(np.sqrt(view.cell.sum() / np.pi), 4 / mpp)
            tight = rng.random() < 0.55
            inside = views.inside_frame(rng, WINDOW_PX, centre, radius_px * (1.1 if tight else 0.45), tight=tight)
            density, masks = density * inside, masks * inside[..., 0]
        return CellSample(
            _photograph(density, rng, mpp, strength),
            possible_classes(Label.ABNORMAL_LYMPHOCYTE if hairy else scene.name or "").astype(np.float32),
            np.zeros(len(TRAINED_CLASSES), np.float32) + (0 if hairy else self.expected.get(scene.dataset, 0)),
            np.array(
                [cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for mask in masks], np.float32
            ),
            np.array([scene.cell_known, scene.nucleus_known], np.float32),
        )

    def _transplant(self, scene: Scene, view: views.View, rng: Generator, mpp: float, centre: Point) -> None:
        host = self.backdrops.draw(rng)
        stain = host.stain if host.stain and rng.random() < 0.55 else scene.stain
        view.density = augmentation.borrow_stain(view.density, scene.stain, stain)
        if not scene.cell_known:
            return
        if rng.random() < 0.65:
            cytoplasm.restain(view, stain, rng, mpp)
        if rng.random() < 0.6:
            if scene.label in (Label.BLAST, Label.LYMPHOCYTE) and scene.nucleus_known and rng.random() < 0.15:
                # Lymphoblasts have hardly any cytoplasm. Lymphocytes lose theirs too, so that the nucleus must decide.
                view.cell = view.cell * grown(hull(view.nucleus > 0.5), rng.uniform(0.3, 1.2) / mpp)
            # Leukocytes spread more than red cells do where the film is thin.
            background = views.red_cells(host, rng, mpp * augmentation.factor(rng, 1.18), WINDOW_PX)
            background = augmentation.borrow_stain(background, host.stain, stain)
            background *= 0 if rng.random() < 0.15 else augmentation.factor(rng, 1.5)  # some stains dissolve red cells
            view.density = views.paste(background, view, mpp)
        if rng.random() < (0.45 if scene.label in CROWDING else 0.22):
            self._crowd(scene, view, stain, rng, mpp, centre)

    def _crowd(
        self, scene: Scene, view: views.View, stain: Sequence[float], rng: Generator, mpp: float, centre: Point
    ) -> None:
        """Press other cells against this one: some under it, and some over its rim."""
        others = rng.choice([1, 2, 3, 6, 10])
        members = [scene, *self.crowds.members(rng, others, scene if rng.random() < 0.5 else None)]
        radii = np.array([views.radius_um(member) / mpp for member in members])
        for index, place in places_in_crowd(rng, radii, centre, rng.triangular(0.66, 0.78, 1.25), WINDOW_PX).items():
            if index:
                crowded = view.density.copy()
                cover = lay(crowded, members[index], rng, mpp, place, stain)
                if rng.random() < 0.55:
                    view.density = views.paste(crowded, view, mpp)
                else:
                    view.density, view.cell, view.nucleus = crowded, view.cell * (1 - cover), view.nucleus * (1 - cover)

    def artefact(self, rng: Generator) -> CellSample:
        """The detector's real mistakes, dark or bluish or heaped red cells, and drawn precipitate and fibres."""
        mpp = WINDOW_UM / WINDOW_PX * augmentation.factor(rng, 1.45)
        possible, lot = possible_classes(Label.ARTEFACT), rng.random()
        scene, place = (self.fields if rng.random() < 0.6 else self.anything).draw(rng), None
        if lot < 0.3 and self.false_detections:
            scene = self.false_detections.draw(rng)
            place = scene.centre
        elif lot < 0.75:
            place = views.decoy(scene, rng)
        if place:
            density = views.look_at(scene, rng, mpp, WINDOW_PX, at=place).density
            if rng.random() < 0.5:
                density = views.odd_red_cells(density, rng, mpp, MIDDLE)
            else:
                possible = possible | possible_classes(Label.PLATELET)
        else:
            density = self._red_cells(rng, mpp, rng.choice(3, p=[0.1, 0.6, 0.3]))
            if rng.random() < 0.75:
                density += draw_debris(rng, WINDOW_PX, mpp, MIDDLE, blots=False)
        if rng.random() < 0.25:
            tight = rng.random() < 0.3
            density *= views.inside_frame(rng, WINDOW_PX, MIDDLE, rng.uniform(5 if tight else 0, 8) / mpp, tight=tight)
        return _unoutlined(density, possible, rng, mpp)

    def smooth_red_cell(self, rng: Generator) -> CellSample:
        """A red cell with no pale middle, which is otherwise taken for a lymphocyte."""
        scene = (self.false_detections if self.false_detections and rng.random() < 0.5 else self.anything).draw(rng)
        place = scene.centre if scene.label is Label.ARTEFACT else views.decoy(scene, rng)
        if not place:
            return self.artefact(rng)
        mpp = WINDOW_UM / WINDOW_PX * augmentation.factor(rng, 1.25)
        density = views.look_at(scene, rng, mpp, WINDOW_PX, at=place).density
        if self.backdrops and rng.random() < 0.4:  # a crop's red cells lie at its edge, so fill the window with more
            density = np.where(density[..., 1:2] > 0.08, density, self._red_cells(rng, mpp, 1))
        if rng.random() < 0.7:
            density = views.with_round_red_cell(density, rng, mpp, MIDDLE)
        if rng.random() < 0.3:
            density = views.odd_red_cells(density, rng, mpp, MIDDLE)
        strength = 0.25 if rng.random() < 0.4 else 1
        return _unoutlined(density, possible_classes(Label.ARTEFACT), rng, mpp, strength)

    def clump(self, rng: Generator) -> CellSample:
        """Cells that lie so far over each other that the detector finds one centre for them."""
        mpp = WINDOW_UM / WINDOW_PX * augmentation.factor(rng, 1.25)
        density, members = self._red_cells(rng, mpp, 1), self.crowds.members(rng, rng.choice([2, 3, 4]))
        radii = np.array([views.radius_um(member) / mpp for member in members])
        places = places_in_crowd(rng, radii, MIDDLE, rng.uniform(0.42, 0.6), WINDOW_PX)
        shift = np.array(MIDDLE) - np.mean(list(places.values()), axis=0)
        for index, place in places.items():
            lay(density, members[index], rng, mpp, Point(*(shift + place)), members[0].stain)
        return _unoutlined(density, possible_classes("clump"), rng, mpp)

    def _red_cells(self, rng: Generator, mpp: float, layers: int) -> Floats:
        density = np.zeros((WINDOW_PX, WINDOW_PX, 3), np.float32)
        for _ in range(layers if self.backdrops else 0):
            density += views.red_cells(self.backdrops.draw(rng), rng, mpp, WINDOW_PX)
        return density


def plain_window(scene: Scene, side: int = WINDOW_PX) -> RgbArray:
    """The scene's cell as `count` would show it to the network."""
    view = views.look_at(scene, None, WINDOW_UM / WINDOW_PX, side)
    return augmentation.to_pixels(augmentation.to_light(view.density))


def _unoutlined(density: Floats, possible: Mask, rng: Generator, mpp: float, strength: float = 1) -> CellSample:
    return CellSample(
        _photograph(augmentation.restain(density, rng, strength), rng, mpp, strength),
        possible.astype(np.float32),
        np.zeros(len(TRAINED_CLASSES), np.float32),
        np.zeros((2, WINDOW_PX // 2, WINDOW_PX // 2), np.float32),
        np.zeros(2, np.float32),
    )


def _photograph(density: Floats, rng: Generator, mpp: float, strength: float) -> RgbArray:
    """Scanners and phones also remove noise, which wipes the grain from chromatin and leaves the edges sharp."""
    pixels = augmentation.photograph(density, rng, mpp, strength)
    for _ in range(rng.integers(1, 4) if rng.random() < 0.13 * strength else 0):
        pixels = np.asarray(cv2.medianBlur(pixels, 5), np.uint8)
    return pixels


def _beside(centre: Point, rng: Generator, distance_px: float) -> Point:
    angle = rng.uniform(0, 2 * np.pi)
    return Point(centre.x + distance_px * np.cos(angle), centre.y + distance_px * np.sin(angle))


def _expected_classes(cells: views.Pool, discount: float) -> dict[str, Floats]:
    """A class that a laboratory never supplied costs little there, so its absence is not learnt as a fact of stain."""
    mixes: dict[str, Floats] = {}
    for scene, share in zip(cells.scenes, cells.shares, strict=True):
        possible = possible_classes(scene.name or "")
        mixes[scene.dataset] = mixes.get(scene.dataset, 0) + share * possible / possible.sum()
    overall = np.sum(list(mixes.values()), axis=0)
    # Artefacts and clumps are made in every laboratory's stain, so their absence from its labels says nothing.
    return {
        dataset: np.log(discount * np.minimum((mix / mix.sum() + 1e-9) / (overall + 1e-9), 1) + 1 - discount).astype(
            np.float32
        )
        for dataset, mix in mixes.items()
    }
