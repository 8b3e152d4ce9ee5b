"""Writing and opening specimen files, and what happens when that goes wrong."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import made_specimens
import numpy as np
import pytest
from plain_records import plain

from leukodiff.cells import Box
from leukodiff.classes import Label
from leukodiff.errors import StoreError
from leukodiff.store import (
    FILE_NAME,
    Author,
    Editor,
    append_decisions,
    check_replaceable,
    file,
    find_specimens,
    has_review_work,
    read_log,
    read_specimen,
    write,
    write_specimen,
)
from leukodiff.store.encoding import decode_path

SMALL = made_specimens.specimen({"neutrophil": 3, "band": 1}, comment="Ünïcode ' \" ;")
LARGE = made_specimens.specimen({"lymphocyte": 3000})
ALL_BLASTS = dict.fromkeys(range(1, 3001), (Label.BLAST, None))


def run_sql(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def test_what_is_written_is_read_back(tmp_path):
    folder = tmp_path / "пробы #1" / "50% &"
    write_specimen(folder, SMALL)
    assert plain(read_specimen(folder)) == plain(SMALL)
    assert [path.name for path in folder.iterdir()] == [FILE_NAME]


def test_numpy_numbers_are_stored_as_numbers(tmp_path):
    cell = SMALL.cells[0]
    cell = replace(cell, box=Box(*np.int64([1, 2, 3, 4])), verdict=replace(cell.verdict, confidence=np.float32(0.5)))
    write_specimen(tmp_path, replace(SMALL, cells=(cell,)))
    assert run_sql(tmp_path, "SELECT x, height, confidence FROM cells JOIN verdicts ON cell = id") == [(1, 4, 0.5)]


@pytest.mark.parametrize("stored", ["C:\\films\\day 1\\a.svs", "\\\\lab\\share\\day 1\\a.svs", "/films/day 1/a.svs"])
def test_a_path_from_another_system_keeps_its_parts(stored):
    assert decode_path(stored.encode()).parts[-2:] == ("day 1", "a.svs")


def test_a_commit_that_fails_is_forgotten(tmp_path, monkeypatch):
    write_specimen(tmp_path, SMALL)
    editor = Editor(tmp_path)
    monkeypatch.setattr(file, "LOCK_WAIT_S", 0.01)
    with closing(sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM run").fetchall()
        with pytest.raises(StoreError, match="keeps it locked"):
            editor.take_out([1], Author("A"))
    assert (editor.state.revision, editor.result().leukocytes) == (0, 4)


def test_a_recount_replaces_an_unreviewed_specimen(tmp_path):
    write_specimen(tmp_path, LARGE)
    size = (tmp_path / FILE_NAME).stat().st_size
    write_specimen(tmp_path, SMALL)
    assert plain(read_specimen(tmp_path)) == plain(SMALL)
    assert (tmp_path / FILE_NAME).stat().st_size < size / 8


def test_review_work_is_never_replaced(tmp_path):
    assert not has_review_work(tmp_path)
    write_specimen(tmp_path, SMALL)
    check_replaceable(tmp_path)
    assert append_decisions(tmp_path, {1: (Label.MONOCYTE, None)}, "A") == 1
    for attempt in (lambda: check_replaceable(tmp_path), lambda: write_specimen(tmp_path, LARGE)):
        with pytest.raises(StoreError, match="holds review work"):
            attempt()
    assert read_specimen(tmp_path).cells[0].label is Label.MONOCYTE
    with pytest.raises(StoreError, match="only a new count"):
        write_specimen(tmp_path / "copy", read_specimen(tmp_path))


@pytest.mark.parametrize(
    "statement", ["UPDATE verdicts SET label = 'blast'", "DELETE FROM actions", "DELETE FROM changes"]
)
def test_the_file_itself_refuses_rewriting(tmp_path, statement):
    write_specimen(tmp_path, SMALL)
    append_decisions(tmp_path, {1: (Label.MONOCYTE, None)}, "A")
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        run_sql(tmp_path, statement)


@pytest.mark.parametrize("use", [read_specimen, has_review_work, Editor, lambda folder: write_specimen(folder, SMALL)])
def test_a_newer_format_is_refused_and_left_alone(tmp_path, use):
    write_specimen(tmp_path, SMALL)
    run_sql(tmp_path, "PRAGMA user_version = 3")
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(StoreError, match=r"made by a newer leukodiff \(format 3.*Upgrade"):
        use(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: b"text" * 100, lambda data: data[: len(data) // 2]])
def test_a_damaged_file_is_named(tmp_path, damage):
    write_specimen(tmp_path, LARGE)
    path = tmp_path / FILE_NAME
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(StoreError, match=r"specimen\.db: it is damaged"):
        read_specimen(tmp_path)


def test_a_missing_file_is_named_and_not_created(tmp_path):
    with pytest.raises(StoreError, match=r"holds no specimen\.db"):
        read_specimen(tmp_path)
    assert not list(tmp_path.iterdir())


def test_specimens_are_found_but_not_through_links(tmp_path):
    for name in ("root/b", "root/a/deep", "root/.hidden", "elsewhere"):
        write_specimen(tmp_path / name, SMALL)
    root = tmp_path / "root"
    if sys.platform != "win32":  # where links need a privilege
        (root / "linked").symlink_to(tmp_path / "elsewhere")
        (root / "a" / FILE_NAME).symlink_to(tmp_path / "elsewhere" / FILE_NAME)
    assert find_specimens(root) == [root / "a/deep", root / "b"]


@pytest.fixture
def fill_disk(monkeypatch):
    """SQLite's own limit on a file's size fails just as a full disk does."""
    connect = file.connect

    @contextmanager
    def cramped(path):
        with connect(path) as database:
            database.execute("PRAGMA max_page_count = 40")  # or the present size, if that is more
            yield database

    def fill():
        monkeypatch.setattr(file, "connect", cramped)
        monkeypatch.setattr(write, "connect", cramped)

    return fill


def test_a_full_disk_leaves_no_half_of_a_count(tmp_path, fill_disk):
    write_specimen(tmp_path / "old", SMALL)
    fill_disk()
    for name in ("new", "old"):
        with pytest.raises(StoreError, match="disk is full"):
            write_specimen(tmp_path / name, LARGE)
    assert not list((tmp_path / "new").iterdir())
    assert plain(read_specimen(tmp_path / "old")) == plain(SMALL)


def test_a_full_disk_leaves_no_half_of_a_decision(tmp_path, fill_disk, monkeypatch):
    write_specimen(tmp_path, LARGE)
    editor = Editor(tmp_path)
    fill_disk()
    with pytest.raises(StoreError, match="disk is full"):
        editor.classify(ALL_BLASTS, Author("A"))
    assert read_log(tmp_path) == []
    assert editor.state.cells[1].label is Label.LYMPHOCYTE
    monkeypatch.undo()
    assert len(editor.classify(ALL_BLASTS, Author("A")).changes) == 3000


KILLED_BEFORE_COMMIT = """
import os, sys
from pathlib import Path
import made_specimens
from leukodiff import store
from leukodiff.classes import Label

