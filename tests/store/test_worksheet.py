"""Details, findings, calls, referrals and problems, and what a signature freezes."""

from datetime import UTC, date, datetime, timedelta

import made_specimens
import pytest

from leukodiff.classes import Label, Subtype
from leukodiff.differential import result as rules
from leukodiff.differential.changes import changes_since_signed
from leukodiff.differential.figures import freeze
from leukodiff.differential.result import summarise
from leukodiff.errors import InputError
from leukodiff.morphology import Finding, Grade, Lineage
from leukodiff.specimen import WITHDRAWN, Flag, Problem, Severity, SmudgeRule
from leukodiff.store import (
    Author,
    ConflictError,
    Editor,
    has_review_work,
    read_details,
    read_log,
    read_specimen,
    set_problems,
    worksheet,
    write_specimen,
)

A, B = Author("A"), Author("B")
OTHER_PATIENT = Problem(Flag("patient_changed", Severity.URGENT, "The table now says P2."), {"patient_id": "P2"})


@pytest.fixture
def editor(tmp_path):
    write_specimen(tmp_path, made_specimens.specimen({"neutrophil": 60, "lymphocyte": 40}, patient_id="P1"))
    return Editor(tmp_path)


def result_of(editor, version=None):
    return summarise(read_specimen(editor.folder, version))


def test_edits_to_different_details_do_not_clash(editor):
    stale = Author("B", editor.state.run_id, 0)
    editor.set_details({"wbc": 7.5}, A)
    editor.set_details({"born": date(1960, 1, 31)}, stale)
    with pytest.raises(ConflictError, match="A changed “WBC”"):
        editor.set_details({"wbc": 8}, stale)
    with pytest.raises(InputError, match="another unit"):
        editor.set_details({"wbc": 7500}, A)
    editor.undo(A)
    details = read_details(editor.folder)
    assert (details.wbc, details.born, details) == (None, date(1960, 1, 31), read_specimen(editor.folder).details)


def test_a_lineage_is_normal_or_has_findings_but_never_both(editor):
    def said(lineage):
        return read_specimen(editor.folder).morphology.text(lineage)

    assert said(Lineage.RED_CELLS) == "not assessed"
    editor.set_normal(Lineage.RED_CELLS, True, A)
    assert said(Lineage.RED_CELLS) == "no abnormality seen"
    editor.set_finding(Finding("schistocytes", Grade.FEW), A)
    editor.set_finding(Finding("rouleaux", Grade.MANY), B)
    assert said(Lineage.RED_CELLS) == "schistocytes 1+, rouleaux 3+"
    editor.undo(A)
    assert said(Lineage.RED_CELLS) == "rouleaux 3+"
    for number in ("platelets_low", "platelets_high"):
        editor.set_finding(Finding(number), A)
    assert said(Lineage.PLATELETS) == "high in number"


@pytest.mark.parametrize(
    "finding", [Finding("rouleaux", Grade.FEW), Finding("rouleaux"), Finding("spots"), Finding("auer_rods", cell=999)]
)
def test_an_impossible_finding_is_refused(editor, finding):
    with pytest.raises(InputError):
        editor.set_finding(finding, A)


def test_a_finding_outlives_the_cell_that_it_was_pinned_to(editor):
    added = editor.add(editor.state.cells[1], A).changes[0].cell
    editor.set_finding(Finding("auer_rods", cell=added), B)
    assert editor.result().specimen.morphology.findings[0].cell == added
    editor.undo(A)
    assert editor.result().specimen.morphology.findings == (Finding("auer_rods"),)


def test_a_signature_freezes_the_result(editor, monkeypatch):
    editor.set_details({"wbc": 0.5, "age_years": 40}, A)
    shown = freeze(editor.result())
    editor.sign(A)
    monkeypatch.setattr(rules, "LEUKOCYTES", (Label.NEUTROPHIL,))
    assert freeze(result_of(editor)) == shown
    editor.set_details({"comment": "Later."}, A)
    assert list(result_of(editor).differential) == [Label.NEUTROPHIL]
    assert freeze(result_of(editor, 1)) == shown


