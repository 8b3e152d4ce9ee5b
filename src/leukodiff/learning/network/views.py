"""Random views of training scenes, and the means to cut a cell from one and lay it on another."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from leukodiff.cells import Floats, Point
from leukodiff.learning.labelled import UNKNOWN_LEUKOCYTE
from leukodiff.learning.network.augmentation import blurred, clouds, factor
from leukodiff.learning.network.colour_masks import disc
from leukodiff.learning.network.scenes import CELL, DRAWN, NUCLEUS, Scene
from leukodiff.smear.lighting import GLASS
from leukodiff.smear.stain import PURPLE, to_density

DARKEST_RED_CELL = 1.0  # density in green; a darker one could not be told from a smooth nucleus


@dataclass
class View:
    density: Floats
    cell: Floats  # (rows, columns), 0 to 1
    nucleus: Floats
    matrix: Floats  # from the scene's pixels to the view's

    def place(self, points: Sequence[Point]) -> Floats:
        return np.asarray(np.reshape(points, (-1, 2)) @ self.matrix[:, :2].T + self.matrix[:, 2], np.float32)

    def cutout(self, mpp: float) -> Floats:
        """The cell's mask with a soft rim, so that a pasted cell keeps its own edge. (rows, columns, 1)."""
        return np.asarray(np.minimum(blurred(self.cell, 0.3 / mpp) * 2.5, 1), np.float32)[..., None]


