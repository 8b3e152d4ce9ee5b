import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as photographs

from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.errors import NotABloodFilmError
from leukodiff.smear.scale import ScaleReading, check_blood_film, load_scale_estimator, pool_scales
from leukodiff.specimen import ScaleOrigin


@pytest.mark.parametrize("red_cell_px", [12, 20, 37, 90, 250, 600])
def test_the_scale_is_found_at_any_magnification(red_cell_px):
    smear = draw_smear(seed=3, size=(360, 270), labels=[Label.NEUTROPHIL])
    mpp = 7.5 / red_cell_px
    zoom = smear.mpp / mpp
    pixels = cv2.resize(smear.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else 2)
    (scale,) = pool_scales([load_scale_estimator().measure(pixels)])
    assert scale.mpp == pytest.approx(mpp, rel=0.17)
    assert scale.origin is ScaleOrigin.RED_CELLS


def test_without_red_cells_the_scale_comes_from_leukocytes():
    labels = [Label.NEUTROPHIL, Label.LYMPHOCYTE, Label.NEUTROPHIL, Label.MONOCYTE, Label.NEUTROPHIL]
    crops = [
        draw_smear(seed=seed, size=(120, 120), labels=[label], centres=[(60, 60)], crowding=0)
        for seed, label in enumerate(labels)
    ]
    scales = pool_scales([load_scale_estimator().measure(crop.pixels) for crop in crops])
    assert {scale.origin for scale in scales} == {ScaleOrigin.LEUKOCYTES}
    assert [scale.mpp for scale in scales] == pytest.approx([0.2] * 5, rel=0.25)


def test_two_magnifications_stay_apart():
    readings = [ScaleReading(mpp, 1, 1) for mpp in (0.1, 0.104, 0.097, 0.25, 0.26, 0.24)]
    assert [scale.mpp for scale in pool_scales(readings)] == pytest.approx([0.1] * 3 + [0.25] * 3)


def test_a_bare_field_takes_the_scale_of_the_others():
    readings = [ScaleReading(0.2, 1, 1), ScaleReading(0.2, 1, 1), ScaleReading(1.3, 0, 0)]
    assert pool_scales(readings)[2].mpp == pytest.approx(0.2)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.builds(ScaleReading, st.floats(0.01, 2), st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=12))
def test_pooling_gives_every_picture_a_scale_within_those_seen(readings):
    mpps = [reading.mpp for reading in readings]
    scales = pool_scales(readings)
    assert len(scales) == len(readings)
    assert all(min(mpps) * 0.999 <= scale.mpp <= max(mpps) * 1.001 for scale in scales)
    assert pool_scales(readings[::-1]) == scales[::-1]


@pytest.mark.parametrize(
    "pixels",
    [photographs.cat(), photographs.coffee(), np.full((400, 400, 3), 230, np.uint8), np.zeros((3, 2, 3), np.uint8)],
    ids=["cat", "coffee", "glass", "speck"],
)
def test_what_is_not_a_film_is_refused(pixels):
    with pytest.raises(NotABloodFilmError, match=r"holiday\.jpg does not look like"):
        check_blood_film([load_scale_estimator().measure(pixels)], "holiday.jpg")