def test_an_amendment_says_what_changed(editor):
    editor.classify({1: (Label.IMMATURE_GRANULOCYTE, Subtype.PROMYELOCYTE)}, A)
    editor.sign(A)
    editor.classify({1: (Label.MONOCYTE, None)}, A)
    editor.set_details({"patient_id": "P2"}, A)
    editor.set_normal(Lineage.PLATELETS, True, A)
    unsigned = changes_since_signed(editor.result())
    editor.sign(A)
    assert "unsigned_amendment" not in [flag.code for flag in editor.result().flags]
    assert changes_since_signed(result_of(editor, 1)) == []
    editor.set_problems([Problem(OTHER_PATIENT.flag)])
    assert unsigned == changes_since_signed(editor.result())
    assert unsigned == [
        "Patient id: was “P1”, now “P2”.",
        "Monocytes: was 0 (0.0%), now 1 (1.0%).",
        "Immature granulocytes: was 1 (1.0%), now 0 (0.0%).",
        "Promyelocytes: was 1 (1.0%), now 0.",
        "Platelets: was not assessed, now no abnormality seen.",
        "No longer urgent: 1 promyelocyte among 100 leukocytes.",
    ]


def test_many_smudge_cells_need_a_choice_before_signing(editor):
    editor.classify(dict.fromkeys(range(1, 21), (Label.SMUDGE, None)), A)
    with pytest.raises(InputError, match="smudge cells"):
        editor.sign(A)
    editor.set_smudge_rule(SmudgeRule.LYMPHOCYTE, A)
    editor.sign(A)
    assert result_of(editor).differential[Label.LYMPHOCYTE].count == 60


def test_a_call_keeps_the_signature_and_belongs_to_its_version(editor):
    editor.set_details({"wbc": 0.5}, A)
    editor.sign(A)
    assert editor.result().needs_call
    with pytest.raises(InputError, match="in the future"):
        editor.record_call("Ward 3", B, datetime.now(UTC) + timedelta(hours=1))
    editor.record_call("Ward 3", B)
    assert editor.state.is_signed and not editor.result().needs_call and not editor.undoable("B")
    editor.set_details({"wbc": 0.6}, A)
    assert [(call.caller, call.told) for call in read_specimen(editor.folder, 1).calls] == [("B", "Ward 3")]


@pytest.mark.parametrize("steps", [("refer", "sign"), ("sign", "refer")])
def test_a_referred_film_needs_a_second_name(editor, steps):
    for step in steps:
        editor.refer("Reactive?", A) if step == "refer" else editor.sign(A)
    assert read_specimen(editor.folder).awaiting_second_signature
    with pytest.raises(InputError, match="someone else's"):
        editor.sign(Author("a"))
    editor.sign(B)
    signed = read_specimen(editor.folder, 1)
    assert (signed.signature.name, signed.second_signature.name, signed.awaiting_second_signature) == ("A", "B", False)
    for author, awaiting in ((A, True), (B, False)):
        editor.set_details({"comment": author.name}, author)
        editor.sign(author)
        assert read_specimen(editor.folder).awaiting_second_signature == awaiting


def test_a_problem_is_a_flag_until_it_is_settled_and_is_no_review_work(editor):
    stale = Author("A", editor.state.run_id, 0)
    assert set_problems(editor.folder, [OTHER_PATIENT]) and not set_problems(editor.folder, [OTHER_PATIENT])
    assert not has_review_work(editor.folder)
    with pytest.raises(ConflictError):
        editor.sign(stale)
    assert editor.result().flags[0] == OTHER_PATIENT.flag
    editor.set_details({"patient_id": "P2"}, A)
    assert OTHER_PATIENT.flag not in editor.result().flags


def test_a_problem_shows_on_a_signed_specimen_but_not_in_what_was_signed(editor):
    editor.sign(A)
    set_problems(editor.folder, [OTHER_PATIENT])
    assert result_of(editor).flags == (OTHER_PATIENT.flag, *result_of(editor, 1).flags)
    assert result_of(editor).specimen.signature


def test_a_withdrawn_result_cannot_be_signed(editor):
    set_problems(editor.folder, [Problem(Flag(WITHDRAWN, Severity.URGENT, "The recount failed."))])
    with pytest.raises(InputError, match="The recount failed"):
        editor.sign(A)


def test_every_entry_has_words(editor):
    editor.set_finding(Finding("dohle_bodies", Grade.MANY, 3), A)
    editor.set_smudge_rule(SmudgeRule.OTHER, A)
    editor.refer("", A)
    editor.record_call("Ward 3", A, datetime(2025, 3, 31, 15, 0))
    editor.set_problems([OTHER_PATIENT])
    entries = [item for action in read_log(editor.folder) for item in action.changes[0].new.items()]
    assert [f"{worksheet.entry_name(key)}: {worksheet.entry_text(key, value)}" for key, value in entries] == [
        "White cells, Döhle bodies: many (3+), shown by cell 3",
        "Smudge cells: counted as other leukocytes",
        "Referral to a haematologist: referred",
        "Critical result phoned: told Ward 3 at 2025-03-31 15:00",
        "Known problems: The table now says P2.",
    ]
