"""Patches of things that are not a blood film: everyday photographs, drawn tissue, patterns and bare glass."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data as samples
from sklearn.datasets import load_sample_images

from leukodiff.cells import Floats, Point, RgbArray
from leukodiff.learning.network import augmentation
from leukodiff.learning.network.augmentation import blurred, clouds
from leukodiff.learning.network.debris import draw_debris

# These come inside scikit-image's wheel. Its cat and coffee pictures are left out, to test with.
PHOTOGRAPHS = (
    "astronaut", "brick", "camera", "coins", "grass", "gravel", "hubble_deep_field", "immunohistochemistry",
    "moon", "page", "retina", "rocket", "text",
)  # fmt: skip
HAEMATOXYLIN, EOSIN = np.array([0.95, 1.2, 0.5]), np.array([0.18, 0.8, 0.35])


def not_blood(rng: Generator, side: int) -> RgbArray:
    kind = rng.random()
    if kind < 0.3:
        return _photograph(rng, side)
    if kind < 0.4:
        return _shapes(rng, side)
    density = _tissue(rng, side) if kind < 0.8 else _dyed(rng, side) if kind < 0.92 else _glass(rng, side)
    return augmentation.photograph(augmentation.restain(density, rng, 0.8), rng, 0.5, 1)


@cache
def _photographs() -> list[RgbArray]:
    pictures = [getattr(samples, name)() for name in PHOTOGRAPHS] + list(load_sample_images().images)
    return [picture if picture.ndim == 3 else np.dstack([picture] * 3) for picture in pictures]


def _photograph(rng: Generator, side: int) -> RgbArray:
    picture = _photographs()[rng.integers(len(_photographs()))]
    reach = min(round(side * 2 ** rng.uniform(-1.5, 3)), *picture.shape[:2])
    top, left = (rng.integers(length - reach + 1) for length in picture.shape[:2])
    patch = cv2.resize(picture[top : top + reach, left : left + reach], (side, side), interpolation=cv2.INTER_AREA)
    channels = rng.permutation(3) if rng.random() < 0.5 else np.arange(3)
    return np.ascontiguousarray(np.rot90(patch, int(rng.integers(4)))[..., channels], np.uint8)


def _shapes(rng: Generator, side: int) -> RgbArray:
    """Charts, screenshots and noise."""
    canvas = np.full((side, side, 3), 255 if rng.random() < 0.5 else rng.integers(256, size=3), np.uint8)
    for _ in range(rng.integers(0, 25)):
        draw = cv2.line if rng.random() < 0.5 else cv2.rectangle
        start, end = rng.integers(-side // 2, side * 3 // 2, (2, 2)).tolist()
        draw(canvas, start, end, rng.integers(256, size=3).tolist(), int(rng.integers(1, 9)))
    noise = rng.standard_normal(canvas.shape, np.float32) * np.float32(rng.choice([0, 8, 90]))
    return augmentation.to_pixels(canvas + blurred(noise, rng.uniform(0, 1.5)))


def _dyed(rng: Generator, side: int) -> Floats:
    """A photograph's texture in the colours of a tissue section."""
    darkness = 1 - _photograph(rng, side).mean(axis=2, dtype=np.float32)[..., None] / 255
    darkness = (darkness - darkness.min()) / (np.ptp(darkness) + 0.05)
    return np.asarray(darkness * EOSIN * rng.uniform(0.3, 1.3) + darkness**3 * HAEMATOXYLIN * rng.random(), np.float32)


def _tissue(rng: Generator, side: int) -> Floats:
    """Fibrous stroma with gaps, and nuclei of any size and number."""
    grain = 2 ** rng.uniform(-1.3, 1.5)
    stretch = np.asarray(cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 180), 1), float)
    stretch[:, 0] /= rng.uniform(1, 5)
    rough = sum(clouds(rng, side, max(2, round(side / size / grain))) * rng.uniform(0.2, 1) for size in (2, 4, 9))
    fibres = cv2.warpAffine(
        np.asarray(rough), stretch, (side, side), flags=cv2.WARP_INVERSE_MAP | 1, borderMode=cv2.BORDER_REFLECT
    )
    solid = np.clip((clouds(rng, side, int(rng.integers(2, 7))) + 0.6 * fibres + rng.uniform(0, 2.5)) * 2, 0, 1)
    stroma = solid * np.exp(rng.uniform(0.1, 0.5) * fibres) * rng.uniform(0.2, 1)
    nuclei = np.zeros((side, side), np.float32)
    for _ in range(int(min(120, rng.uniform(0, 1) ** 2 * 50 / grain**2))):
        axes = [max(1, round(grain * rng.uniform(*radius))) for radius in ((3, 7), (1.5, 4.5))]
        cv2.ellipse(nuclei, rng.integers(side, size=2).tolist(), axes, rng.uniform(0, 180), 0, 360, rng.random(), -1)
    nuclei = blurred(nuclei, 0.5 * grain) * np.exp(0.25 * clouds(rng, side, side // 2)) * rng.uniform(0.8, 1.8)
    counterstain = EOSIN + HAEMATOXYLIN * rng.uniform(0, 0.5)
    return np.asarray(stroma[..., None] * counterstain + (nuclei * solid)[..., None] * HAEMATOXYLIN, np.float32)


def _glass(rng: Generator, side: int) -> Floats:
    density = np.zeros((side, side, 3), np.float32)
    for _ in range(rng.integers(3)):
        density += draw_debris(rng, side, rng.uniform(0.3, 1.5), Point(*rng.uniform(0, side, 2)))
    return density
