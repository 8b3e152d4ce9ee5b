"""Each step of Ramesh et al., on shapes whose answer is known."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import Delaunay
from skimage.measure import regionprops
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from leukodiff.classes import Label
from leukodiff.demo import draw_cell
from leukodiff.methods import masks
from leukodiff.methods.fitted import Groups
from leukodiff.methods.ramesh import comparison, detection, features, lobes, segmentation
from leukodiff.methods.ramesh.discriminant import Discriminant, fisher_axes
from leukodiff.methods.ramesh.segmentation import MPP
from leukodiff.smear.lighting import GLASS, even_lighting

ROWS, COLUMNS = np.mgrid[:112, :112]
NUCLEUS, CYTOPLASM, RED_CELL = (70, 30, 140), (170, 160, 215), (215, 160, 165)


def disc(radius, x=56, y=56):
    return np.hypot(COLUMNS - x, ROWS - y) <= radius


def boundary_of(mask):
    [contour] = masks.contours(mask)
    return lobes.trace(contour)


def painted(*layers):
    window = np.full((112, 112, 3), GLASS, np.uint8)
    for mask, colour in layers:
        window[mask] = colour
    return window


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


DUMBBELL = disc(16, 41) | disc(16, 71)
HORSESHOE = disc(24) & ~disc(12) & ~((abs(ROWS - 56) < 12) & (COLUMNS > 56))
RED_CELLS = disc(14, 94) | disc(14, 16, 20) | disc(14, 30, 96)
CELL = painted((RED_CELLS, RED_CELL), (disc(25), CYTOPLASM), (disc(15), NUCLEUS))


@pytest.mark.parametrize(("gap_um", "cells"), [(2, 1), (5, 1), (6, 2)])
def test_nuclei_closer_than_5_52_um_are_one_cell(gap_um, cells):
    assert len(detection.cell_centres(disc(10, 30) | disc(10, 50 + gap_um / MPP), MPP)) == cells


def test_two_whole_nuclei_side_by_side_stay_two_and_a_speck_is_none():
    assert len(detection.cell_centres(disc(18, 30) | disc(18, 76) | disc(3, 56, 105), MPP)) == 2


def test_the_published_saturation_misses_a_pale_stain_that_the_following_one_finds():
    pale = painted((RED_CELLS, RED_CELL), (disc(15), (150, 115, 195)))
    assert not detection.published_nucleus_pixels(pale).any()
    assert np.array_equal(detection.published_nucleus_pixels(CELL), disc(15))
    floor = detection.saturation_floor([pale], MPP)
    assert dice(detection.nucleus_pixels(detection.purple_saturation(pale, MPP), MPP, floor), disc(15)) > 0.93


def test_the_floor_rises_above_purple_red_cells():
    assert detection.saturation_floor([painted((RED_CELLS, (150, 120, 180)))], MPP) > 60 / 180 + 0.05


@pytest.mark.parametrize("segment", [segmentation.segment, segmentation.segment_as_published])
def test_a_touching_red_cell_is_left_out(segment):
    parts = segment(CELL)
    assert dice(parts.cell, disc(25)) > 0.96
    assert dice(parts.nucleus, disc(15)) > 0.94
    assert parts.red_cells[disc(10, 96)].all()
    assert parts.background[0, -1]


def test_holes_are_filled_and_thin_scraps_opened_away():
    scrap = (abs(ROWS - 56) < 3) & (COLUMNS > 56)
    assert dice(segmentation.clean_cell((disc(25) & ~disc(5, 40)) | scrap, disc(8)), disc(25)) > 0.99


def test_a_neighbour_is_not_taken_for_the_cell_in_the_middle():
    assert not segmentation.central_nucleus(disc(10, 101, 101))[0].any()


def test_a_circle_has_the_curvature_perimeter_and_roundness_of_its_radius():
    boundary = boundary_of(disc(30))
    assert abs(boundary.curvature.mean()) == pytest.approx(1 / 30, rel=0.08)
    perimeter = lobes.perimeter_of(masks.contours(disc(30))[0])
    assert perimeter == pytest.approx(2 * np.pi * 30, rel=0.02)
    assert lobes.roundness(disc(30).sum(), perimeter) == pytest.approx(1, abs=0.03)


def test_the_adaptive_threshold_keeps_sharp_corners_and_drops_round_ones():
    place = np.arange(200)
    curvature = 0.1 + 0.01 * np.cos(2 * np.pi * place / 50) - 0.9 * (place == 100) + 0.5 * (place == 0)
    assert lobes.curvature_maxima(curvature).tolist() == [0, 100]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.integers(3, 12))
def test_delaunay_edges_agree_with_scipy(seed, count):
    points = np.random.default_rng(seed).uniform(0, 100, (count, 2))
    ours = lobes.delaunay_edges(lobes.Boundary(points, points, np.ones(count)), np.arange(count))
    theirs = {frozenset(pair) for a, b, c in Delaunay(points).simplices for pair in ((a, b), (b, c), (a, c))}
    # Only a sliver of a triangle along the hull may be lacking.
    assert set(map(frozenset, ours)) <= theirs
    assert len(ours) >= len(theirs) - 1


def test_each_geometric_rule_drops_its_own_kind_of_edge():
    points = np.array([[56, 44], [56, 68], [80, 56], [110, 56]], float)
    tangents = np.array([[1, 0], [-1, 0], [-1, 0], [1, 0]], float)
    boundary = lobes.Boundary(points, tangents, np.array([-1, -1, -1, 1.0]))
    edges = np.array([[0, 1], [0, 2], [0, 3]])
    assert lobes.inside_nucleus(edges, boundary, disc(26)).tolist() == [[0, 1], [0, 2]]
    assert lobes.opposite_tangents(edges, boundary).tolist() == [[0, 1], [0, 2]]
    assert lobes.perpendicular(edges, boundary).tolist() == [[0, 1]]
    assert lobes.same_curvature(edges, boundary).tolist() == [[0, 1], [0, 2]]


def test_the_edge_that_survives_crosses_the_waist():
    boundary = boundary_of(DUMBBELL)
    *_, (_, edges) = lobes.geometric_rules(boundary, DUMBBELL)
    assert any(np.allclose(boundary.points[edge, 0], 56, atol=1.5) for edge in edges)


@pytest.mark.parametrize(
    ("nucleus", "pink", "segmented", "rule"),
    [
        (disc(20), 0, False, "round"),
        ((abs(ROWS - 56) < 6) & (abs(COLUMNS - 56) < 35), 0, False, "convex"),
        (disc(20), 0.35, True, "pink"),
        (disc(10, 40) | disc(10, 70), 0, True, "2 parts"),
        (disc(14, 44, 44) | disc(14, 70, 44) | disc(14, 44, 70), 0, True, "geometric"),
        (disc(-1), 0, False, "0 parts"),
    ],
)
def test_step_one_names_the_rule_that_decided(nucleus, pink, segmented, rule):
    answer, reason = lobes.is_segmented(nucleus, pink)
    assert answer == segmented
    assert rule in reason


def test_shape_features_agree_with_scikit_image():
    oval = cv2.ellipse(np.zeros((112, 112), np.uint8), (56, 56), (36, 18), 30, 0, 360, 1, cv2.FILLED)
    [theirs], ours = regionprops(oval), features.measure_shape(oval > 0)
    assert ours.area == theirs.area * MPP**2
    assert ours.eccentricity == pytest.approx(theirs.eccentricity, abs=0.01)
    assert ours.orientation == pytest.approx(30, abs=1)
    assert features.measure_shape(HORSESHOE).solidity == pytest.approx(
        regionprops(HORSESHOE.view(np.uint8))[0].solidity, abs=0.03
    )


def test_the_twenty_features_of_a_plain_cell():
    parts = segmentation.Segmentation(~disc(25), RED_CELLS, disc(25), disc(15))
    values = dict(zip(features.FEATURES, features.measure(CELL, parts), strict=True))
    assert len(values) == 20
    assert values["nucleus_circularity"] == pytest.approx(1, abs=0.06)
    assert values["nucleus_to_cell"] == pytest.approx(0.36, abs=0.01)
    assert values["nucleus_to_cytoplasm"] == pytest.approx(0.36 / 0.64, abs=0.02)
    assert [values[f"cytoplasm_{name}"] for name in ("red", "green", "blue")] == pytest.approx(CYTOPLASM)
    assert values["cytoplasm_entropy"] == values["segmented"] == 0
    assert features.entropy(np.arange(8, dtype=np.uint8)) == 3


def test_the_discriminant_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(5), [900, 300, 100, 400, 200])
    values = rng.normal(size=(5, 20))[classes] * 0.4 + rng.normal(size=(len(classes), 20)) @ rng.normal(size=(20, 20))
    groups = Groups.one_a_class(classes)
    assert fisher_axes(values, groups).shape == (20, 4)
    theirs = LinearDiscriminantAnalysis().fit(values, classes).predict_proba(values)
    assert Discriminant.fit(values, groups).posteriors(values) == pytest.approx(theirs, abs=0.02)


def test_a_class_in_two_stains_is_learnt_as_two_groups():
    members = np.repeat([0, 1, 2], 50)
    values = np.array([[-5, 0], [5, 0], [0, 0]])[members] + np.random.default_rng(0).normal(0, 0.5, (150, 2))
    groups = Groups(members, np.array([0, 0, 1]))
    assert np.array_equal(Discriminant.fit(values, groups).posteriors(values).argmax(axis=1), groups.owners[members])


def test_the_toggle_sharpens_a_ramp_and_leaves_a_step():
    ramp = np.tile(np.array([50, 50, 50, 80, 170, 200, 200, 200], np.uint8), (3, 1))
    assert comparison.toggle(ramp, slope=0)[1].tolist() == [50] * 4 + [200] * 4
    step = np.where(ramp > 100, 200, 50).astype(np.uint8)
    assert np.array_equal(comparison.toggle(step), step)


def test_the_comparison_method_segments_and_measures_a_drawn_cell():
    pixels, truth = draw_cell(Label.MONOCYTE, 2, MPP, 28)
    window = even_lighting(pixels, MPP)
    cell, nucleus = comparison.segment(window)
    assert dice(cell, truth > 0) > 0.85
    assert dice(nucleus, truth == 255) > 0.9
    assert len(comparison.measure(window, cell, nucleus)) == 21
    assert comparison.rectangularity(disc(20), 2 * np.pi * 20 * MPP) == pytest.approx(4 / np.pi, rel=0.04)
