"""A stored specimen takes more fields, also after review has begun."""

from dataclasses import replace

import made_specimens
import numpy as np
import pytest
from plain_records import plain

from leukodiff.cells import Exclusion, Referral, Verdict
from leukodiff.classes import Label
from leukodiff.errors import StoreError
from leukodiff.evidence import Evidence
from leukodiff.specimen import Flag, Severity, Skipped, SourceKind, Status
from leukodiff.store import Author, ConflictError, Editor, read_field, read_specimen, write_specimen

A = Author("A")
EVIDENCE = Evidence(("lymphocyte", "blast"), np.float32([0.9, 0.1]), np.float32([1e-8, -2, 3]), 0.25)
FIRST = made_specimens.specimen({}, made_specimens.cells("lymphocyte", 4, evidence=EVIDENCE))
BLAST = Verdict(Label.BLAST, 0.7, Label.LYMPHOCYTE, None, Referral.POSSIBLE_BLAST, 0.8)


def with_a_frame(count, name="frame"):
    frame = replace(FIRST.sources[0], name=name, kind=SourceKind.FRAME, part="7", picture=b"whole", stream_state=b"s")
    cell = replace(FIRST.cells[0], id=len(count.cells) + 1, source=len(count.sources))
    return replace(count, sources=(*count.sources, frame), cells=(*count.cells, cell), stream_state=name.encode())


def redecided(count, **changes):
    return replace(count, cells=tuple(replace(cell, **changes) for cell in count.cells))


@pytest.fixture
def editor(tmp_path):
    write_specimen(tmp_path, FIRST)
    return Editor(tmp_path)


def test_evidence_is_stored_unchanged(editor):
    for cell in read_specimen(editor.folder, pictures=False, evidence=True).cells:
        assert (plain(cell.evidence), cell.picture, bool(cell.outline)) == (plain(EVIDENCE), b"", True)


def test_fields_that_arrive_one_at_a_time_give_the_same_specimen(tmp_path):
    count = replace(FIRST, sources=(), cells=())
    write_specimen(tmp_path / "live", count)
    for number in range(3):
        count = with_a_frame(count, f"frame {number}")
        flags, skipped = (Flag("n", Severity.NOTE, str(number)),), (Skipped("a.txt", "text"),) * number
        count = replace(redecided(count, verdict=replace(BLAST, suspicion=number / 4), label=Label.BLAST), flags=flags)
        count = replace(count, skipped=skipped)
        Editor(tmp_path / "live").extend(count)
    write_specimen(tmp_path / "whole", count)
    assert plain(read_specimen(tmp_path / "live", 0)) == plain(read_specimen(tmp_path / "whole"))
    assert read_field(tmp_path / "live", 2) == b"whole"
    assert Editor(tmp_path / "live").extend(read_specimen(tmp_path / "live", 0, pictures=False, evidence=True)) is None
    with pytest.raises(StoreError, match="holds review work"):
        write_specimen(tmp_path / "live", FIRST)


def test_new_verdicts_replace_the_machines_and_never_the_reviewers(editor):
    editor.classify({1: (Label.MONOCYTE, None)}, A)
    editor.take_out([2, 3], A)
    editor.put_back([3], A)
    editor.add(replace(FIRST.cells[0], label=Label.BASOPHIL), A)
    count = redecided(with_a_frame(FIRST), verdict=BLAST, label=Label.BLAST)
    count = replace(count, cells=tuple(replace(c, exclusion=Exclusion.DUST) if c.id == 3 else c for c in count.cells))
    Editor(editor.folder).extend(count)
    editor.extend(with_a_frame(count, "next"))  # by its own ids, which now differ from the file's
    assert [(cell.id, cell.label, cell.exclusion) for cell in editor.state.specimen().cells] == [
        (1, "monocyte", None),
        (2, "blast", Exclusion.BY_REVIEWER),
        (3, "blast", Exclusion.DUST),
        (4, "blast", None),
        (5, "basophil", None),
        (6, "blast", None),
        (7, "lymphocyte", None),
    ]
    assert plain(editor.state.specimen()) == plain(read_specimen(editor.folder, pictures=False))
    while editor.undoable("A"):
        editor.undo(A)
    assert editor.state.cells[1].label is Label.BLAST and editor.state.cells[1].awaiting_review


def test_more_fields_amend_a_signed_specimen_and_leave_its_version_alone(editor):
    editor.sign(A)
    signed = plain(read_specimen(editor.folder, 1))
    editor.extend(
        replace(redecided(with_a_frame(FIRST), verdict=BLAST, label=Label.BLAST), skipped=(Skipped("a", ""),))
    )
    assert (editor.result().status, editor.result().awaiting_review) == (Status.AMENDED, 5)
    assert plain(read_specimen(editor.folder, 1)) == signed


def test_two_senders_never_overwrite_each_others_fields(editor):
    editor.extend(with_a_frame(FIRST, "from the phone"))
    for stale in (with_a_frame(FIRST, "from the camera"), FIRST):
        with pytest.raises(ConflictError, match="Other fields"):
            editor.extend(stale)
