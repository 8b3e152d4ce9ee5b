from dataclasses import replace

import numpy as np
import pytest

from leukodiff.cells import Box, Cell, Outline
from leukodiff.classes import Label
from leukodiff.smear.lobes import is_same_cell


def square(label, x, side):
    corners = np.float32([(x, 0), (x + side, 0), (x + side, side), (x, side)])
    box = Box(x, 0, side, side)
    return Cell(0, 0, box, label, None, None, Outline(corners, ()), b"", Box.around(box.centre, 64))


@pytest.mark.parametrize(
    ("whole", "label", "x", "side", "same"),
    [
        (Label.MONOCYTE, Label.MONOCYTE, 20, 12, True),  # the end of a stretched cell
        (Label.MONOCYTE, Label.NEUTROPHIL, 6, 30, True),
        (Label.MONOCYTE, Label.MONOCYTE, 22, 30, False),  # neighbours whose outlines spill
        (Label.MONOCYTE, Label.NUCLEATED_RED_CELL, 18, 12, False),
        (Label.LYMPHOCYTE, Label.LYMPHOCYTE, 18, 12, False),
        (Label.MONOCYTE, Label.PLATELET, 0, 30, False),
    ],
)
def test_two_outlines_are_one_cell_or_two(whole, label, x, side, same):
    one, other = square(label, x, side), square(whole, 0, 30)
    assert is_same_cell(one, other, other) == is_same_cell(other, one, one) == same
    assert is_same_cell(one, replace(other, outline=None), square(whole, 500, 30)) == same
