"""Parting a leukocyte from the background and the red cells, and its nucleus from its cytoplasm."""

from dataclasses import dataclass
from math import dist

import cv2
import numpy as np

from leukodiff.cells import Floats, Mask, RgbArray
from leukodiff.methods import masks
from leukodiff.methods.ramesh.detection import (
    JOIN_UM,
    SMALLEST_LOBE_UM2,
    SMALLEST_NUCLEUS_UM2,
    Lobes,
    area_px,
    join_nuclei,
    middle,
    nucleus_pixels,
    published_nucleus_pixels,
    purple_saturation,
)
from leukodiff.smear.lighting import GLASS

MPP = 0.25  # of every window
PUBLISHED_BACKGROUND = 0.9 * 255
PUBLISHED_RED_MINUS_BLUE = 0.1 * 255
OPENING_PX = 5
SPUR_SHARE = 0.4  # of the cell's width
RIM_UM = 1.2  # what lies this near the nucleus is mostly cytoplasm
CLEAR_UM = 5.0  # what lies this far from it is mostly red cells
REACH_UM = 7.0  # no cytoplasm lies further
LEAST_DENSITY = 0.05  # what is paler than this is glass in any stain
DENSITY = -np.log(np.maximum(np.arange(256, dtype=np.float32), 8) / GLASS)  # the optical density of each pixel value


@dataclass(frozen=True, eq=False)
class Segmentation:
    background: Mask
    red_cells: Mask
    cell: Mask
    nucleus: Mask

    @property
    def cytoplasm(self) -> Mask:
        return self.cell & ~self.nucleus


def segment_as_published(window: RgbArray) -> Segmentation:
    """Segment the cell in the middle of a window at MPP, with the paper's fixed thresholds."""
    saturated = published_nucleus_pixels(window)
    background, red_cells = published_background(window), red_minus_blue(window) > PUBLISHED_RED_MINUS_BLUE
    cell = clean_cell(~background & ~red_cells, central_nucleus(saturated)[0])
    nucleus = masks.without_small_parts(saturated & cell, SMALLEST_LOBE_UM2 / MPP**2)
    return Segmentation(background, red_cells, cell, nucleus)


def segment(window: RgbArray) -> Segmentation:
    """Take the same steps, with each threshold set by what the window itself shows."""
    level = purple_saturation(window, MPP)
    quarter = len(window) // 4
    strongest = level[quarter:-quarter, quarter:-quarter].max() / 255
    seed, neighbours = central_nucleus(nucleus_pixels(level, MPP, floor=max(0.1, 0.5 * strongest)))
    away_um = masks.distance_from(seed) * MPP
    density = np.asarray(cv2.LUT(cv2.GaussianBlur(window, (0, 0), 0.6), DENSITY), np.float32)
    background = following_background(density, away_um)
    red_cells = following_red_cells(density, away_um, ~background & ~neighbours)
    own_side = away_um < (np.minimum(masks.distance_from(neighbours) * MPP, REACH_UM) if neighbours.any() else REACH_UM)
    rough = clean_cell(~background & ~red_cells & own_side, seed)
    cell = round_off(snap_to_edges(window, rough, seed), seed)
    return Segmentation(background, red_cells, cell, seed & cell)


def central_nucleus(candidates: Mask) -> tuple[Mask, Mask]:
    """Return the nucleus nearest to the window's middle, and those of other leukocytes."""

    def miss_px(lobes: Lobes) -> float:
        # Taking off the radius lets a large nucleus win over a platelet that lies a little nearer.
        return dist(middle(lobes), [len(candidates) / 2] * 2) - float(np.sqrt(area_px(lobes) / np.pi))

    nuclei = sorted(join_nuclei(candidates, MPP), key=miss_px)
    if not nuclei or miss_px(nuclei[0]) * MPP > JOIN_UM:
        nuclei.insert(0, [])
    others = [lobe for lobes in nuclei[1:] if area_px(lobes) * MPP**2 > 2 * SMALLEST_NUCLEUS_UM2 for lobe in lobes]
    return masks.filled(nuclei[0], candidates.shape), masks.filled(others, candidates.shape)


