import cv2
import numpy as np
import pytest

import leukodiff
from leukodiff.classes import NORMAL_LEUKOCYTES
from leukodiff.demo import draw_smear

QUALITY = {"too_few_pixels", "poor_focus", "unfamiliar_stain", "unfamiliar_cells"}


@pytest.fixture(scope="module")
def pixels():
    return draw_smear(seed=2, size=(1000, 800), labels=NORMAL_LEUKOCYTES * 3).pixels


def flags(result):
    return {flag.code for flag in result.flags} & QUALITY


def test_a_good_film_has_no_flag(pixels):
    assert flags(leukodiff.count(pixels)) == set()


def test_blur_is_flagged(pixels):
    blurred = leukodiff.count(cv2.GaussianBlur(pixels, (0, 0), 5.5))
    assert "poor_focus" in flags(blurred)


def test_too_few_pixels_are_flagged(pixels):
    assert "too_few_pixels" in flags(leukodiff.count(cv2.resize(pixels, (250, 200), interpolation=cv2.INTER_AREA)))


def test_a_strange_stain_is_flagged(pixels):
    greenish = (255 * (pixels / 255) ** np.array([1.8, 0.7, 1.2])).astype(np.uint8)
    assert "unfamiliar_stain" in flags(leukodiff.count(greenish))