def then_die(step):
    def killed(database, *arguments):
        database.execute("PRAGMA cache_size = 1")  # so that unfinished pages reach the file
        step(database, *arguments)
        os._exit(9)  # as abruptly as a kill, on every system
    return killed

store.write._fill = then_die(store.write._fill)
store.session.append_action = then_die(store.session.append_action)
folder = Path(sys.argv[1])
if sys.argv[2] == "count":
    store.write_specimen(folder, made_specimens.specimen({"monocyte": 2000}))
else:
    store.append_decisions(folder, dict.fromkeys(range(1, 3001), (Label.BLAST, None)), "A")
"""


def kill_during(work, folder):
    command = [sys.executable, "-c", KILLED_BEFORE_COMMIT, folder, work]
    assert subprocess.run(command, cwd=Path(made_specimens.__file__).parent).returncode == 9


@pytest.mark.parametrize("work", ["count", "decision"])
def test_a_kill_in_mid_write_leaves_the_old_state(tmp_path, work):
    write_specimen(tmp_path, LARGE)
    before = (tmp_path / FILE_NAME).read_bytes()
    kill_during(work, tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() != before
    assert plain(read_specimen(tmp_path)) == plain(LARGE)
    assert run_sql(tmp_path, "PRAGMA integrity_check") == [("ok",)]


def test_a_kill_in_a_first_write_leaves_no_specimen(tmp_path):
    kill_during("count", tmp_path)
    assert find_specimens(tmp_path) == []
    write_specimen(tmp_path, SMALL)
    assert plain(read_specimen(tmp_path)) == plain(SMALL)
