"""A stored specimen takes more fields."""

import json

import pytest
from made_sweeps import film

import leukodiff
from leukodiff.cells import Exclusion
from leukodiff.classes import Label
from leukodiff.errors import InputError
from leukodiff.store import Author, Editor

MPP = 0.25


def fields():
    """The first cuts a cell that the second shows whole, and the last overlaps the first again."""
    return [film()[:330, :640], film()[200:660, :700], film()[600:, 400:], film()[:400, 100:1000]]


def rows(result):
    return [(cell.source, cell.box, cell.exclusion, cell.label, near(cell.verdict)) for cell in result.specimen.cells]


def near(verdict):
    """The last digits follow the order in which a specimen's cells are summed."""
    return vars(verdict) | {
        name: pytest.approx(getattr(verdict, name), rel=1e-6) for name in ("confidence", "suspicion")
    }


def test_fields_added_one_at_a_time_give_the_count_of_all_at_once(tmp_path):
    for number, pixels in enumerate(fields()):
        added = leukodiff.count(pixels, mpp=MPP, out=tmp_path / "run", add=number > 0)
    assert rows(added) == rows(leukodiff.count(fields(), mpp=MPP))
    assert json.loads((tmp_path / "run/result.json").read_bytes())["leukocytes"] == added.leukocytes == 7


def test_review_stands_and_a_reviewed_cell_is_not_replaced_by_a_better_view(tmp_path):
    first = leukodiff.count(fields()[0], mpp=MPP, out=tmp_path)
    near_the_edge = max(first.specimen.cells, key=lambda cell: cell.box.y)
    Editor(tmp_path).classify({near_the_edge.id: (Label.BLAST, None)}, Author("Ann"))
    added = leukodiff.count(fields()[1], mpp=MPP, out=tmp_path, add=True)
    assert (added.differential[Label.BLAST].count, added.leukocytes) == (1, 4)
    assert [cell.source for cell in added.specimen.cells if cell.exclusion is Exclusion.DUPLICATE] == [1]


@pytest.mark.parametrize("crops", [False, True])
def test_the_same_file_again_adds_nothing(tmp_path, crops):
    pixels = film()[50:190, 80:220] if crops else fields()[0]
    first = leukodiff.count(pixels, out=tmp_path, crops=crops)
    assert leukodiff.count(pixels, out=tmp_path, crops=crops, add=True).leukocytes == first.leukocytes > 0


def test_the_flag_for_too_few_cells_goes_once_there_are_enough(tmp_path):
    def codes(pixels, add):
        return {flag.code for flag in leukodiff.count(pixels, mpp=MPP, cells=3, out=tmp_path, add=add).flags}

    assert "target_not_reached" in codes(fields()[0], False) - codes(fields()[2], True)


@pytest.mark.parametrize(("given", "cause"), [({"patient": "P2"}, "P1.*P2"), ({"method": "ramesh"}, "two models")])
def test_another_patient_or_model_is_refused(tmp_path, given, cause):
    leukodiff.count(fields()[0], out=tmp_path, patient="P1")
    with pytest.raises(InputError, match=cause):
        leukodiff.count(fields()[2], out=tmp_path, add=True, **given)
    assert len(leukodiff.read(tmp_path).specimen.sources) == 1
