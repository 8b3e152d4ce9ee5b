"""Whose result a new count may replace, and a file that Excel holds open."""

import json
from dataclasses import replace

import pytest
from held_files import held_open
from made_specimens import specimen

from leukodiff.errors import InputError
from leukodiff.files import out_of_date
from leukodiff.pipeline.saving import check_destination, save_specimen
from leukodiff.store import read_specimen


def count_of(pictures, specimen_id=None, **details):
    """As `leukodiff count PICTURES` gives it, with the options that state an id."""
    made = specimen({"neutrophil": 2}, specimen_id=specimen_id or pictures, id_from_name=not specimen_id, **details)
    return replace(made, sources=(replace(made.sources[0], checksum=f"sha256:{pictures}"),))


@pytest.mark.parametrize(
    ("old", "new", "owner"),
    [
        (count_of("A", patient_id="P1"), count_of("B", patient_id="P2"), "patient P1"),
        (count_of("A", patient_id="P1"), count_of("A", patient_id="P2"), "patient P1"),
        (count_of("A", patient_id="P1"), count_of("B"), "patient P1"),
        (count_of("A", patient_id="P1"), count_of("B", "S2"), "patient P1"),
        (count_of("A", "S1"), count_of("B"), "specimen S1"),
        (count_of("A", "A", patient_id="P1"), count_of("B", "B", patient_id="P1"), "specimen A"),
    ],
)
def test_the_result_of_another_patient_or_specimen_is_not_replaced(tmp_path, old, new, owner):
    save_specimen(old, tmp_path)
    with pytest.raises(InputError, match=f"holds the result of {owner}"):
        save_specimen(new, tmp_path)
    assert read_specimen(tmp_path).details == old.details


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (count_of("A"), count_of("B")),
        (count_of("A"), count_of("B", "S2", patient_id="P2")),
        (count_of("A", patient_id="P1"), count_of("B", patient_id="P1")),
        (count_of("A", "S1"), count_of("B", "S1", wbc=5)),
    ],
)
def test_a_result_of_the_same_or_of_nobody_is_replaced(tmp_path, old, new):
    save_specimen(old, tmp_path)
    save_specimen(new, tmp_path)
    assert read_specimen(tmp_path).details == new.details


def test_the_same_pictures_keep_what_was_said_of_their_patient(tmp_path):
    save_specimen(count_of("A", "S1", patient_id="P1", wbc=5, age_years=3), tmp_path)
    result = save_specimen(count_of("A", wbc=7), tmp_path)
    assert result.specimen.details == count_of("A", "S1", patient_id="P1", wbc=7, age_years=3).details


def test_another_patient_is_refused_before_the_count(tmp_path):
    save_specimen(count_of("A", patient_id="P1"), tmp_path)
    with pytest.raises(InputError, match="patient P1, and this count is of patient P2"):
        check_destination(tmp_path, count_of("B", patient_id="P2").details)


def test_a_recount_goes_on_past_a_file_that_excel_holds(tmp_path):
    save_specimen(count_of("A"), tmp_path)
    with held_open(tmp_path / "cells.csv"):
        save_specimen(count_of("B"), tmp_path)
    assert json.loads((tmp_path / "result.json").read_bytes())["specimen"]["specimen_id"] == "B"
    assert "open in another program" in out_of_date(tmp_path)["cells.csv"]
    save_specimen(count_of("B"), tmp_path)
    assert out_of_date(tmp_path) == {}
