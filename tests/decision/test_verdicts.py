from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leukodiff.cells import Box, Cell, Exclusion, Referral
from leukodiff.classes import LEUKOCYTES, Label, Subtype
from leukodiff.decision import Rules, decide, decide_alone
from leukodiff.differential.alarms import film_alarms
from leukodiff.evidence import Evidence
from leukodiff.learning.network.targets import TRAINED_CLASSES as CLASSES
from leukodiff.specimen import Severity

AS_THEY_STAND = Rules(CLASSES)
RULES = Rules(CLASSES, (1 / len(CLASSES),) * len(CLASSES))


def cell(strangeness=0, exclusion=None, **shares):
    probabilities = np.array([shares.get(name, 1e-6) for name in CLASSES], np.float32)
    evidence = Evidence(CLASSES, probabilities / probabilities.sum(), probabilities, strangeness)
    box = Box(0, 0, 1, 1)
    return Cell(0, 0, box, Label.ARTEFACT, None, None, None, b"", box, exclusion, evidence=evidence)


def verdict(**shares):
    return decide([cell(**shares)], AS_THEY_STAND)[0].verdict


def alarms(cells):
    return {flag.code: flag.severity for flag in film_alarms(cells)}


NORMAL = [cell(segmented_neutrophil=1)] * 62 + [cell(lymphocyte=0.99, blast=0.01)] * 30 + [cell(monocyte=1)] * 7


def test_a_models_classes_add_up_to_their_label():
    said = verdict(band=0.7, segmented_neutrophil=0.2, monocyte=0.1)
    assert (said.label, said.subtype, said.runner_up) == (Label.NEUTROPHIL, Subtype.BAND, Label.MONOCYTE)
    assert said.confidence == pytest.approx(0.9, abs=1e-3)
    assert said.referral is None
    assert verdict(band=0.55, segmented_neutrophil=0.45).subtype is None


@pytest.mark.parametrize(
    ("shares", "referral"),
    [
        ({"blast": 1}, Referral.POSSIBLE_BLAST),
        ({"smudge": 0.93, "blast": 0.07}, Referral.RULE_OUT_BLAST),
        ({"myelocyte": 0.6, "promyelocyte": 0.4}, Referral.POSSIBLE_PROMYELOCYTE),
        ({"plasma_cell": 1}, Referral.POSSIBLE_PLASMA_CELL),
        ({"abnormal_lymphocyte": 0.5, "lymphocyte": 0.5}, Referral.POSSIBLE_ABNORMAL_LYMPHOCYTE),
        ({"clump": 1}, Referral.CLUMP),
        ({"lymphocyte": 0.6, "monocyte": 0.4}, Referral.DOUBTFUL),
        ({"smudge": 0.99, "monocyte": 0.01}, None),
        ({"artefact": 0.85, "lymphocyte": 0.15}, Referral.DOUBTFUL),
        ({"artefact": 0.5, "platelet": 0.5}, None),
        ({"eosinophil": 1, "strangeness": 1.1}, Referral.UNFAMILIAR),
        ({"lymphocyte": 0.6, "monocyte": 0.4, "exclusion": Exclusion.OUTSIDE_AREA}, None),
        ({"lymphocyte": 0.6, "monocyte": 0.4, "exclusion": Exclusion.CUT_BY_EDGE}, None),
        ({"blast": 1, "exclusion": Exclusion.CUT_BY_EDGE}, Referral.POSSIBLE_BLAST),
    ],
)
def test_referral(shares, referral):
    assert verdict(**shares).referral is referral


def test_doubt_between_leukocytes_does_not_make_an_artefact():
    assert verdict(lymphocyte=0.35, monocyte=0.25, artefact=0.4).label is Label.LYMPHOCYTE


