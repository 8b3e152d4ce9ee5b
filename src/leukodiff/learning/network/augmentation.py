"""Random changes of stain and optics, to make a cell look as if another laboratory had photographed it.

Stain adds up in optical density, so most of the work is done there: `(rows, columns, 3)` float32, 0 for bare glass.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from leukodiff.cells import Floats, RgbArray
from leukodiff.smear.lighting import GLASS
from leukodiff.smear.stain import FLARE


def to_light(density: Floats) -> Floats:
    return np.asarray(cv2.exp(-density) * (GLASS + FLARE) - FLARE, np.float32)


def to_pixels(light: Floats) -> RgbArray:
    return np.asarray(cv2.convertScaleAbs(np.maximum(light, 0)), np.uint8)


def factor(rng: Generator, most: float) -> float:
    """A random factor between 1 / `most` and `most`."""
    return float(most ** rng.uniform(-1, 1))


def blurred(image: Floats, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), max(sigma_px, 0.1)), np.float32)


def clouds(rng: Generator, side: int, bumps: int) -> Floats:
    """Smooth noise of about unit spread, with `bumps` ups and downs across the square."""
    coarse = rng.standard_normal((bumps + 1, bumps + 1), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def borrow_stain(density: Floats, own: Sequence[float], other: Sequence[float]) -> Floats:
    """Scale each channel so that a nucleus of density `own` takes the colour `other`."""
    if not own or not other:
        return density
    gains = np.clip(np.maximum(other, 0.15) / np.maximum(own, 0.15), 0.45, 2.2)
    return np.asarray(cv2.transform(density, np.diag(gains)), np.float32)


def restain(density: Floats, rng: Generator, strength: float) -> Floats:
    """Change the depth, contrast, saturation and hue of the stain."""
    power = factor(rng, 1 + 0.45 * strength)
    if strength > 0.3:
        density = density * cv2.exp(cv2.log(np.abs(density) + np.float32(1e-6)) * np.float32(power - 1))
    grey = np.full((3, 3), 1 / 3)
    saturation = grey + factor(rng, 1 + 0.8 * strength) * (np.eye(3) - grey)
    mix = np.eye(3) + rng.normal(0, 0.075 * strength, (3, 3))
    gains = np.exp(rng.normal(0, 0.13 * strength, 3)) * factor(rng, 1 + 0.6 * strength) * (1 - 0.12 * strength)
    return np.asarray(cv2.transform(density, np.diag(gains) @ mix @ saturation), np.float32)


def with_dark_rims(density: Floats, rng: Generator) -> Floats:
    """A closed condenser, or a dry film, bends light away at the edge of every cell."""
    green = np.minimum(density[..., 1], 0.5)
    slope = cv2.magnitude(cv2.Sobel(green, -1, 1, 0), cv2.Sobel(green, -1, 0, 1)) / 4
    return np.asarray(density + slope[..., None] * rng.uniform(0.3, 1.3) * np.exp(rng.normal(0, 0.2, 3)), np.float32)


def photograph(density: Floats, rng: Generator, mpp: float, strength: float) -> RgbArray:
    """Return the square as some microscope and camera would show it after the lighting has been evened out."""
    side = len(density)

    def sometimes(share: float) -> bool:
        return bool(rng.random() < share * strength)

    if sometimes(0.35):  # stained plasma, dirty glass
        dirt = clouds(rng, side, int(rng.integers(2, side // 4)))
        density = density + dirt[..., None] * np.float32(rng.uniform(0, 0.04))
    light = to_light(density + rng.normal(rng.normal(0, 0.04), 0.025, 3).astype(np.float32) * np.float32(strength))
    if sometimes(0.4):  # flare
        light += (GLASS - light) * np.float32(rng.uniform(-0.1, 0.35))
    if sometimes(0.5):
        light = blurred(light, rng.uniform(0.08, 0.45) * (1.6 if sometimes(0.12) else 1) / mpp)
    if sometimes(0.3):  # cameras resolve colour worse than brightness
        colour = light - light[..., 1:2]
        light += blurred(colour, rng.uniform(0.2, 0.7) / mpp) - colour
    sensor_px = side
    if sometimes(0.35):
        sensor_px = min(side, round(side * mpp / rng.uniform(0.25, 0.62)))
        light = np.asarray(cv2.resize(light, (sensor_px, sensor_px), interpolation=cv2.INTER_AREA), np.float32)
    if sometimes(0.45):
        noise = rng.standard_normal((sensor_px, sensor_px, 1), np.float32)
        light += noise * np.float32(rng.uniform(0, 6))
    if sometimes(0.4):  # sharpening in the camera
        light += (light - blurred(light, rng.uniform(0.25, 0.9) / mpp)) * np.float32(rng.uniform(0.2, 1.6))
    pixels = to_pixels(light)
    if sometimes(0.15):  # overexposure
        pixels = np.minimum(to_pixels(light * np.float32(rng.uniform(1, 1.3))), GLASS)
    if sometimes(0.35):
        _, jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 95))])
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.uint8)
    how = cv2.INTER_LINEAR if rng.random() < 0.5 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (side, side), interpolation=how), np.uint8)
