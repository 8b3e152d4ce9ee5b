"""Slides made of drawn fields, in the layouts that scanners write."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import tifffile

from leukodiff.cells import Point
from leukodiff.classes import NORMAL_LEUKOCYTES, Label
from leukodiff.demo import draw_smear

MPP = 0.5
PATCH = 500  # pixels; not a multiple of the tile, so that cells lie across the seams
CROWDING = {"m": 1.0, "t": 0.25, "g": 0.0}
WHOLE_FILM = "KKKmmmmmttgg"  # from left to right: thick, monolayer, tail, glass


@dataclass(frozen=True)
class Film:
    pixels: np.ndarray
    cells: list[tuple[Point, Label, str]]  # centre, class, and the letter of its zone


@cache
def patch(zone: str, seed: int, cells: int):
    labels = [] if zone == "g" else [NORMAL_LEUKOCYTES[(seed + cell) % 5] for cell in range(cells)]
    drawn = draw_smear(seed, (PATCH, PATCH), MPP, labels, crowding=CROWDING.get(zone, 1.0))
    pixels = drawn.pixels
    if zone == "K":
        for layer in range(3):
            cover = patch("m", 10 + layer, 0)[0] / np.percentile(pixels, 99, axis=(0, 1))
            pixels = (pixels * np.minimum(cover, 1)).astype(np.uint8)
    return pixels, drawn.cells


@cache
def draw_film(zones: str = WHOLE_FILM, rows: int = 4, cells: int = 2) -> Film:
    """One column of patches for each letter of `zones`, with `cells` leukocytes in each patch."""
    pixels, truth = np.empty((rows * PATCH, len(zones) * PATCH, 3), np.uint8), []
    for row in range(rows):
        for column, zone in enumerate(zones):
            x, y = column * PATCH, row * PATCH
            pixels[y : y + PATCH, x : x + PATCH], drawn = patch(zone, (row + column) % 3, cells)
            truth += [(Point(x + cell.centre.x, y + cell.centre.y), cell.label, zone) for cell in drawn]
    return Film(pixels, truth)


def reduced(pixels: np.ndarray, shrink: int) -> np.ndarray:
    return cv2.resize(pixels, (pixels.shape[1] // shrink, pixels.shape[0] // shrink), interpolation=cv2.INTER_AREA)


def write_svs(path: Path, pixels: np.ndarray, mpp: float | None = MPP, shrinks=(1, 4), **options) -> Path:
    options = {"compression": "jpeg", "tile": (256, 256), "photometric": "rgb", "metadata": None} | options
    description = "Aperio Image Library\ndrawn|AppMag = 20" + (f"|MPP = {mpp}" if mpp else "")
    with tifffile.TiffWriter(path) as tiff:
        for shrink in shrinks:
            tiff.write(reduced(pixels, shrink), description=description, **options)
    return path
