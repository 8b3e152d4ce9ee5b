from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_specimens import NORMAL, cells, specimen

from leukodiff.cells import Exclusion, Referral
from leukodiff.classes import LEUKOCYTES, NORMAL_LEUKOCYTES, Label, Subtype
from leukodiff.differential.result import summarise
from leukodiff.specimen import Flag, Severity

any_counts = st.dictionaries(st.sampled_from([*Label, *Subtype]), st.integers(0, 40))


def codes(result):
    return [flag.code for flag in result.flags]


@given(any_counts, st.sampled_from(["leave_out", "lymphocyte", "other"]))
def test_the_lines_make_up_the_leukocytes(counts, smudge):
    made = specimen(counts, settings=f'smudge_cells = "{smudge}"')
    result = summarise(made)
    inside = {*LEUKOCYTES, *([] if smudge == "leave_out" else [Label.SMUDGE])}
    assert result.leukocytes == sum(cell.label in inside for cell in made.cells)
    lines = result.differential.values()
    assert sum(line.count for line in lines) == result.leukocytes
    if result.leukocytes:
        assert sum(float(line.shown) for line in lines) == pytest.approx(100)
        assert all(line.interval.low <= line.percent <= line.interval.high for line in lines)


@given(any_counts, st.lists(st.tuples(st.sampled_from(Label), st.sampled_from(Label)), min_size=1, max_size=6))
def test_no_review_takes_a_percentage_beyond_its_stated_reach(counts, decisions):
    counts = counts | {"neutrophil": 5}
    waiting = [cell for suggested, _ in decisions for cell in cells(suggested, referral=Referral.DOUBTFUL)]
    before = summarise(specimen(counts, waiting))
    after = summarise(specimen(counts, [cell for _, decided in decisions for cell in cells(decided)]))
    assert before.awaiting_review == len(decisions)
    for label in NORMAL_LEUKOCYTES:
        low, high = before.differential[label].after_review
        assert low - 1e-9 <= after.differential[label].percent <= high + 1e-9


def test_doubtful_cells_count_under_their_suggestion():
    result = summarise(specimen({"neutrophil": 90}, cells("monocyte", 10, referral=Referral.DOUBTFUL)))
    monocytes = result.differential[Label.MONOCYTE]
    assert (monocytes.percent, monocytes.after_review) == (10, (0, 10))


def test_bands_are_neutrophils_and_myelocytes_are_not():
    result = summarise(specimen({"neutrophil": 70, "band": 20, "myelocyte": 10}))
    assert result.differential[Label.NEUTROPHIL].percent == 90
    assert result.differential[Label.IMMATURE_GRANULOCYTE].percent == 10
    assert result.subtypes[Subtype.BAND].percent == 20


def test_the_wbc_is_corrected_only_when_asked():
    counts = {"neutrophil": 60, "lymphocyte": 40, "nucleated_red_cell": 25}
    corrected = summarise(specimen(counts, wbc=15, wbc_uncorrected=True))
    assert corrected.per_hundred[Label.NUCLEATED_RED_CELL].percent == 25
    assert (corrected.wbc, corrected.differential[Label.NEUTROPHIL].absolute) == pytest.approx((12, 7.2))
    assert summarise(specimen(counts, wbc=15)).differential[Label.NEUTROPHIL].absolute == pytest.approx(9)


def test_too_few_cells_leads():
    made = specimen({"lymphocyte": 98, "blast": 1}, wbc=40, age_years=50)
    result = summarise(replace(made, flags=(Flag("focus", Severity.URGENT, "Blurred."),)))
    assert codes(result)[:3] == ["too_few_cells", "blast", "focus"]


def test_no_leukocytes_is_no_result():
    result = summarise(specimen({"artefact": 3}))
    assert codes(result) == ["no_result"]
    assert {(line.percent, line.shown) for line in result.lines} == {(None, "no result")}


def test_one_blast_in_thousands_is_not_zero():
    blasts = summarise(specimen({"neutrophil": 5000, "blast": 1}, wbc=4)).differential[Label.BLAST]
    assert (blasts.shown, blasts.shown_absolute) == ("<0.1", "<0.01")