def published_background(window: RgbArray) -> Mask:
    stained = masks.luminance(window) < PUBLISHED_BACKGROUND
    return ~masks.without_small_parts(stained, SMALLEST_LOBE_UM2 / MPP**2)


def red_minus_blue(window: RgbArray) -> Floats:
    return np.asarray(cv2.GaussianBlur(window[..., 0].astype(np.float32) - window[..., 2], (0, 0), 1), np.float32)


def following_background(density: Floats, away_um: Floats) -> Mask:
    """Mark the glass. Where it is mottled, so is anything under half as dense as this cell's cytoplasm."""
    green = density[..., 1]
    rim = green[(away_um > 0) & (away_um < RIM_UM)]
    mottling = 3 * float(np.sort(green[::2, ::2], axis=None)[green.size // 20])  # the palest fifth is glass
    half_cytoplasm = 0.45 * float(rim.mean()) if rim.size else 0
    return np.asarray(green < max(LEAST_DENSITY, min(half_cytoplasm, LEAST_DENSITY + mottling)))


def following_red_cells(density: Floats, away_um: Floats, stained: Mask) -> Mask:
    """Threshold a difference of the channels, as the paper does, but with the weights that suit this stain.

    They are those that best tell the red cells clear of the nucleus from the cytoplasm beside it.
    """
    colours = density.reshape(-1, 3)
    red = colours.take(np.flatnonzero(stained & (away_um > CLEAR_UM))[::3], axis=0)
    rim = colours.take(np.flatnonzero(stained & (away_um > MPP) & (away_um < RIM_UM)), axis=0)
    if len(red) < 30 or len(rim) < 5:
        return np.zeros_like(stained)
    typical_red = _median(red)
    scatter = red - typical_red
    squares = scatter[:, 0] ** 2 + scatter[:, 1] ** 2 + scatter[:, 2] ** 2
    scatter = scatter.compress(squares <= 9 * _median(squares), axis=0)  # without the platelets
    contrast = _median(rim) - typical_red
    weights = np.linalg.solve(scatter.T @ scatter / len(scatter) + 1e-4 * np.eye(3, dtype=np.float32), contrast)
    # About a third of the way to the cytoplasm, or sooner where the red cells are all alike.
    gap = float(contrast @ weights)  # also the red cells' variance along these weights
    threshold = typical_red @ weights + min(0.35 * gap, 2 * gap**0.5)
    return np.asarray(stained & (colours @ weights < threshold).reshape(stained.shape))


def clean_cell(remainder: Mask, seed: Mask) -> Mask:
    """Fill the holes, open away the scraps of red cells, and keep what holds the nucleus."""
    whole = masks.fill_holes(masks.closed(remainder | seed, 1))
    return masks.main_part(masks.opened(whole, OPENING_PX) | seed, seed)


def snap_to_edges(window: RgbArray, cell: Mask, seed: Mask) -> Mask:
    """The paper's "boundary detection": move the border onto the strongest edge just inside or outside it."""
    markers = (~masks.dilated(cell, 6)).astype(np.int32)
    markers[masks.eroded(cell, 2) | seed] = 2
    basins = cv2.watershed(cv2.GaussianBlur(window, (0, 0), 0.8), markers)
    return np.asarray((basins == 2) | ((basins == -1) & cell))


def round_off(cell: Mask, seed: Mask) -> Mask:
    """Close the bays, and open away the spurs that are narrow for a cell of this size."""
    radius_px = np.sqrt(masks.area_of(cell) / np.pi)
    return masks.main_part(masks.opened(masks.closed(cell, 3), max(1, round(SPUR_SHARE * radius_px))) | seed, seed)


def _median(values: Floats) -> Floats:
    """Return the middle row, column by column; several times quicker than `np.median` on small arrays."""
    return np.asarray(np.sort(values, axis=0)[len(values) // 2], np.float32)
