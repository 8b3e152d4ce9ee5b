import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leukodiff.cells import Box
from leukodiff.classes import Label
from leukodiff.demo import draw_cell, draw_smear
from leukodiff.smear.lighting import GLASS, estimate_lighting, even_lighting, film_box, without_reticle

Y, X = np.mgrid[:480, :640]
FROM_MIDDLE = np.hypot(X - 320, Y - 240)[..., None]


def badly_lit(pixels):
    return (pixels * (1 - 0.45 * (FROM_MIDDLE / 400) ** 2) * (0.75 + X[..., None] / 2600) * (1, 0.9, 0.6)).astype(
        np.uint8
    )


@pytest.mark.parametrize("crowding", [0.3, 1.0, 1.6])
def test_a_vignette_and_a_cast_are_removed(crowding):
    pixels = draw_smear(1, (640, 480), 0.3, [Label.MONOCYTE], crowding=crowding).pixels
    assert np.abs(even_lighting(badly_lit(pixels), 0.3).astype(int) - even_lighting(pixels, 0.3)).mean() < 4


def test_bare_glass_gets_one_value():
    error = np.abs(even_lighting(badly_lit(np.full((480, 640, 3), 240)), 0.3).astype(int) - GLASS)
    assert error.mean() < 2
    assert error.max() < 20  # in the very corners, which had half the light


@pytest.mark.parametrize("black", [0, 35])
def test_a_surround_looks_like_glass_and_is_not_film(smear, black):
    pixels = np.where(FROM_MIDDLE < 260, smear.pixels, black).astype(np.uint8)
    lighting = estimate_lighting(pixels, 0.2)
    even, inside = lighting.apply(pixels), FROM_MIDDLE[..., 0] < 240
    assert (even[FROM_MIDDLE[..., 0] >= 260] == GLASS).all()
    assert np.abs(even.astype(int) - even_lighting(smear.pixels, 0.2))[inside].mean() < 4
    assert lighting.shows_film([(320, 240), (20, 20), (320, -1)]).tolist() == [True, False, False]


def test_a_dark_nucleus_in_the_corner_is_no_surround(smear):
    pixels = smear.pixels.copy()
    pixels[np.hypot(X - 10, Y - 10) < 35] = 20
    assert estimate_lighting(pixels, 0.2).surround is None


def test_a_tight_crop_is_lit_like_the_wide_one():
    wide = draw_cell(Label.MONOCYTE, 2, 0.2)[0]
    tight = np.s_[40:140, 40:140]
    assert np.abs(even_lighting(wide[tight], 0.2).astype(int) - even_lighting(wide, 0.2)[tight]).mean() < 5


@given(x=st.integers(-80, 600), y=st.integers(-80, 440))
def test_a_window_is_lit_as_its_part_of_the_field(smear, x, y):
    pixels = badly_lit(smear.pixels)
    lighting, part = estimate_lighting(pixels, 0.2), np.s_[y + 100 : y + 200, x + 100 : x + 200]
    frame = ((100, 100), (100, 100), (0, 0))
    window = lighting.apply(np.pad(pixels, frame)[part], Box(x, y, 100, 100))
    assert np.abs(window.astype(int) - np.pad(lighting.apply(pixels), frame, constant_values=GLASS)[part]).max() <= 1


@given(rows=st.integers(1, 90), columns=st.integers(1, 400), top=st.integers(1, 256), mpp=st.floats(0.01, 3))
def test_any_pixels_at_all_can_be_lit(rows, columns, top, mpp):
    pixels = np.random.default_rng(0).integers(0, top, (rows, columns, 3), np.uint8)
    assert even_lighting(pixels, mpp).shape == pixels.shape


def test_a_dark_clump_at_the_side_is_film(smear):
    pixels = smear.pixels.copy()
    pixels[np.hypot((X - 300) / 2, Y - 470) < 45] = 45, 15, 70
    assert estimate_lighting(pixels, 0.2).shows_film([(300, 460)]).all()


@pytest.mark.parametrize("seed", range(6))
def test_cells_on_perfectly_flat_glass_are_all_film(seed):
    drawn = draw_smear(seed, (300, 240), 0.5, crowding=0.2 + seed / 8)
    pixels = np.where(drawn.pixels.min(axis=2, keepdims=True) > 225, 255, drawn.pixels).astype(np.uint8)
    assert estimate_lighting(pixels, 0.5).surround is None
    assert film_box(pixels) == (0, 0, 300, 240)


@pytest.mark.parametrize("canvas", [0, 60, 128, 255, (30, 70, 140)])
def test_a_field_in_a_window_is_lit_as_it_is_alone(smear, canvas):
    field, screen = (smear.pixels * (0.8, 0.8, 0.7)).astype(np.uint8), np.full((1080, 1920, 3), canvas, np.uint8)
    screen[:70], screen[70:, :300], screen[300:780, 700:1340] = 225, 240, field
    for row in range(100, 1000, 40):
        cv2.putText(screen, "Exposure 12 ms", (20, row), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (20, 20, 20), 2)
        cv2.circle(screen, (400 + row, 35), 18, (90, row // 9, 160), cv2.FILLED)
    assert film_box(screen) == pytest.approx((700, 300, 640, 480), abs=12)
    lighting = estimate_lighting(screen, 0.2)
    difference = cv2.absdiff(lighting.apply(screen)[300:780, 700:1340], even_lighting(field, 0.2))
    assert difference[6:-6, 6:-6].mean() < 2
    assert lighting.shows_film([(1000, 500), (690, 500), (100, 500), (500, 35)]).tolist() == [True, *[False] * 3]


@pytest.mark.parametrize(("gap", "colour"), [(5, 0), (12, 0), (40, 15), (16, 255), (16, 128)])
def test_each_field_of_a_mosaic_is_lit_as_it_is_alone(gap, colour):
    fields = [draw_smear(seed, (320, 240), 0.3, [Label.MONOCYTE]).pixels for seed in range(4)]
    padded = [
        np.pad((field * exposure).astype(np.uint8), ((0, gap), (0, gap), (0, 0)), constant_values=colour)
        for field, exposure in zip(fields, (0.9, 0.7, 0.8, 0.65), strict=True)
    ]
    even = even_lighting(np.vstack([np.hstack(padded[:2]), np.hstack(padded[2:])]), 0.3)
    for index, field in enumerate(fields):
        own = even[index // 2 * (240 + gap) :, index % 2 * (320 + gap) :][:240, :320]
        assert cv2.absdiff(own, even_lighting(field, 0.3))[8:-8, 8:-8].mean() < 3


@pytest.mark.parametrize(("width", "slant"), [(2, 0), (5, 0), (10, 0), (4, 150)])
def test_a_crosshair_is_painted_out_and_hides_nothing(smear, width, slant):
    clean = np.where(FROM_MIDDLE < 300, smear.pixels, 8).astype(np.uint8)
    pixels = clean.copy()
    for ends in [(0, 250 - slant), (640, 250 + slant)], [(320 + slant, 0), (320 - slant, 480)]:
        cv2.line(pixels, *ends, (10, 10, 10), width)
    lighting = estimate_lighting(pixels, 0.2)
    assert lighting.shows_film([(320, 250), *(cell.centre for cell in smear.cells)]).all()
    assert without_reticle(pixels)[FROM_MIDDLE[..., 0] < 280].max(axis=1).min() > 60
    under = (pixels != clean).any(axis=2) & (FROM_MIDDLE[..., 0] < 280)
    assert cv2.absdiff(lighting.apply(pixels), even_lighting(clean, 0.2))[under].mean() < 25
