"""The first release wrote the folders format1 and format1_full_count. Never regenerate them."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from plain_records import only_known, plain

from leukodiff.errors import StoreError
from leukodiff.store import FILE_NAME, Author, Editor, file, read_log, read_specimen, read_summary, write_specimen

KEPT = Path(__file__).with_name("format1")
EXPECTED = json.loads((KEPT / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture
def folder(tmp_path):
    shutil.copy(KEPT / FILE_NAME, tmp_path)
    return tmp_path


def format_of(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def everything(folder):
    return plain([read_log(folder), *(read_specimen(folder, version) for version in (0, 1, 2, None))])


@pytest.mark.parametrize(("name", "version"), [("count", 0), ("version 1", 1), ("version 2", 2), ("present", None)])
def test_every_version_opens_whole(folder, name, version):
    assert only_known(plain(read_specimen(folder, version)), EXPECTED[name]) == EXPECTED[name]


def test_the_log_opens_whole(folder):
    assert only_known(plain(read_log(folder)), EXPECTED["log"]) == EXPECTED["log"]


def test_a_read_only_file_opens_and_reading_changes_no_file(folder, monkeypatch):
    expected = everything(folder)
    assert (folder / FILE_NAME).read_bytes() == (KEPT / FILE_NAME).read_bytes()

    @contextmanager
    def read_only(path):  # permissions would not stop an administrator
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None)) as database:
            yield database

    monkeypatch.setattr(file, "connect", read_only)
    assert (everything(folder), read_summary(folder).leukocytes) == (expected, 8)
    with pytest.raises(StoreError, match="read-only"):
        Editor(folder).sign(Author("Third reviewer"))


def test_the_first_change_migrates_the_file_and_loses_nothing(folder):
    log, *versions, _ = everything(folder)
    open_meanwhile = Editor(folder)
    Editor(folder).sign(Author("Third reviewer"))
    assert (format_of(folder), read_specimen(folder).signature.version) == (2, 3)
    new_log, *new_versions, _ = everything(folder)
    for version in new_versions[1:]:
        version["versions"].pop()
    assert (new_log[:-1], new_versions) == (log, versions)
    open_meanwhile.set_details({"patient_name": "A. Patient"}, Author("A"))
    open_meanwhile.undo(Author("A"))


def test_an_action_of_format_1_can_be_undone(folder):
    Editor(folder).undo(Author("Second reviewer"))
    assert read_specimen(folder).details == read_specimen(folder, 2).details


def test_a_migrated_file_has_the_tables_of_a_new_one(folder):
    def layout(path):
        with closing(sqlite3.connect(path / FILE_NAME)) as database:
            columns = "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c ORDER BY 1, 2"
            return database.execute(columns).fetchall()

    write_specimen(folder / "new", read_specimen(folder, 0))
    Editor(folder).sign(Author("A"))
    assert layout(folder / "new") == layout(folder)


def test_an_unreviewed_file_can_be_counted_again(folder):
    count = read_specimen(folder, 0)
    with closing(sqlite3.connect(folder / FILE_NAME)) as database:
        for table in ("actions", "changes"):
            database.executescript(f"DROP TRIGGER never_delete_{table}; DELETE FROM {table}")
    write_specimen(folder, count)
    assert (format_of(folder), plain(read_specimen(folder))) == (2, plain(count))


KILLED_IN_MIGRATION = """
import os, sys
from pathlib import Path
from leukodiff import store

def die_at_the_statement(database, state, migrate=store.session.migrate):
    database.execute("PRAGMA cache_size = 1")  # so that unfinished pages reach the file
    database.set_trace_callback(lambda statement: statement.startswith(sys.argv[2]) and os._exit(9))
    migrate(database, state)

store.session.migrate = die_at_the_statement
store.Editor(Path(sys.argv[1])).sign(store.Author("A"))
"""


@pytest.mark.parametrize("statement", ["INSERT INTO cells", "COMMIT"])
def test_a_kill_during_the_migration_leaves_format_1(folder, statement):
    before = everything(folder)
    assert subprocess.run([sys.executable, "-c", KILLED_IN_MIGRATION, folder, statement]).returncode == 9
    assert (folder / FILE_NAME).read_bytes() != (KEPT / FILE_NAME).read_bytes()
    assert (everything(folder), format_of(folder)) == (before, 1)
    assert Editor(folder).sign(Author("A"))
