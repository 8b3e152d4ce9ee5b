"""The rules of review: the log, undo, signing, and two people on one specimen."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import made_specimens
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_records import plain

from leukodiff.cells import Box, Exclusion, Referral
from leukodiff.classes import Label, Subtype
from leukodiff.errors import InputError, StoreError
from leukodiff.morphology import Finding
from leukodiff.specimen import SmudgeRule, Status
from leukodiff.store import Author, ConflictError, Editor, append_decisions, read_log, read_specimen, write_specimen

COUNT = made_specimens.specimen({"neutrophil": 4}, made_specimens.cells("blast", 2, referral=Referral.POSSIBLE_BLAST))
MISSED = replace(COUNT.cells[0], box=Box(900, 900, 50, 50), label=Label.BASOPHIL, jpeg=b"its own")
A, B = Author("A"), Author("B")
LYMPHOCYTE, MONOCYTE = (Label.LYMPHOCYTE, None), (Label.MONOCYTE, None)


@pytest.fixture
def editor(tmp_path):
    write_specimen(tmp_path, COUNT)
    return Editor(tmp_path)


def as_of_now(editor, name):
    return Author(name, editor.state.run_id, editor.state.revision)


def empty_the_queue(editor):
    editor.classify({5: LYMPHOCYTE}, A)
    editor.take_out([6], A)


def test_a_decision_keeps_the_machines_verdict(editor):
    editor.classify({5: (Label.LYMPHOCYTE, Subtype.REACTIVE_LYMPHOCYTE)}, A)
    cell = read_specimen(editor.folder).cells[4]
    assert (cell.label, cell.subtype, cell.reviewer) == (Label.LYMPHOCYTE, Subtype.REACTIVE_LYMPHOCYTE, "A")
    assert cell.verdict == COUNT.cells[4].verdict
    (change,) = read_log(editor.folder)[0].changes
    assert (change.cell, change.old["label"], change.new["label"]) == (5, "blast", "lymphocyte")


def test_what_changes_nothing_is_not_logged(editor):
    assert editor.classify({1: MONOCYTE}, A)
    assert editor.classify({1: MONOCYTE}, B) is None
    assert editor.set_details({"wbc": None}, A) is None
    assert len(read_log(editor.folder)) == 1


def test_a_doubtful_cell_that_is_put_back_waits_again(editor):
    editor.take_out([5], A)
    assert editor.state.cells[5].exclusion is Exclusion.BY_REVIEWER
    editor.put_back([5], A)
    assert editor.state.cells[5].awaiting_review


def test_an_added_cell_keeps_its_picture_and_its_id_is_never_used_again(editor):
    editor.add(MISSED, A)
    added = read_specimen(editor.folder).cells[-1]
    assert (added.id, added.label, added.verdict, added.picture) == (7, Label.BASOPHIL, None, b"its own")
    editor.undo(A)
    assert editor.add(MISSED, A).changes[0].cell == 8


@pytest.mark.parametrize(
    ("choices", "name"),
    [
        ({1: MONOCYTE, 99: MONOCYTE}, "A"),
        ({1: (Label.BLAST, Subtype.BAND)}, "A"),
        ({1: MONOCYTE}, " "),
        ({1: MONOCYTE}, "A\nB"),
    ],
)
def test_a_bad_action_changes_nothing(editor, choices, name):
    with pytest.raises(InputError):
        editor.classify(choices, Author(name))
    assert read_log(editor.folder) == []


def test_a_name_may_be_in_any_script(editor):
    name = "ن\u200cم\u3000名"
    assert editor.classify({1: MONOCYTE}, Author(name)).reviewer == name


def test_signing_needs_an_empty_queue_and_an_edit_amends(editor):
    with pytest.raises(InputError, match=r"await review \(2\)"):
        editor.sign(A)
    empty_the_queue(editor)
    editor.sign(A)
    signed = read_specimen(editor.folder)
    assert (signed.status, signed.signature.name, signed.signature.version) == (Status.SIGNED, "A", 1)
    for refused in (editor.sign, editor.undo):
        with pytest.raises(InputError):
            refused(A)

    editor.add(MISSED, B)
    draft = read_specimen(editor.folder)
    assert (draft.status, draft.signature) == (Status.AMENDED, None)
    editor.sign(B)
    amended = read_specimen(editor.folder)
    assert (amended.status, amended.signature.version, len(amended.cells)) == (Status.AMENDED, 2, 7)
    first = read_specimen(editor.folder, 1)
    assert (first.superseded_by, amended.superseded_by) == (amended.signature, None)
    assert plain(replace(first, versions=first.versions[:1])) == plain(signed)
    assert plain(read_specimen(editor.folder, 0)) == plain(COUNT)
    with pytest.raises(StoreError, match="no signed version 3"):
        read_specimen(editor.folder, 3)


def test_nobody_overwrites_what_they_have_not_seen(editor):
    other = Editor(editor.folder)
    stale = as_of_now(other, "B")
    editor.classify({5: LYMPHOCYTE}, A)
    with pytest.raises(ConflictError, match="A changed cell 5"):
        other.classify({5: MONOCYTE, 6: MONOCYTE}, stale)
    assert other.classify({6: MONOCYTE}, stale)
    with pytest.raises(ConflictError, match="just changed"):
        other.sign(stale)
    assert other.classify({5: MONOCYTE}, as_of_now(other, "B"))


def test_a_colleagues_decision_is_refused_by_name_unless_it_is_overruled(editor):
    editor.classify({5: LYMPHOCYTE}, A)
    with pytest.raises(ConflictError, match="A has already decided cell 5: lymphocyte"):
        editor.classify({6: MONOCYTE, 5: MONOCYTE}, B, overrule=False)
    assert editor.state.cells[6].awaiting_review
    assert editor.classify({5: MONOCYTE}, A, overrule=False)


def test_undo_leaves_a_colleagues_work_and_is_not_blocked_by_it(editor):
    editor.classify({1: MONOCYTE, 2: MONOCYTE, 3: MONOCYTE}, A)
    editor.classify({4: MONOCYTE}, A)
    editor.classify({2: LYMPHOCYTE, 4: LYMPHOCYTE}, B)
    editor.take_out([3], B)
    assert editor.undo(A).undoes == 1
    assert [(cell.label, cell.reviewer, cell.counted) for cell in read_specimen(editor.folder).cells[:4]] == [
        ("neutrophil", None, True),
        ("lymphocyte", "B", True),
        ("neutrophil", None, False),
        ("lymphocyte", "B", True),
    ]
    assert editor.undoable("A") is None


def test_a_cell_that_is_put_back_returns_to_where_it_was(tmp_path):
    places = (Exclusion.OUTSIDE_AREA, Exclusion.DUPLICATE, None)
    cells = [cell for place in places for cell in made_specimens.cells("monocyte", exclusion=place)]
    write_specimen(tmp_path, made_specimens.specimen({}, cells))
    Editor(tmp_path).take_out([1, 2, 3], A)
    editor = Editor(tmp_path)
    editor.put_back([1, 2, 3], A)
    editor.undo(A)
    editor.put_back([1, 2, 3], B)
    assert tuple(cell.exclusion for cell in read_specimen(tmp_path).cells) == places
    editor.put_back([2], A)
    assert editor.result().leukocytes == 2
    with pytest.raises(InputError, match="cannot join the 100%"):
        editor.put_back([1], A)


def test_a_request_whose_answer_was_lost_is_done_once(editor):
    by = replace(as_of_now(editor, "A"), request_id="r1")
    first = editor.add(MISSED, by)
    assert Editor(editor.folder).add(MISSED, by) == first
    assert len(read_specimen(editor.folder).cells) == 7


def test_nobody_amends_a_signing_that_they_have_not_seen(editor):
    empty_the_queue(editor)
    stale = as_of_now(editor, "B")
    editor.sign(A)
    with pytest.raises(ConflictError, match="A has just signed"):
        editor.classify({1: MONOCYTE}, stale)


def test_an_undo_that_is_sent_twice_undoes_once(editor):
    empty_the_queue(editor)
    by = as_of_now(editor, "A")
    editor.undo(by)
    with pytest.raises(ConflictError):
        editor.undo(by)
    assert editor.state.cells[5].label is Label.LYMPHOCYTE


def test_a_decision_never_lands_on_a_recount(editor):
    stale = as_of_now(editor, "A")
    write_specimen(editor.folder, made_specimens.specimen())
    with pytest.raises(ConflictError, match="counted again"):
        editor.classify({1: MONOCYTE}, stale)


def test_writers_at_the_same_time_lose_nothing(editor):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda cell: append_decisions(editor.folder, {cell: MONOCYTE}, f"R{cell}"), range(1, 7)))
    assert [cell.reviewer for cell in read_specimen(editor.folder).cells] == [f"R{cell}" for cell in range(1, 7)]


CELLS = st.lists(st.integers(1, 6), min_size=1, max_size=3)
STEPS = st.one_of(
    st.tuples(st.just("classify"), st.dictionaries(st.integers(1, 6), st.tuples(st.sampled_from(Label), st.none()))),
    st.tuples(st.sampled_from(["take_out", "put_back"]), CELLS),
    st.tuples(st.just("set_details"), st.fixed_dictionaries({"comment": st.text()})),
    st.tuples(st.just("set_finding"), st.sampled_from(["platelets_low", "platelets_high", "parasites"]).map(Finding)),
    st.tuples(st.just("set_smudge_rule"), st.sampled_from(SmudgeRule)),
)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.lists(STEPS, max_size=6))
def test_undoing_everything_gives_back_the_count(steps):
    with tempfile.TemporaryDirectory() as name:
        write_specimen(Path(name), COUNT)
        editor = Editor(Path(name))
        for method, argument in [("add", MISSED), *steps]:
            getattr(editor, method)(argument, A)
        assert plain(editor.state.specimen()) == plain(read_specimen(editor.folder, pictures=False))
        done = editor.state.revision
        while editor.undoable("A"):
            editor.undo(A)
        assert plain(replace(read_specimen(editor.folder), changed_at=None)) == plain(COUNT)
        assert len(read_log(editor.folder)) == 2 * done
