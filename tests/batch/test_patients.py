"""No result passes for another patient's, and whoever signs sees what the batch knows to be wrong."""

import json
import os
import shutil

import pytest
from made_batches import photograph, run, start, summary

from leukodiff.batch import not_counted, update_summary
from leukodiff.batch.table import read_details
from leukodiff.classes import Label
from leukodiff.differential.result import summarise
from leukodiff.errors import InputError
from leukodiff.store import Author, Editor, append_decisions, read_specimen

P1, P2 = ("Specimen,Patient,WBC,Age\n" + row for row in ("a,P1,7.5,34\n", "a,P2,7.5,34\n"))
ANN = Author("Ann")


@pytest.fixture
def inbox(tmp_path):
    """One folder of pictures, counted as patient P1's."""
    photograph(tmp_path / "inbox/a")
    assert run(tmp_path / "inbox", P1) == {"a": "counted"}
    return tmp_path / "inbox"


@pytest.fixture
def result(inbox):
    return inbox.parent / "out/a"


def details(result):
    said = read_specimen(result).details
    return said.patient_id, said.wbc, said.age_years


def problems(result):
    """As the person who signs sees them."""
    about_the_batch = {"withdrawn", "input_changed", "details_changed", "row_missing"}
    return {flag.code: flag for flag in summarise(read_specimen(result)).flags if flag.code in about_the_batch}


def review(result):
    cells = read_specimen(result).cells
    append_decisions(result, {cell.id: (Label.BLAST, None) for cell in cells}, ANN.name)


def spoil(inbox):
    (inbox / "a/1.bmp").write_bytes(b"no picture")


@pytest.mark.parametrize(
    ("change", "table"), [(spoil, P1), (spoil, P2), (lambda inbox: photograph(inbox / "a", 2), P2)]
)
def test_the_result_of_a_specimen_that_now_fails_cannot_be_signed(inbox, result, change, table):
    change(inbox)
    assert run(inbox, table) == {"a": "failed"}
    assert (details(result)[0], list(problems(result))) == ("P1", ["withdrawn"])
    assert str(inbox.parent) not in problems(result)["withdrawn"].message
    assert {file.name for file in result.glob("[!.]*")} == {"specimen.db"}
    review(result)
    assert run(inbox, table) == {"a": "reviewed"}
    with pytest.raises(InputError, match="withdrawn"):
        Editor(result).sign(ANN)


def test_putting_the_files_back_puts_the_result_back(inbox, result):
    spoil(inbox)
    run(inbox, P2)
    photograph(inbox / "a")
    assert (run(inbox, P1), problems(result), not_counted(result.parent)) == ({"a": "counted"}, {}, [])


def test_a_changed_specimen_is_withdrawn_before_its_turn_comes(inbox, result):
    shutil.copy(inbox / "a/1.bmp", inbox / "a/2.bmp")
    batch = start(inbox)
    batch._workers.run = lambda jobs: ()  # it is stopped before that
    list(batch.count(batch.listing().entries, read_details(None)))
    assert list(problems(result)) == ["withdrawn"]
    assert [outcome.state for outcome in not_counted(result.parent)] == ["waiting"]


def test_a_reviewed_specimen_shows_that_its_files_and_patient_changed(inbox, result):
    review(result)
    photograph(inbox / "a", 2)
    assert run(inbox, P2) == {"a": "reviewed"}
    shown = problems(result)
    assert {code: flag.severity for code, flag in shown.items()} == dict.fromkeys(
        ["input_changed", "details_changed"], "urgent"
    )
    assert "gives “P2”, and this specimen has “P1”" in shown["details_changed"].message
    assert shown.keys() <= {flag["code"] for flag in json.loads((result / "result.json").read_bytes())["flags"]}
    run(inbox)
    assert problems(result) == shown

    Editor(result).set_details({"patient_id": "P2"}, ANN)
    assert list(problems(result)) == ["input_changed"]
    photograph(inbox / "a")
    run(inbox, P2)
    assert problems(result) == {}


def test_a_signed_specimen_shows_it_too_and_stays_signed(inbox, result):
    review(result)
    Editor(result).sign(ANN)
    run(inbox, P2)
    assert (list(problems(result)), summary(inbox)["a"]["status"]) == (["details_changed"], "signed")


def test_a_copy_another_option_or_a_reviewers_correction_raises_no_alarm(inbox, result):
    review(result)
    Editor(result).set_details({"patient_id": "P3"}, ANN)
    os.utime(inbox / "a/1.bmp", (1, 1))
    assert (run(inbox, P1, cells=3), problems(result)) == ({"a": "reviewed"}, {})


def test_the_table_corrects_and_blanks_what_it_has_a_column_for(inbox, result):
    assert (run(inbox, P2), details(result)) == ({"a": "counted"}, ("P2", 7.5, 34))
    assert (run(inbox, "Specimen,WBC\na,9\n"), details(result)) == ({"a": "counted"}, ("P2", 9, 34))
    assert (run(inbox, "Specimen,Patient,WBC,Age\na,,,\n"), details(result)) == ({"a": "counted"}, (None, None, None))


def test_details_whose_row_has_gone_are_kept_and_questioned(inbox, result):
    run(inbox, "Specimen,Patient\nb,P2\n")
    assert (details(result)[0], list(problems(result))) == ("P1", ["row_missing"])
    assert (run(inbox, P1), problems(result)) == ({"a": "unchanged"}, {})


def test_touched_files_and_another_option_keep_the_details(inbox, result):
    os.utime(inbox / "a/1.bmp", (1, 1))
    assert (run(inbox, cells=3), details(result)) == ({"a": "counted"}, ("P1", 7.5, 34))


@pytest.mark.parametrize(("seed", "table"), [(2, None), (2, P1), (2, P2), (1, P2)])
def test_a_second_inbox_cannot_replace_the_result_of_the_first(inbox, result, seed, table):
    before = {file: file.read_bytes() for file in result.iterdir()}
    second = inbox.with_name("second")
    photograph(second / "a", seed)
    assert run(second, table) == {"a": "failed"}
    assert {file: file.read_bytes() for file in result.iterdir()} == before
    assert "holds the result of patient P1" in not_counted(result.parent)[0].cause


def test_an_inbox_that_was_moved_is_the_same(inbox, result):
    moved = inbox.rename(inbox.with_name("moved"))
    assert run(moved, P1) == {"a": "unchanged"}
    photograph(moved / "a", 2)
    assert run(moved, P1) == {"a": "counted"}


def test_a_specimen_that_never_counted_is_listed_until_it_counts_or_is_taken_away(inbox, result):
    for name in "bc":
        (inbox / name).mkdir()
    run(inbox, P1 + "b,P2,,\n")
    photograph(inbox.with_name("second") / "d")
    run(inbox.with_name("second"))
    assert [(one.name, one.patient_id) for one in not_counted(result.parent)] == [("b", "P2"), ("c", None)]
    photograph(inbox / "b")
    (inbox / "c").rmdir()
    run(inbox)
    assert not_counted(result.parent) == []


@pytest.mark.parametrize("by_the_batch", [False, True])
def test_the_summary_follows_the_review(inbox, result, by_the_batch):
    batch = start(inbox)
    list(batch.count(batch.listing().entries, read_details(None)))
    review(result)
    Editor(result).sign(ANN)
    if by_the_batch:
        batch.record()
    else:
        update_summary(result)
    assert [summary(inbox)["a"][column] for column in ("status", "blast_percent")] == ["signed", "100.0"]
