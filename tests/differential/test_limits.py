"""Critical counts, counts of few cells, the limits for review, and smudge cells."""

from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from made_specimens import specimen

from leukodiff.classes import Label
from leukodiff.differential.result import summarise
from leukodiff.morphology import Finding, Grade, Lineage, Morphology
from leukodiff.specimen import Flag, Severity, SmudgeRule


def flags(result):
    return {flag.code: flag.severity for flag in result.flags if flag.code not in ("no_age", "too_few_cells")}


def test_fifty_cells_still_give_a_critical_neutrophil_count():
    result = summarise(specimen({"neutrophil": 5, "lymphocyte": 45}, wbc=0.6))
    line = result.differential[Label.NEUTROPHIL]
    assert (line.shown_absolute, line.shown_absolute_interval) == ("0.06", "0.02–0.13")
    assert (line.mark, line.critical, result.wbc_mark, result.needs_call) == ("low", True, "low", True)
    assert flags(result) == {"wbc_low": "urgent", "neutrophil_low": "urgent", "lymphocyte_low": "warning"}
    assert result.flags[0].code == "too_few_cells"


@pytest.mark.parametrize("age", [None, 0.01, 3, 40])
def test_a_critical_count_is_urgent_at_any_age(age):
    result = summarise(specimen({"neutrophil": 1, "lymphocyte": 99}, wbc=2, age_years=age))
    assert flags(result)["neutrophil_low"] is Severity.URGENT


@pytest.mark.parametrize(("wbc", "mark"), [(0.99, "low"), (1, None), (100, None), (101, "high")])
def test_a_critical_wbc_needs_no_cells(wbc, mark):
    assert summarise(specimen({}, wbc=wbc)).wbc_mark == mark


def test_a_handful_of_cells_marks_only_what_its_interval_supports():
    result = summarise(specimen({"lymphocyte": 4}, wbc=4, age_years=40))
    assert flags(result) == {"neutrophil_may_be_critical": "warning"}
    assert not result.is_critical and not any(line.mark for line in result.lines)


@pytest.mark.parametrize("name", ["eosinophil", "monocyte"])
@pytest.mark.parametrize("age", [None, 3])
def test_the_limits_for_review_serve_where_an_age_has_no_range(name, age):
    result = summarise(specimen({"neutrophil": 25, "lymphocyte": 25, name: 75}, wbc=25, age_years=age))
    assert flags(result) == {f"{name}_high": "warning"}


@pytest.mark.parametrize(("wbc", "flagged"), [(15, False), (30, True)])
def test_without_an_age_an_infants_lymphocytes_are_not_high(wbc, flagged):
    result = summarise(specimen({"neutrophil": 20, "lymphocyte": 80}, wbc=wbc))
    assert ("lymphocyte_high" in flags(result)) == flagged


@pytest.mark.parametrize("wbc", [None, 7])
def test_no_basophil_or_eosinophil_is_ordinary(wbc):
    assert not flags(summarise(specimen({"neutrophil": 62, "lymphocyte": 32, "monocyte": 6}, wbc=wbc, age_years=40)))


def test_smudge_cells_move_no_mark_until_the_reviewer_decides():
    film = specimen({"neutrophil": 20, "lymphocyte": 78, "monocyte": 2, "smudge": 100}, wbc=50, age_years=70)
    before = summarise(film)
    neutrophils = before.differential[Label.NEUTROPHIL]
    assert (before.smudge_undecided, neutrophils.with_smudge, neutrophils.mark) == (True, (10, 20), None)
    assert before.differential[Label.LYMPHOCYTE].mark == "high"
    after = summarise(replace(film, smudge_rule=SmudgeRule.LYMPHOCYTE))
    neutrophils = after.differential[Label.NEUTROPHIL]
    assert (after.smudge_undecided, neutrophils.with_smudge, neutrophils.absolute) == (False, None, 5)
    assert "neutrophil_high" in flags(summarise(replace(film, smudge_rule=SmudgeRule.LEAVE_OUT)))


def test_every_flag_has_the_tables_denominator():
    film = specimen({"lymphocyte": 89, "blast": 1, "smudge": 10}, settings='smudge_cells = "lymphocyte"')
    assert summarise(film).flags[0].message.startswith("1 blast among 100 leukocytes")


def test_a_neutropenia_that_smudge_cells_may_hide_is_said():
    film = specimen({"neutrophil": 4, "lymphocyte": 96, "smudge": 100}, wbc=20)
    assert "neutrophil_may_be_critical" in flags(summarise(film))


def test_example_ranges_are_named_as_examples():
    result = summarise(specimen({"neutrophil": 100}, settings='laboratory = "Ours"', wbc=15, age_years=40))
    assert result.example_ranges
    assert result.flags[0].message == "Neutrophils high: 15.00 x 10^9/L, usually 2–7 (adult, example ranges)."


@pytest.mark.parametrize(
    ("born", "ranges"),
    [(date(2007, 3, 1), "adult"), (date(2007, 3, 2), "5–18 years"), (date(2025, 2, 20), "0–1 month")],
)
def test_the_date_of_birth_gives_the_age_at_collection(born, ranges):
    film = specimen(born=born, age_years=3, collected=datetime(2025, 3, 1, tzinfo=UTC))
    assert summarise(film).ranges.name == ranges
    assert "age_mismatch" in flags(summarise(film))


def test_urgent_findings_are_critical_and_a_blurred_film_is_not():
    film = replace(specimen(), flags=(Flag("focus", Severity.URGENT, "Blurred."),))
    assert not summarise(film).is_critical
    findings = (Finding("schistocytes", Grade.FEW), Finding("platelet_clumps"))
    result = summarise(replace(film, morphology=Morphology((Lineage.WHITE_CELLS,), findings)))
    assert flags(result) == {"schistocytes": "urgent", "focus": "urgent", "platelet_clumps": "warning"}
    assert (result.is_critical, result.scope) == (True, "")
