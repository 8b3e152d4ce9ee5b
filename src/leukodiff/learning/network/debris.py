"""Drawn debris. No public set has an artefact class, so these model-labelled examples stand in for one."""

import cv2
import numpy as np
from numpy.random import Generator

from leukodiff.cells import Floats, Point
from leukodiff.learning.network.augmentation import blurred, clouds
from leukodiff.learning.network.colour_masks import disc

STAIN_DENSITY = np.array([1.0, 1.5, 0.6], np.float32)


def draw_debris(rng: Generator, side: int, mpp: float, centre: Point, *, blots: bool = True) -> Floats:
    """Return the optical density of one piece of debris around `centre`.

    A classifier that learns smooth `blots` takes smooth nuclei for them, so it is shown none.
    """
    form = rng.choice(len(_FORMS), p=[0.4, 0.22, 0.14, 0.1, 0.14] if blots else [0.7, 0, 0.2, 0.1, 0])
    shape = _FORMS[form](rng, side, mpp, centre)
    colour = STAIN_DENSITY * np.exp(rng.normal(0, 0.2, 3))
    if form > 0 and rng.random() < 0.65:  # only precipitate is always the colour of the stain
        colour = np.exp(rng.normal(0.2, 0.12 if rng.random() < 0.7 else 0.8, 3))
    shape = blurred(shape, rng.uniform(0.1, 0.45) / mpp)
    return np.asarray(shape[..., None] * colour * rng.uniform(0.5, 1.6), np.float32)


def _precipitate(rng: Generator, side: int, mpp: float, centre: Point) -> Floats:
    """A loose heap of grains, or a clump of platelets."""
    fine = max(1, round(mpp / 0.2))  # grains are smaller than a coarse pixel
    canvas = np.zeros((side * fine, side * fine), np.float32)
    spread, grain = rng.uniform(1, 4.5), rng.uniform(0.2, 1.0)
    heaps = rng.normal(0, spread * 0.7, (rng.integers(1, 6), 2))
    heaps -= heaps.mean(axis=0)
    for _ in range(int(np.clip(rng.uniform(0.5, 2.5) * spread**2 / grain**2, 4, 120))):
        x, y = (np.array(centre) + (heaps[rng.integers(len(heaps))] + rng.normal(0, spread * 0.5, 2)) / mpp) * fine
        radius = max(1, round(grain * rng.uniform(0.4, 1.4) / mpp * fine))
        cv2.circle(canvas, (round(x), round(y)), radius, rng.uniform(0.4, 1.4), cv2.FILLED)
    return np.asarray(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA), np.float32)


def _flake(rng: Generator, side: int, mpp: float, centre: Point) -> Floats:
    """An angular, nearly opaque speck."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(5, 14)))
    radii = rng.uniform(1.5, 8) * rng.uniform(0.3, 1.2, len(angles)) / mpp
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
    canvas = np.zeros((side, side), np.float32)
    cv2.fillPoly(canvas, [np.round(corners - corners.mean(axis=0) + centre).astype(np.int32)], 1.3)
    return np.asarray(canvas * np.exp(0.35 * clouds(rng, side, max(2, round(side * mpp / 2.5)))), np.float32)


def _fibre(rng: Generator, side: int, mpp: float, centre: Point) -> Floats:
    """A fibre, a scratch, a pointer or a scale bar."""
    along = np.linspace(-1, 1, 12)[:, None]
    path = centre + (along * rng.normal(0, 14, 2) + along**2 * rng.normal(0, 5, 2) * rng.integers(2)) / mpp
    canvas = np.zeros((side, side), np.float32)
    cv2.polylines(canvas, [np.round(path).astype(np.int32)], False, 1.2, max(1, round(rng.uniform(0.6, 3.5) / mpp)))
    return canvas


def _lettering(rng: Generator, side: int, mpp: float, centre: Point) -> Floats:
    canvas = np.zeros((side, side), np.uint8)
    height = rng.uniform(2.5, 9) / mpp
    text = "".join(rng.choice(list("0123456789um xX"), 5))
    corner = (round(centre.x - 2.2 * height), round(centre.y + height / 2))
    cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, height / 22, 255, max(1, round(height / 7)))
    return np.asarray(canvas / np.float32(160), np.float32)


def _shadow(rng: Generator, side: int, mpp: float, centre: Point) -> Floats:
    """Dust out of focus, or the ring of a bubble."""
    radius = rng.uniform(2, 9) / mpp
    shape = disc((side, side), centre, radius).astype(np.float32)
    if rng.random() < 0.5:
        return shape - disc((side, side), centre, radius * rng.uniform(0.6, 0.9))
    return blurred(shape, radius * rng.uniform(0.35, 0.6))


_FORMS = (_precipitate, _flake, _fibre, _lettering, _shadow)
