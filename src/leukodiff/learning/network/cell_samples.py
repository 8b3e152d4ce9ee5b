"""Training windows for the classifier.

The abnormal classes come from few laboratories. So that the look of a laboratory says nothing of the class, cells are
moved onto other laboratories' red cells and into their stains, and `expected` tells the loss which classes were likely
in the laboratory anyway.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leukodiff.cells import Floats, Label, Point, RgbArray
from leukodiff.learning.network import augmentation, views
from leukodiff.learning.network.colour_masks import grown, hull
from leukodiff.learning.network.debris import draw_debris
from leukodiff.learning.network.scenes import Scene
from leukodiff.learning.network.targets import possible_kinds
from leukodiff.methods.network.kinds import KIND_NAMES

WINDOW_UM, WINDOW_PX = 24.0, 96
MIDDLE = Point(WINDOW_PX / 2, WINDOW_PX / 2)
ARTEFACT_SHARE = 0.075


@dataclass(frozen=True)
class Recipe:
    transplant: bool = True  # move cells into other laboratories' backgrounds and stains
    discount: float = 0.85  # how much of a laboratory's own mix of classes the loss discounts


class CellSample(NamedTuple):
    pixels: RgbArray
    possible: Floats  # 1 for each kind that the label allows
    expected: Floats  # log odds of each kind in the cell's laboratory, against all laboratories
    masks: Floats  # (2, rows, columns): cell and nucleus
    masks_known: Floats  # (2,)


class CellSampler:
    def __init__(self, scenes: Sequence[Scene], recipe: Recipe) -> None:
        self.recipe = recipe
        self.cells = views.Pool([scene for scene in scenes if scene.name])
        self.backdrops = views.backdrops(scenes)
        self.outlined = views.Pool([scene for scene in scenes if scene.cell_known], 0.25, by_class=False)
        self.anything = views.Pool(scenes, 0.15, by_class=False)
        self.fields = views.Pool([scene for scene in scenes if not scene.name] or scenes, 0, by_class=False)
        self.expected = _expected_kinds(self.cells, recipe.discount)

    def __call__(self, rng: Generator) -> CellSample:
        if rng.random() < ARTEFACT_SHARE:
            return self.artefact(rng)
        return self.augmented(self.cells.draw(rng), rng, 0.25 if rng.random() < 0.22 else 1.0)

    def augmented(self, scene: Scene, rng: Generator, strength: float) -> CellSample:
        mpp = WINDOW_UM / WINDOW_PX * float(np.exp(np.clip(rng.normal(0, 0.07 + 0.08 * strength), -0.38, 0.38)))
        if scene.label is Label.BLAST and strength == 1 and rng.random() < 0.2:
            mpp *= rng.uniform(1.05, 1.25)  # the training blasts are myeloid, and lymphoblasts are smaller
        centre = Point(*(MIDDLE + rng.normal(0, 3, 2)))
        view = views.look_at(scene, rng, mpp, WINDOW_PX, to=centre)
        if strength == 1 and self.recipe.transplant and self.backdrops and self.outlined:
            self._transplant(scene, view, rng, mpp, centre)
        if rng.random() < 0.04 * strength:
            view.density += 0.7 * draw_debris(rng, WINDOW_PX, mpp, _beside(centre, rng, rng.uniform(10, 15) / mpp))
        density = augmentation.restain(view.density, rng, strength)
        if rng.random() < 0.15 * strength:  # stained plasma is taken for the lamp's colour, and so taken out of cells
            plasma = (rng.uniform(0, 0.45) * rng.dirichlet([0.6, 0.6, 0.6])).astype(np.float32)
            density = density - plasma * np.maximum(np.clip(density[..., 1] * 4, 0, 1), view.cell)[..., None]
        masks = np.stack([view.cell, view.nucleus])
        if rng.random() < 0.16:
            radius_px = max(np.sqrt(view.cell.sum() / np.pi), 4 / mpp)
            tight = rng.random() < 0.5
            inside = views.inside_frame(rng, WINDOW_PX, centre, radius_px * (1.1 if tight else 0.45), tight=tight)
            density, masks = density * inside, masks * inside[..., 0]
        return CellSample(
            augmentation.photograph(density, rng, mpp, strength),
            possible_kinds(scene.name or "").astype(np.float32),
            self.expected.get(scene.dataset, np.zeros(len(KIND_NAMES), np.float32)),
            masks,
            np.array([scene.cell_known, scene.nucleus_known], np.float32),
        )

    def _transplant(self, scene: Scene, view: views.View, rng: Generator, mpp: float, centre: Point) -> None:
        host = self.backdrops.draw(rng)
        borrow = rng.random() < 0.55
        if borrow:
            view.density = augmentation.borrow_stain(view.density, scene.stain, host.stain)
        if not scene.cell_known:
            return
        if rng.random() < 0.65:
            # Laboratories differ most in how deeply they stain cytoplasm.
            cytoplasm = augmentation.blurred(view.cell - view.nucleus, 0.25 / mpp)[..., None]
            nuclear = np.array(scene.stain, np.float32)
            gains = augmentation.factor(rng, 1.5) * np.exp(rng.normal(0, 0.07, 3))
            grain = view.density - augmentation.blurred(view.density, 0.6 / mpp)
            change = view.density * (gains - 1).astype(np.float32) + grain * np.float32(augmentation.factor(rng, 1.7) - 1)
            if rng.random() < 0.35:  # a cell that has not spread out is dark throughout
                change += (nuclear - view.density) * np.float32(rng.uniform(0, 0.35))
            view.density += cytoplasm * change
        if rng.random() < 0.6:
            if scene.label in (Label.BLAST, Label.LYMPHOCYTE) and scene.nucleus_known and rng.random() < 0.25:
                # Lymphoblasts have hardly any cytoplasm. Lymphocytes lose theirs too, so that the nucleus must decide.
                rim = grown(hull(view.nucleus > 0.5), rng.uniform(0.3, 1.2) / mpp)
                view.cell = view.cell * rim
            # Leukocytes spread more than red cells do where the film is thin.
            background = views.red_cells(host, rng, mpp * augmentation.factor(rng, 1.18), WINDOW_PX)
            if not borrow:
                background = augmentation.borrow_stain(background, host.stain, scene.stain)
            background *= 0 if rng.random() < 0.2 else augmentation.factor(rng, 1.5)  # some stains dissolve the red cells
            for _ in range(rng.choice(3, p=[0.85, 0.1, 0.05])):
                other = self.outlined.draw(rng)
                apart_px = np.sqrt(view.cell.sum() / np.pi) + rng.uniform(4, 8) / mpp
                neighbour = views.look_at(other, rng, mpp, WINDOW_PX, to=_beside(centre, rng, apart_px))
                neighbour.density = augmentation.borrow_stain(
                    neighbour.density, other.stain, host.stain if borrow else scene.stain
                )
                background = views.paste(background, neighbour, mpp)
            view.density = views.paste(background, view, mpp)

    def artefact(self, rng: Generator) -> CellSample:
        """Red cells alone or heaped on each other, the likeliest false finds in real pictures, and drawn debris."""
        mpp = WINDOW_UM / WINDOW_PX * augmentation.factor(rng, 1.35)
        density = np.zeros((WINDOW_PX, WINDOW_PX, 3), np.float32)
        for _ in range(rng.choice(3, p=[0.1, 0.7, 0.2]) if self.backdrops else 0):
            density += views.red_cells(self.backdrops.draw(rng), rng, mpp, WINDOW_PX)
        possible = possible_kinds(Label.ARTEFACT)
        scene = (self.fields if rng.random() < 0.3 else self.anything).draw(rng)
        if rng.random() < 0.55 and (place := views.decoy(scene, rng)):
            density = views.look_at(scene, rng, mpp, WINDOW_PX, at=place).density
            possible = possible | possible_kinds(Label.PLATELET)
        elif rng.random() < 0.85:
            density += draw_debris(rng, WINDOW_PX, mpp, MIDDLE)
        if rng.random() < 0.35:
            tight = rng.random() < 0.3
            density *= views.inside_frame(rng, WINDOW_PX, MIDDLE, rng.uniform(5 if tight else 0, 8) / mpp, tight=tight)
        return CellSample(
            augmentation.photograph(augmentation.restain(density, rng, 1), rng, mpp, 1),
            possible.astype(np.float32),
            np.zeros(len(KIND_NAMES), np.float32),
            np.zeros((2, WINDOW_PX, WINDOW_PX), np.float32),
            np.zeros(2, np.float32),
        )


def plain_window(scene: Scene, side: int = WINDOW_PX) -> RgbArray:
    """The scene's cell as `count` would show it to the network."""
    view = views.look_at(scene, None, WINDOW_UM / WINDOW_PX, side)
    return augmentation.to_pixels(augmentation.to_light(view.density))


def _beside(centre: Point, rng: Generator, distance_px: float) -> Point:
    angle = rng.uniform(0, 2 * np.pi)
    return Point(centre.x + distance_px * np.cos(angle), centre.y + distance_px * np.sin(angle))


def _expected_kinds(cells: views.Pool, discount: float) -> dict[str, Floats]:
    """A class that a laboratory never supplied costs little there, so its absence is not learnt as a fact of stain."""
    mixes: dict[str, Floats] = {}
    for scene, share in zip(cells.scenes, cells.shares, strict=True):
        possible = possible_kinds(scene.name or "")
        mixes[scene.dataset] = mixes.get(scene.dataset, 0) + share * possible / possible.sum()
    overall = np.sum(list(mixes.values()), axis=0) + 1e-6
    return {
        dataset: np.log(discount * np.minimum(mix / mix.sum() / overall, 1) + 1 - discount).astype(np.float32)
        for dataset, mix in mixes.items()
    }