def look_at(
    scene: Scene, rng: Generator | None, mpp: float, side: int, *, at: Point | None = None, to: Point | None = None
) -> View:
    """Turn, flip and slightly stretch the scene (not without `rng`), so that its point `at` lands on `to`."""
    layers, zoom = scene.layers, scene.mpp / mpp
    turn = np.eye(2)
    if rng is not None:
        angle, stretch = rng.uniform(0, 2 * np.pi), factor(rng, 1.06)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        turn = np.diag([stretch, rng.choice([-1, 1]) / stretch]) @ turn
    at, to = at or scene.centre, to or Point(side / 2, side / 2)
    shift = np.array(to) - zoom * turn @ at
    # Warping alone would alias, so a strong reduction is first done by averaging whole blocks.
    block = max(1, int(1.25 / zoom))
    corner = np.zeros(2, int)
    if block > 1:
        reach = 1.1 * np.hypot(*np.maximum(to, side - np.array(to))) / zoom + 2 * block  # of what the view can show
        corner = np.clip(np.array(at) - reach, 0, np.array(layers.shape[1::-1]) - 1).astype(int)
        layers = layers[corner[1] : corner[1] + 2 * round(reach), corner[0] : corner[0] + 2 * round(reach)]
        rows, columns = (max(1, length // block) for length in layers.shape[:2])
        whole_blocks = layers[: rows * block, : columns * block]
        layers = np.asarray(cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
    linear = zoom * block * turn
    # OpenCV puts whole numbers at the centres of pixels, and we put them at the corners.
    warp = np.column_stack([linear, shift + zoom * turn @ corner + linear @ [0.5, 0.5] - 0.5])
    warped = np.asarray(cv2.warpAffine(layers, warp, (side, side), borderValue=(GLASS, GLASS, GLASS, 0)), np.uint8)
    mask = warped[..., 3].astype(np.float32)
    return View(
        to_density(np.asarray(cv2.cvtColor(warped, cv2.COLOR_RGBA2RGB), np.uint8)),
        np.minimum(mask / CELL, 1),
        np.asarray(np.maximum(mask - CELL, 0) / (NUCLEUS - CELL), np.float32),
        np.column_stack([zoom * turn, shift]).astype(np.float32),
    )


def anywhere(scene: Scene, rng: Generator, margin_um: float) -> Point:
    """A random point of the scene, at least `margin_um` from its edges if it is large enough."""
    height, width = scene.layers.shape[:2]
    margin = min(margin_um / scene.mpp, height / 2, width / 2)
    return Point(rng.uniform(margin, width - margin), rng.uniform(margin, height - margin))


def decoy(scene: Scene, rng: Generator) -> Point | None:
    """A place that holds no nucleated cell but looks the most like one: a dark red cell, a clump, a smear of stain."""
    step = 2.0 / scene.mpp
    coarse = cv2.resize(scene.layers, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)[..., :3]
    density = to_density(np.asarray(coarse, np.uint8))
    likeness = blurred(density @ PURPLE + 0.5 * density[..., 1], 1.2)
    likeness += rng.gumbel(size=likeness.shape).astype(np.float32) * 0.4 * likeness.std()
    taken = np.zeros(likeness.shape, np.uint8)
    for x, y in (*scene.nucleated, *unsure_points(scene)):
        cv2.circle(taken, (int(x / step), int(y / step)), 6, (1,), cv2.FILLED)
    row, column = np.unravel_index(np.where(taken, -np.inf, likeness).argmax(), taken.shape)
    return None if taken[row, column] else Point(float(column + 0.5) * step, float(row + 0.5) * step)


def unsure_points(scene: Scene) -> Sequence[Point]:
    """Where there may be an unlabelled cell. In a whole field, every cell is labelled."""
    return scene.strangers if scene.name else ()


def red_cells(scene: Scene, rng: Generator, mpp: float, side: int) -> Floats:
    """The density of a part of the scene with its main cell wiped away."""
    view = look_at(scene, rng, mpp, side, at=anywhere(scene, rng, 13))
    return np.asarray(view.density * (1 - np.minimum(blurred(view.cell, 0.6 / mpp) * 5, 1))[..., None], np.float32)


def paste(background: Floats, cell: View, mpp: float) -> Floats:
    return np.asarray(background + (cell.density - background) * cell.cutout(mpp), np.float32)


def radius_um(scene: Scene) -> float:
    """Of a disc as large as the main cell."""
    return float(np.sqrt(np.count_nonzero(scene.layers[::2, ::2, 3]) * 4 / np.pi) * scene.mpp)


def odd_red_cells(density: Floats, rng: Generator, mpp: float, spot: Point) -> Floats:
    """Darken the red cells at `spot`, or all of them, and turn them bluish, as young and overstained ones are."""
    hue = np.array([0.8, 1, 0.4], np.float32) * np.exp(rng.normal(0, 0.15, 3)).astype(np.float32)
    tinted = density + (density[..., 1:2] * hue - density) * np.float32(rng.uniform(0, 0.75))
    darkest = np.clip(DARKEST_RED_CELL / (np.percentile(density[::2, ::2, 1], 90) + 0.05), 1, 1.75)
    change = tinted * np.float32(rng.uniform(1, darkest)) - density
    if rng.random() < 0.7:
        change *= blurred(disc(density.shape, spot, rng.uniform(4, 5.5) / mpp).astype(np.float32), 0.5 / mpp)[..., None]
    return np.asarray(density + change, np.float32)


def with_round_red_cell(density: Floats, rng: Generator, mpp: float, spot: Point) -> Floats:
    """Put at `spot` a cell with no pale middle, in the colour of the red cells around it, as a spherocyte is."""
    # Never a nucleus's colour, or smooth lymphocytes would be learnt as artefacts.
    stained = density[(density[..., 1] > 0.12) & (density[..., 1] < 0.65 * DARKEST_RED_CELL)]
    if len(stained) < 0.12 * density[..., 1].size:
        return density
    colour = np.median(stained, axis=0) * rng.uniform(0.85, 1.3) * np.exp(rng.normal(0, 0.08, 3))
    ys, xs = np.indices(density.shape[:2]) - np.array([spot.y, spot.x])[:, None, None]
    rim = rng.uniform(3.2, 5.2) * np.exp(rng.uniform(0.02, 0.09) * clouds(rng, len(density), int(rng.integers(4, 22))))
    beyond = np.hypot(xs, ys) * mpp - rim
    cleared = density * np.clip((beyond - rng.uniform(-0.8, 1.5)) * 2, 0, 1)[..., None]
    body = colour * np.exp(0.04 * clouds(rng, len(density), 12))[..., None]
    return np.asarray(cleared + (body - cleared) * np.clip(0.5 - beyond * 2, 0, 1)[..., None], np.float32)


def inside_frame(rng: Generator, side: int, centre: Point, nearest_px: float, *, tight: bool) -> Floats:
    """1 inside a picture whose edge passes near `centre`: on all four sides if `tight`. (rows, columns, 1)."""
    reach = nearest_px * rng.uniform(1, 1.5) * np.ones(4)
    if not tight:
        reach[rng.permutation(4)[1:]] = side
    left, top = np.maximum(np.round(np.array(centre) - reach[:2]), 0).astype(int)
    right, bottom = np.maximum(np.round(np.array(centre) + reach[2:]), 0).astype(int)
    inside = np.zeros((side, side, 1), np.float32)
    inside[top:bottom, left:right] = 1
    return inside


class Pool:
    """Draws scenes so that each (set, class) comes up by a power of its size: rare ones are seen, but not overused."""

    def __init__(self, scenes: Sequence[Scene], power: float = 0.5, *, by_class: bool = True) -> None:
        keys = [(scene.dataset, scene.name if by_class else None) for scene in scenes]
        sizes = Counter(keys)
        # A handful of cells would be learnt by heart, so a group under 30 is weighted as part of one of 30.
        each = {key: max(size, 30) ** (power - 1) for key, size in sizes.items()}
        totals: dict[str, float] = defaultdict(float)
        for key, size in sizes.items():
            totals[key[0]] += size * each[key]
        # A new laboratory is likelier to resemble a small set than its size suggests, so large sets count for less.
        weights = np.array([each[key] * totals[key[0]] ** -0.35 * _worth(*key) for key in keys])
        self.scenes = scenes
        self.shares = weights / weights.sum()
        self._limits = np.cumsum(self.shares)

    def __bool__(self) -> bool:
        return bool(self.scenes)

    def draw(self, rng: Generator) -> Scene:
        return self.scenes[min(int(np.searchsorted(self._limits, rng.random())), len(self.scenes) - 1)]


def _worth(dataset: str, name: str | None) -> float:
    """Drawn cells, and cells of unknown class, teach less than the others."""
    return 0.12 if dataset == DRAWN else 0.4 if name == UNKNOWN_LEUKOCYTE else 1


def backdrops(scenes: Sequence[Scene]) -> Pool:
    """The scenes that show nothing but red cells and platelets once the main cell is wiped away."""
    return Pool(
        [s for s in scenes if not s.strangers and len(s.nucleated) == s.cell_known and (s.cell_known or not s.name)],
        0.25,
        by_class=False,
    )
