from datetime import UTC, date, datetime

import pytest
from made_specimens import specimen

from leukodiff.differential.delta import patient_history
from leukodiff.differential.result import summarise
from leukodiff.differential.summary import summary_of


def seen(day, neutrophils=60, patient_id="P1", **details):
    counts = {"neutrophil": neutrophils, "lymphocyte": 100 - neutrophils}
    when = datetime(2025, 3, day, tzinfo=UTC)
    return summary_of(
        summarise(specimen(counts, specimen_id=f"S{day}", patient_id=patient_id, collected=when, **details))
    )


def codes(history):
    return [flag.code for flag in history.flags]


def test_only_a_change_beyond_both_intervals_is_flagged():
    assert not codes(patient_history(seen(9, 45), [seen(1, 5), seen(2, 60)]))
    history = patient_history(seen(9, 30), [seen(2, 60), seen(1, 30), seen(10, 30), seen(3, 30, "P2")])
    assert [summary.specimen_id for summary in history.earlier] == ["S1", "S2"]
    assert codes(history) == ["neutrophil_changed", "lymphocyte_changed"]
    assert "fallen from 60.0% (S2 of 2025-03-02, not signed) to 30.0%" in history.flags[0].message


def test_absolute_counts_are_compared_where_both_have_one():
    assert codes(patient_history(seen(9, 20, wbc=4), [seen(1, 60, wbc=8)])) == ["neutrophil_changed"]


@pytest.mark.parametrize("other", [{"patient_name": "Anna Meier"}, {"born": date(1961, 1, 1)}])
def test_an_id_with_another_name_or_birth_is_a_warning_and_never_a_merge(other):
    now = seen(9, patient_name="Anna Müller", born=date(1960, 1, 1))
    history = patient_history(now, [seen(1, 5, **other), seen(2, patient_id="p1", patient_name="MU\u0308LLER, Anna")])
    assert ([summary.specimen_id for summary in history.earlier], codes(history)) == (["S2"], ["patient_mismatch"])


def test_nobody_is_matched_by_a_missing_id_or_through_a_missing_name():
    assert patient_history(seen(9, patient_id=None), [seen(1, patient_id=None)]) == ([], [])
    history = patient_history(seen(9), [seen(1, patient_name="A"), seen(2, patient_name="B")])
    assert (history.earlier, codes(history)) == ([], ["patient_mismatch"])
