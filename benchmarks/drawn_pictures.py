"""The kinds of picture that the benchmarks count. Each function takes a seed."""

from functools import cache

import cv2
import numpy as np

from leukodiff.classes import NORMAL_LEUKOCYTES
from leukodiff.demo import draw_cell, draw_smear

SHARES = [0.55, 0.3, 0.08, 0.05, 0.02]
DIFFERENT_CELLS = 199


def save(pixels, path):
    cv2.imwrite(str(path), pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])


def field(seed):
    return draw_smear(seed, (1600, 1200), 0.1, _labels(seed, 3)).pixels


def phone(seed):
    """A round field of 12 megapixels, with the noise that makes a phone's files slow to decode."""
    pixels = draw_smear(seed, (1000, 750), 0.24, _labels(seed, 2), centres=[(400, 300), (620, 480)]).pixels
    pixels = pixels * cv2.circle(np.full((750, 1000, 1), 0.04), (500, 375), 370, 1, -1)
    noise = np.tile(np.random.default_rng(seed).normal(0, 3, (1000, 1000, 1)).astype(np.float32), (3, 4, 1))
    return np.clip(cv2.resize(pixels.astype(np.float32), (4000, 3000)) + noise, 0, 255).astype(np.uint8)


def largest_phone(seed):
    return cv2.resize(phone(seed), (16320, 12240))


def crop(seed):
    """Drawing takes longer than counting, so the cells come round again, each time shifted."""
    return np.roll(_cell(seed % DIFFERENT_CELLS, 0.1)[0], seed // DIFFERENT_CELLS, axis=0)


def crowded(seed):
    """Fifteen cells, which come round again, among red cells that never do."""
    rng = np.random.default_rng(seed)
    pixels = draw_smear(rng, (640, 480), 0.25, []).pixels.copy()
    for place in range(15):
        cell, mask = _cell(int(rng.integers(DIFFERENT_CELLS)), 0.25)
        top, left = 16 + 152 * (place // 5), 124 * (place % 5)
        pixels[top : top + len(cell), left : left + len(cell)][mask > 0] = cell[mask > 0]
    return pixels


@cache
def _cell(seed, mpp):
    return draw_cell(_labels(seed, 1)[0], seed, mpp)


def _labels(seed, count):
    return [NORMAL_LEUKOCYTES[index] for index in np.random.default_rng(seed).choice(5, count, p=SHARES)]
