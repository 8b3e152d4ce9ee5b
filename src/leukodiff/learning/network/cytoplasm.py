"""Random changes to one cell's cytoplasm, for looks that the training sets lack."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from leukodiff.cells import Point
from leukodiff.classes import Label
from leukodiff.learning.network import augmentation, views
from leukodiff.learning.network.scenes import Scene


def restain(view: views.View, stain: Sequence[float], rng: Generator, mpp: float) -> None:
    """Laboratories differ most in how deeply they stain cytoplasm and its granules."""
    cytoplasm = augmentation.blurred(view.cell - view.nucleus, 0.25 / mpp)[..., None]
    gains = augmentation.factor(rng, 1.5) * np.exp(rng.normal(0, 0.07, 3))
    grain = view.density - augmentation.blurred(view.density, 0.6 / mpp)
    change = view.density * (gains - 1).astype(np.float32) + grain * np.float32(augmentation.factor(rng, 1.7) - 1)
    if rng.random() < 0.35:  # a cell that has not spread out is dark throughout
        change += (np.array(stain, np.float32) - view.density) * np.float32(rng.uniform(0, 0.35))
    view.density += cytoplasm * change


def is_roomy_lymphocyte(scene: Scene) -> bool:
    if scene.label is not Label.LYMPHOCYTE or not scene.nucleus_known:
        return False
    mask = scene.layers[::3, ::3, 3]
    return bool((mask == mask.max()).sum() < 0.65 * np.count_nonzero(mask))


def grow_hairs(view: views.View, rng: Generator, mpp: float, centre: Point) -> None:
    """Fray the cytoplasm's rim into fine projections, since no training set has hairy or villous cells."""
    ys, xs = np.indices(view.cell.shape, np.float32) - np.array([centre.y, centre.x], np.float32)[:, None, None]
    lengths = rng.random(rng.integers(40, 150)) ** 1.5 * rng.uniform(1.5, 3) / mpp
    reach = np.interp(np.arctan2(ys, xs), np.linspace(-np.pi, np.pi, len(lengths)), lengths)
    reach = reach * np.exp(0.3 * augmentation.clouds(rng, len(view.cell), 24))
    beyond = cv2.distanceTransform((view.cell < 0.5).astype(np.uint8), cv2.DIST_L2, 3)
    hairs = np.clip((reach - beyond) * mpp, 0, 1).astype(np.float32) * (1 - view.cell) * np.float32(rng.uniform(0.6, 1))
    cytoplasm = np.average(view.density, axis=(0, 1), weights=np.maximum(view.cell - view.nucleus, 1e-6))
    view.density += (cytoplasm.astype(np.float32) - view.density) * hairs[..., None]
    view.cell = view.cell + hairs