def test_an_unseen_class_is_not_assessed_until_every_cell_is_reviewed():
    reviewed = cells("neutrophil", 100, reviewer="A")
    partly = summarise(specimen({"lymphocyte": 1}, reviewed, assessed=NORMAL_LEUKOCYTES))
    assert (partly.differential[Label.BLAST].percent, partly.differential[Label.BLAST].shown) == (None, "not assessed")
    assert "cannot tell leukaemia from normal blood" in partly.flags[0].message
    wholly = summarise(specimen({}, reviewed, assessed=NORMAL_LEUKOCYTES))
    assert (wholly.differential[Label.BLAST].percent, wholly.not_assessed) == (0, ())


def test_a_blast_that_a_reviewer_finds_counts_though_the_method_has_no_such_class():
    result = summarise(specimen({"neutrophil": 99}, cells("blast", reviewer="A"), assessed=NORMAL_LEUKOCYTES))
    assert (result.differential[Label.BLAST].percent, result.differential[Label.BLAST].assessed) == (1, False)
    assert codes(result)[0] == "blast"


@pytest.mark.parametrize(
    ("kind", "allowed"),
    (
        {"blast": 0, "promyelocyte": 0, "myelocyte": 0, "immature_granulocyte": 0, "plasma_cell": 0}
        | {"nucleated_red_cell": 0, "metamyelocyte": 2, "reactive_lymphocyte": 5, "smudge": 10}
    ).items(),
)
def test_each_rule_flags_just_above_its_limit(kind, allowed):
    def flagged(count):
        others = 100 - (0 if kind in ("smudge", "nucleated_red_cell") else count)
        return set(codes(summarise(specimen({"neutrophil": others, kind: count})))) - {"no_age"}

    assert (flagged(allowed), flagged(allowed + 1)) == (set(), {kind})


def test_blasts_outside_the_area_are_flagged_but_not_counted():
    result = summarise(specimen(NORMAL, cells("blast", 2, exclusion=Exclusion.OUTSIDE_AREA)))
    assert (result.leukocytes, result.differential[Label.BLAST].count) == (200, 0)
    assert (result.flags[0].code, result.flags[0].severity) == ("blast_outside_area", Severity.URGENT)


def test_a_possible_blast_under_another_class_is_flagged():
    assert "possible_blast" in codes(summarise(specimen(NORMAL, cells("lymphocyte", referral=Referral.POSSIBLE_BLAST))))


@pytest.mark.parametrize(
    ("details", "mark"),
    [
        ({}, None),
        ({"wbc": 10}, None),  # without an age, not an adult
        ({"age_years": 40}, "high"),
        ({"age_years": 40, "wbc": 4}, None),  # 65%, but only 2.6 x 10^9/L
        ({"age_years": 40, "wbc": 10}, "high"),
        ({"age_years": 1.5, "wbc": 10}, None),
        ({"age_years": 1.5, "wbc": 4}, "low"),
        ({"age_years": 1.5}, None),
    ],
)
def test_ranges_follow_age_and_prefer_absolute_counts(details, mark):
    result = summarise(specimen({"neutrophil": 35, "lymphocyte": 65}, **details))
    assert result.differential[Label.LYMPHOCYTE].mark == mark
    assert [code for code in codes(result) if code.startswith("lymphocyte")] == [f"lymphocyte_{mark}"] * bool(mark)


def test_a_wbc_in_another_unit_gives_no_absolute_counts():
    result = summarise(specimen(wbc=7500))
    assert result.wbc is None
    assert "another unit" in result.flags[0].message


def test_a_subtype_is_rounded_with_its_class():
    counts = {"neutrophil": 262, "lymphocyte": 43, "monocyte": 14, "eosinophil": 37, "basophil": 1, "promyelocyte": 2}
    result = summarise(specimen(counts))
    assert result.differential[Label.IMMATURE_GRANULOCYTE].shown == "0.5"
    assert [line.shown for line in result.subtypes.values()] == ["0.5"]
