"""The drawn smear is repeatable, true to size, and agrees with its own truth."""

from itertools import combinations
from math import dist

import numpy as np
import pytest

from leukodiff.classes import Label
from leukodiff.demo import DRAWABLE, draw_cell, draw_smear
from leukodiff.errors import InputError


def test_the_seed_fixes_the_picture():
    assert np.array_equal(draw_smear(3).pixels, draw_smear(3).pixels)
    assert not np.array_equal(draw_smear(3).pixels, draw_smear(4).pixels)


def test_the_truth_matches_the_pixels():
    smear = draw_smear(1, (900, 700), labels=DRAWABLE)
    assert smear.pixels.shape == (700, 900, 3)
    assert tuple(cell.label for cell in smear.cells) == DRAWABLE
    for cell in smear.cells:
        x, y, width, height = cell.box
        assert np.array_equal(smear.mask[y : y + height, x : x + width] == 255, cell.nucleus_mask)
        assert not (cell.nucleus_mask & ~cell.cell_mask).any()
        assert smear.pixels[y : y + height, x : x + width, 1][cell.nucleus_mask].mean() < 120
    assert all(dist(one.centre, other.centre) * smear.mpp > 24 for one, other in combinations(smear.cells, 2))


@pytest.mark.parametrize("mpp", [0.08, 0.2, 0.5])
@pytest.mark.parametrize(("label", "low", "high"), [(Label.LYMPHOCYTE, 8, 11), (Label.MONOCYTE, 14, 18)])
def test_cells_keep_their_physical_size(mpp, label, low, high):
    _, mask = draw_cell(label, 0, mpp)
    assert low < 2 * np.sqrt(np.count_nonzero(mask) / np.pi) * mpp < high


def test_a_cell_may_be_cut_by_the_edge():
    smear = draw_smear(0, (200, 200), labels=[Label.NEUTROPHIL], centres=[(0, 100)])
    assert np.count_nonzero(smear.mask) == pytest.approx(smear.cells[0].cell_mask.sum() / 2, rel=0.15)


def test_crowding_sets_how_much_glass_shows():
    glass = [(draw_smear(0, (300, 300), labels=[], crowding=c).pixels[..., 1] > 230).mean() for c in (0, 1, 2)]
    assert glass[0] == 1
    assert 0.4 < glass[1] < 0.7
    assert glass[2] < 0.1


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="do not fit"):
        draw_smear(0, (200, 200))
    with pytest.raises(InputError, match="cannot be drawn"):
        draw_cell(Label.PLASMA_CELL)
