"""The folder format2 holds a made specimen with every kind of entry. Never regenerate it: it must open as it is."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from plain_records import only_known, plain

from leukodiff.differential.figures import signed_figures
from leukodiff.store import FILE_NAME, read_log, read_specimen, write_specimen

KEPT = Path(__file__).with_name("format2")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(KEPT, tmp_path / "kept")


def test_it_opens_whole(folder):
    expected = json.loads((KEPT / "expected.json").read_text(encoding="utf-8"))
    found = {name: read_specimen(folder, n) for name, n in (("count", 0), ("version 1", 1), ("present", None))}
    found |= {"log": read_log(folder), "figures": list(map(signed_figures, found["present"].versions))}
    assert only_known(plain(found), expected) == expected


def test_new_files_have_the_same_tables(folder, tmp_path):
    def layout(path):
        with closing(sqlite3.connect(path / FILE_NAME)) as database:
            columns = "SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c ORDER BY 1, 2"
            return database.execute("PRAGMA user_version").fetchone(), database.execute(columns).fetchall()

    write_specimen(tmp_path / "new", read_specimen(folder, 0))
    assert layout(tmp_path / "new") == layout(folder), "a change to the tables needs a new format"