def test_a_doubtful_cell_follows_its_film_and_is_referred_in_either():
    doubtful = cell(lymphocyte=0.4, blast=0.6)
    healthy, leukaemic = (decide([doubtful, *others], RULES) for others in (NORMAL, NORMAL + [cell(blast=1)] * 100))
    assert (healthy[0].label, healthy[0].verdict.referral) == (Label.LYMPHOCYTE, Referral.RULE_OUT_BLAST)
    assert (leukaemic[0].label, leukaemic[0].verdict.referral) == (Label.BLAST, Referral.POSSIBLE_BLAST)
    assert alarms(healthy) == {}
    assert alarms(leukaemic)["blast"] is Severity.URGENT


def test_in_a_leukaemia_less_evidence_refers_a_look_alike():
    monocyte = cell(monocyte=0.995, promyelocyte=0.005)
    assert not decide([monocyte, *NORMAL], RULES)[0].awaiting_review
    leukaemic = decide([monocyte, *NORMAL, *[cell(blast=1)] * 30], RULES)
    assert leukaemic[0].verdict.referral is Referral.RULE_OUT_BLAST
    assert not leukaemic[1].awaiting_review


def test_a_lymphocytosis_is_no_evidence_of_blasts():
    cells = decide([cell(lymphocyte=0.65, blast=0.35)] * 90 + NORMAL[:10], RULES)
    assert {one.label for one in cells} == {Label.LYMPHOCYTE, Label.NEUTROPHIL}


def test_one_likely_blast_warns_and_three_are_urgent_as_is_one_confirmed():
    one = decide([cell(blast=0.99, lymphocyte=0.01), *NORMAL], RULES)
    assert alarms(one) == {"blast": Severity.WARNING}
    assert alarms([replace(one[0], reviewer="A"), *one[1:]]) == {"blast": Severity.URGENT}
    assert alarms([replace(one[0], label=Label.LYMPHOCYTE, reviewer="A"), *one[1:]]) == {}
    assert alarms(decide([cell(blast=0.97, lymphocyte=0.03)] * 3 + NORMAL, RULES)) == {"blast": Severity.URGENT}


def test_clumps_and_abnormal_lymphocytes_are_flagged():
    assert set(alarms(decide([cell(clump=1), *NORMAL], RULES))) == {"clumps"}
    assert set(alarms(decide([cell(abnormal_lymphocyte=1)] * 9 + NORMAL, RULES))) == {"possible_abnormal_lymphocyte"}


def test_a_reviewers_class_and_a_cell_with_no_evidence_are_kept():
    reviewed, added = replace(cell(blast=1), label=Label.MONOCYTE, reviewer="A"), replace(cell(), evidence=None)
    after = decide([reviewed, added], RULES)
    assert (after[0].label, after[0].verdict.label, after[1]) == (Label.MONOCYTE, Label.BLAST, added)


@given(st.integers(0, 10**6), st.sampled_from([0.03, 0.2, 1]))
def test_no_film_hides_a_possible_blast_or_changes_what_is_a_leukocyte(seed, spread):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet(spread * rng.dirichlet([0.5] * len(CLASSES)) * len(CLASSES) + 0.01, 30)
    cells = decide([cell(**dict(zip(CLASSES, row, strict=True))) for row in rows], RULES)
    for one in cells:
        assert (one.label in LEUKOCYTES) == (decide_alone(one.evidence, RULES).label in LEUKOCYTES)
        assert one.awaiting_review or one.evidence.probabilities[CLASSES.index("blast")] < RULES.rule_out
    assert [one.label for one in decide(cells[::-1], RULES)][::-1] == [one.label for one in cells]


@pytest.mark.parametrize(("strange", "referred"), [(0, False), (5, False), (30, True)])
def test_a_model_with_no_blast_class_refers_nearly_strange_cells_where_many_are_strange(strange, referred):
    classes, sure = ("lymphocyte", "monocyte"), np.float32([1, 0])
    film = [0.3, 0.8, *[1.5] * strange, *[0.3] * (98 - strange)]
    cells = [replace(cell(), evidence=Evidence(classes, sure, sure, strangeness)) for strangeness in film]
    plain, nearly_strange, *_ = decide(cells, Rules(classes))
    assert (plain.awaiting_review, nearly_strange.awaiting_review) == (False, referred)
