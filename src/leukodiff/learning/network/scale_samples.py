"""Training patches for the scale estimator: films at every scale, lone leukocytes, and things that are not blood."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leukodiff.cells import Floats, Point, RgbArray
from leukodiff.learning.network import augmentation, views
from leukodiff.learning.network.colour_masks import disc
from leukodiff.learning.network.debris import draw_debris
from leukodiff.learning.network.not_blood import not_blood
from leukodiff.learning.network.scenes import Scene
from leukodiff.smear.scale import BINS, PATCH_PX, WORKING_MPP

MOSAIC_MPP, MOSAIC_PX, MOSAICS = 0.5, 420, 120


class ScaleSample(NamedTuple):
    pixels: RgbArray
    scale_shares: Floats  # over BINS; all zero for what is not blood
    facts: Floats  # whether red cells show, and whether it is a film
    facts_known: Floats


class ScaleSampler:
    def __init__(self, scenes: Sequence[Scene], seed: int) -> None:
        self.scenes = views.Pool(scenes, 0.2, by_class=False)
        self.fields = views.Pool([scene for scene in scenes if not scene.name], 0, by_class=False)
        self.outlined = views.Pool([scene for scene in scenes if scene.cell_known], 0.4)
        rng = np.random.default_rng(seed)
        self.mosaics = [_mosaic(scenes, self.scenes.draw(rng), rng) for _ in range(min(MOSAICS, len(scenes) // 10 + 1))]

    def __call__(self, rng: Generator) -> ScaleSample:
        if rng.random() < 0.2:
            pixels = _framed(not_blood(rng, PATCH_PX), rng, rng.uniform(14, 32) if rng.random() < 0.2 else PATCH_PX)
            return ScaleSample(pixels, np.zeros(len(BINS), np.float32), *np.array([[0, 0], [1, 1]], np.float32))
        near = rng.random() < 0.55
        octave = rng.normal(np.log2(WORKING_MPP), 0.5) if near else rng.uniform(BINS[0] - 1.5, BINS[-1] + 0.7)
        mpp = float(2**octave)
        view, half_px = self._view(rng, mpp)
        density = view.density
        if rng.random() < 0.1 and mpp > 0.2:
            density += draw_debris(rng, PATCH_PX, mpp, Point(*rng.uniform(0, PATCH_PX, 2)))
        pixels = augmentation.photograph(augmentation.restain(density, rng, 1), rng, max(mpp, 0.08), 1)

        margin = max(0, round(PATCH_PX / 2 - half_px))
        red_cells = ((density[..., 1] > 0.1) & (view.cell < 0.05))[margin : -margin or None, margin : -margin or None]
        red_cells_um2 = red_cells.sum() * mpp**2
        shows = red_cells_um2 > 100
        shares = np.exp(-0.5 * ((BINS - np.clip(octave, BINS[0], BINS[-1])) / 0.1) ** 2)
        in_range = abs(octave - np.log2(WORKING_MPP)) < 1.2
        return ScaleSample(
            _framed(pixels, rng, half_px),
            (shares / shares.sum()).astype(np.float32),
            np.array([shows, 1], np.float32),
            np.array([in_range, in_range and (shows or view.cell.any())], np.float32),
        )

    def _view(self, rng: Generator, mpp: float) -> tuple[views.View, float]:
        """Return a view, and how far from its middle the picture reaches, in pixels."""
        side_um = PATCH_PX * mpp
        if rng.random() < 0.22 and self.outlined:  # a tight crop
            scene = self.outlined.draw(rng)
            view = views.look_at(scene, rng, mpp, PATCH_PX)
            if rng.random() < 0.45:
                view.density *= view.cutout(mpp)
            return view, rng.uniform(8.5, 15) / mpp
        scene = self.scenes.draw(rng)
        if side_um > 30 and rng.random() < 0.55:
            scene = self.mosaics[rng.integers(len(self.mosaics))]
            if rng.random() < 0.35 and self.fields:
                scene = self.fields.draw(rng)
        at = views.anywhere(scene, rng, side_um * 0.6)
        half_px = min(scene.layers.shape[:2]) * scene.mpp / mpp * 0.47
        return views.look_at(scene, rng, mpp, PATCH_PX, at=at), half_px


def _framed(pixels: RgbArray, rng: Generator, half_px: float) -> RgbArray:
    """Add what raw pictures have: uneven light, no colour, an eyepiece's rim, the picture's end."""
    light = pixels * np.exp(0.04 * augmentation.clouds(rng, PATCH_PX, 1))[..., None] * np.exp(-rng.uniform(0, 0.5, 3))
    if rng.random() < 0.07:
        light[:] = light.mean(axis=2, keepdims=True)
    if rng.random() < 0.05:
        way, radius = rng.normal(size=2), PATCH_PX * rng.uniform(0.5, 4)
        centre = PATCH_PX / 2 + way / np.hypot(*way) * (radius - PATCH_PX * rng.uniform(0.15, 0.5))
        light[~disc(light.shape, Point(*centre), radius)] = rng.uniform(0, 25)
    margin = round(PATCH_PX / 2 - half_px)
    if margin > 0:
        light[:margin] = light[-margin:] = light[:, :margin] = light[:, -margin:] = 0
    return augmentation.to_pixels(light)


def _mosaic(scenes: Sequence[Scene], like: Scene, rng: Generator) -> Scene:
    """A wide field, pieced together from small pictures of one laboratory, with few or many of their leukocytes."""
    pieces = [scene for scene in scenes if scene.dataset == like.dataset]
    side, kept = 60, rng.choice([0.02, 0.1, 0.7], p=[0.5, 0.3, 0.2])
    density = np.zeros((MOSAIC_PX + side, MOSAIC_PX + side, 3), np.float32)
    weight = augmentation.blurred(disc((side, side), Point(side / 2, side / 2), side * 0.46).astype(np.float32), 1)
    corners = np.mgrid[0:MOSAIC_PX:34, 0:MOSAIC_PX:34].reshape(2, -1).T
    for top, left in np.clip(rng.permutation(corners) + rng.integers(-8, 9, corners.shape), 0, MOSAIC_PX):
        scene = pieces[rng.integers(len(pieces))]
        if rng.random() < kept:
            piece = views.look_at(scene, rng, MOSAIC_MPP, side).density
        else:
            piece = views.red_cells(scene, rng, MOSAIC_MPP, side)
        under = density[top : top + side, left : left + side]
        under += (piece - under) * (weight * np.clip(piece[..., 1] * 8, 0, 1))[..., None]
    pixels = augmentation.to_pixels(augmentation.to_light(density[: MOSAIC_PX + 20, : MOSAIC_PX + 20]))
    return replace(like, layers=np.dstack([pixels, np.zeros_like(pixels[..., 0])]), mpp=MOSAIC_MPP)
