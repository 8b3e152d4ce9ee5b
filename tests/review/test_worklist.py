"""The worklist's order, its search, and the rows of specimens that have no result."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import made_specimens
import pytest
from playwright.sync_api import expect
from review_servers import serving

from leukodiff.batch import Outcome, State
from leukodiff.batch.summary import record_outcomes
from leukodiff.cells import Referral
from leukodiff.errors import InputError
from leukodiff.review.desk import Desk
from leukodiff.review.search import Search
from leukodiff.review.worklist import Worklist
from leukodiff.specimen import Flag, Problem, Severity
from leukodiff.store import FILE_NAME, Author, Editor, set_problems, write_specimen

MARKUP = "<img src=x>"


def write(root, name, counts=made_specimens.NORMAL, extra=(), **details):
    write_specimen(root / name, made_specimens.specimen(counts, extra, specimen_id=name.split("/")[-1], **details))
    return Editor(root / name)


def names(root, **query):
    desk = Desk(root)
    return [row["name"] for row in Worklist(desk).look(Search.of(query))["rows"]]


def test_the_most_urgent_come_first(tmp_path):
    write(tmp_path, "a signed").sign(Author("A"))
    write(tmp_path, "b clear")
    write(tmp_path, "c waiting", extra=made_specimens.cells("monocyte", referral=Referral.RULE_OUT_BLAST))
    write(tmp_path, "d few cells", {"neutrophil": 30, "lymphocyte": 15})
    write(tmp_path, "e newer")
    with closing(sqlite3.connect(tmp_path / "e newer" / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    write(tmp_path, "f signed, input changed").sign(Author("A"))
    set_problems(tmp_path / "f signed, input changed", [Problem(Flag("input_changed", Severity.WARNING, "Changed."))])
    write(
        tmp_path, "g promyelocyte", extra=made_specimens.cells("promyelocyte", referral=Referral.POSSIBLE_PROMYELOCYTE)
    )
    write(tmp_path, "h critical, not phoned", wbc=0.4).sign(Author("A"))
    write(tmp_path, "i 53 blasts", extra=made_specimens.cells("blast", 53, referral=Referral.POSSIBLE_BLAST))
    assert names(tmp_path) == sorted((folder.name for folder in tmp_path.glob("*/")), reverse=True)
    Editor(tmp_path / "h critical, not phoned").record_call("Ward 3", Author("A"))
    assert "h critical, not phoned" in names(tmp_path)[-2:]


def test_the_search_finds_by_patient_date_flag_and_state(tmp_path):
    write(tmp_path, "S1", patient_id="P17", patient_name="Müller, Anna", born=date(1960, 3, 31)).sign(Author("A"))
    write(tmp_path, "S2", {"neutrophil": 90, "blast": 10}, collected=datetime(2025, 1, 5, 23, tzinfo=UTC))
    for text in ("anna muller", "p17", "1960-03-31", "s1"):
        assert names(tmp_path, text=text) == ["S1"]
    assert names(tmp_path, **{"from": "2025-01-05", "to": "2025-01-05"}) == ["S2"]
    assert names(tmp_path, **{"from": "2025-01-06"}) == names(tmp_path, state="signed") == ["S1"]
    assert names(tmp_path, flag="blast") == names(tmp_path, flag="urgent") == names(tmp_path, state="open") == ["S2"]
    with pytest.raises(InputError, match="date"):
        names(tmp_path, to="yesterday")


def test_the_page_lists_what_never_counted_keeps_itself_up_to_date_and_fits_a_narrow_window(tmp_path, open_page):
    (tmp_path / "Monday").mkdir()
    record_outcomes(tmp_path / "Monday", [Outcome(MARKUP, State.FAILED, "It is damaged.", "inbox/x", "P1")])
    with serving(tmp_path) as link:
        page = open_page(link, viewport={"width": 683, "height": 700}, ready="tbody tr")
        rows = page.locator("tbody tr")
        expect(rows).to_contain_text([f"{MARKUP}P1"])
        expect(rows).to_contain_text(["It is damaged.Not counted"])
        write(tmp_path, "S1", {"neutrophil": 90, "blast": 10}, patient_name="Ann Lee")
        shutil.copytree(tmp_path / "S1", tmp_path / "a copy")
        expect(rows).to_contain_text(["10 blasts", "10 blasts", "It is damaged."])
        assert page.evaluate(
            "[...document.querySelectorAll('td, input')].every((one) => one.getBoundingClientRect().right <= 683)"
        )
        page.get_by_label("Specimen or patient").fill("copy")
        expect(rows).to_have_count(1)
        rows.click()
        page.wait_for_selector(".heading")
        page.go_back()
        expect(rows).to_contain_text(["a copy"])
        expect(rows).to_have_count(1)
