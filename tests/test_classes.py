from made_specimens import cells, specimen

from leukodiff.cells import Referral, Verdict, queue_order
from leukodiff.classes import CLASSES, DEBRIS, MODEL_CLASSES, REVIEWER_ONLY, Label


def test_every_row_is_whole_and_has_its_own_key():
    keys = [cell_class.key for cell_class in CLASSES.values()]
    assert len({*keys, *"ahovz"}) == len(keys) + 5
    assert all(row.colour and row.short_name and (row.loinc or row in DEBRIS) for row in CLASSES.values())


def test_a_machine_never_gives_a_reviewers_label():
    assert not {known.label for known in MODEL_CLASSES.values()} & set(REVIEWER_ONLY)
    assert MODEL_CLASSES["plasma_cell"].label is MODEL_CLASSES["abnormal_lymphocyte"].label is Label.LYMPHOCYTE


def test_the_queue_leads_with_the_most_suspicious_and_ends_with_debris():
    verdicts = [
        Verdict(Label.BLAST, 0.9, referral=Referral.POSSIBLE_BLAST, suspicion=0.9),
        Verdict(Label.MONOCYTE, 0.5, referral=Referral.POSSIBLE_PROMYELOCYTE, suspicion=0.4),
        Verdict(Label.LYMPHOCYTE, 0.96, referral=Referral.RULE_OUT_BLAST, suspicion=0.02),
        Verdict(Label.LYMPHOCYTE, 0.9, referral=Referral.RULE_OUT_BLAST, suspicion=0.01),
        Verdict(Label.MONOCYTE, 0.6, referral=Referral.DOUBTFUL, suspicion=0),
        Verdict(Label.ARTEFACT, 0.5, referral=Referral.DOUBTFUL, suspicion=0),
    ]
    film = specimen({}, [cell for verdict in reversed(verdicts) for cell in cells(verdict.label, verdict=verdict)])
    assert [cell.verdict for cell in sorted(film.cells, key=queue_order)] == verdicts
