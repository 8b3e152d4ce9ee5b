import os
import shutil
import time

import made_specimens
import pytest

from leukodiff.classes import Label
from leukodiff.store import FILE_NAME, Author, Editor, Index, index, read_summary, write_specimen


def age(folder, seconds):
    os.utime(folder / FILE_NAME, (time.time() - seconds,) * 2)


@pytest.fixture
def root(tmp_path):
    for name in ("a", "b/deep"):
        write_specimen(tmp_path / name, made_specimens.specimen(specimen_id=name, patient_name=f"Patient {name}"))
        age(tmp_path / name, 100)
    return tmp_path


def test_a_summary_follows_every_action(root):
    editor = Editor(root / "a")
    editor.classify({1: (Label.BLAST, None)}, Author("A"))
    editor.sign(Author("A"))
    summary = read_summary(root / "a")
    assert (summary.status, summary.blast_equivalents, summary.needs_call) == ("signed", 1, True)
    assert (summary.counts[Label.NEUTROPHIL], summary.flags[0].code) == (119, "blast")


def test_only_what_has_changed_is_opened_even_after_a_restart(root, monkeypatch):
    first = Index(root).summaries()
    opened = []
    monkeypatch.setattr(index, "read_summary", lambda folder: opened.append(folder) or read_summary(folder))
    again = Index(root)
    assert (again.summaries(), opened) == (first, [])
    Editor(root / "a").set_details({"patient_id": "P9"}, Author("A"))
    assert (again.summaries()[0].summary.patient_id, opened) == ("P9", [root / "a"])


def test_a_specimen_that_is_gone_leaves_no_name_behind(root):
    Index(root).summaries()
    assert b"Patient b" in (root / index.INDEX_NAME).read_bytes()
    shutil.rmtree(root / "b")
    assert [listed.folder for listed in Index(root).summaries()] == [root / "a"]
    assert b"Patient b" not in (root / index.INDEX_NAME).read_bytes()


def test_damage_hides_no_specimen(root):
    (root / index.INDEX_NAME).write_bytes(b"text" * 100)
    (root / "a" / FILE_NAME).write_bytes(b"text" * 100)
    damaged, sound = Index(root).summaries()
    assert ("damaged" in damaged.problem, damaged.summary, sound.summary.leukocytes) == (True, None, 200)
