import cv2
import numpy as np
import pytest

import leukodiff
from leukodiff.classes import NORMAL_LEUKOCYTES, Label
from leukodiff.demo import draw_smear

QUALITY = {"too_few_pixels", "poor_focus", "unfamiliar_stain", "unfamiliar_cells", "cell_sheet"}


@pytest.fixture(scope="module")
def pixels():
    return draw_smear(seed=2, size=(1000, 800), labels=NORMAL_LEUKOCYTES * 3).pixels


def flags(result):
    return {flag.code for flag in result.flags} & QUALITY


def test_a_good_film_has_no_flag(pixels):
    assert flags(leukodiff.count(pixels)) == set()


@pytest.mark.parametrize(("step_px", "is_sheet"), [(46, True), (90, False)])
def test_packed_cells_are_flagged_and_near_ones_are_not(step_px, is_sheet):
    centres = [(100 + (column + row % 2 / 2) * step_px, 100 + 0.9 * row * step_px) for row, column in np.ndindex(4, 4)]
    smear = draw_smear(seed=2, size=(700, 600), labels=[Label.LYMPHOCYTE] * 16, centres=centres)
    assert ("cell_sheet" in flags(leukodiff.count(smear.pixels))) == is_sheet


def test_blur_is_flagged(pixels):
    blurred = leukodiff.count(cv2.GaussianBlur(pixels, (0, 0), 5.5))
    assert "poor_focus" in flags(blurred)


def test_too_few_pixels_are_flagged(pixels):
    assert "too_few_pixels" in flags(leukodiff.count(cv2.resize(pixels, (250, 200), interpolation=cv2.INTER_AREA)))


def test_a_strange_stain_is_flagged(pixels):
    greenish = (255 * (pixels / 255) ** np.array([1.8, 0.7, 1.2])).astype(np.uint8)
    assert "unfamiliar_stain" in flags(leukodiff.count(greenish))
