import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from leukodiff.cells import Outline
from leukodiff.reports.measurements import Measurements, measure


def polygon(shape, mpp=1.0, at=(0, 0)):
    return np.float32(np.array(shape.exterior.coords[:-1]) / mpp + at)


def beads(count, neck_um):
    """Lobes 4 µm wide in a row, on a thread."""
    centres = [(5 * number, 0) for number in range(count)]
    thread = shapely.LineString([centres[0], centres[-1]]).buffer(neck_um / 2)
    return shapely.union_all([thread, *(shapely.Point(centre).buffer(2) for centre in centres)])


@given(st.floats(0.08, 0.6), st.integers(0, 200_000))
def test_a_round_cell_measures_the_same_at_any_scale_and_place(mpp, place):
    cell, nucleus = (polygon(shapely.Point(0, 0).buffer(radius), mpp, (place, place)) for radius in (6, 3))
    expected = (36 * math.pi, 12, 1, 9 * math.pi, 27 * math.pi, 0.25, 1, 1, 1)
    assert measure(Outline(cell, (nucleus,)), mpp) == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(("count", "neck_um", "lobes"), [(2, 0.5, 2), (3, 2, 3), (5, 1, 5), (3, 3.8, 1)])
def test_lobes_are_parted_by_necks_and_a_band_has_none(count, neck_um, lobes):
    nucleus = beads(count, neck_um)
    bent = shapely.union(nucleus, shapely.LineString([(0, 0), (0, 6)]).buffer(1.9)) if lobes == 1 else nucleus
    assert measure(Outline(polygon(bent.convex_hull.buffer(2)), (polygon(bent),)), 1).lobes == lobes


def test_separate_pieces_are_lobes_but_specks_are_not():
    pieces = [shapely.Point(x, 0).buffer(radius) for x, radius in ((-3, 2), (3, 1.2), (0.5, 0.3))]
    assert measure(Outline(polygon(shapely.Point(0, 0).buffer(7)), tuple(map(polygon, pieces))), 1).lobes == 2


def test_what_is_not_outlined_is_not_measured():
    assert measure(None, 0.2) == Measurements()
    assert measure(Outline(polygon(shapely.box(0, 0, 2, 2)), ()), 1)[::3] == (4, None, None)
