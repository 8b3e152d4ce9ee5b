"""Counting from a camera, one frame at a time."""

import json
import math

import cv2
import numpy as np
import pytest
from made_sweeps import CENTRES, FRAMES_A_SECOND, LABELS, MPP, STOPS, film, sweep, view

import leukodiff
from leukodiff.classes import LEUKOCYTES, Label
from leukodiff.demo import draw_smear
from leukodiff.pipeline.live import FieldState, LiveCount
from leukodiff.pipeline.options import CountOptions
from leukodiff.specimen import Details
from leukodiff.store import Author, Editor


def start(folder, **options):
    return LiveCount(folder, CountOptions(**options), Details("S1"))


def feed(live, frames):
    return [live.feed(frame, number / FRAMES_A_SECOND) for number, frame in enumerate(frames)]


def leukocytes(seen):
    return [cell for cell in seen.cells if cell.label in LEUKOCYTES]


def test_cells_are_marked_and_stored_by_the_second_frame_of_a_rest(tmp_path):
    with start(tmp_path, cells=100) as live:
        seen = feed(live, sweep(STOPS[:2]))
        assert leukodiff.read(tmp_path).leukocytes == seen[-1].leukocytes == 4
    assert [one.state for one in seen[1:3] + seen[4:7] + seen[10:]] == ["counted"] * 2 + ["moving"] * 3 + [
        "counted"
    ] * 2
    assert [(cell.label, cell.is_new) for cell in leukocytes(seen[1])] == [(LABELS[0], True), (LABELS[1], True)]
    assert (seen[1].changed, seen[2].changed, any(cell.is_new for cell in seen[2].cells)) == (True, False, False)
    # While the stage moves, the marks move with the film, and a cell that is met again keeps its id.
    assert math.dist(leukocytes(seen[4])[-1].box.centre, np.subtract(CENTRES[1], np.divide(STOPS[1], 4))) < 10
    again = leukocytes(seen[-1])[0]
    assert again.id == leukocytes(seen[1])[1].id
    assert math.dist(again.box.centre, np.subtract(CENTRES[1], STOPS[1])) < 8
    assert sum(cell.is_new for one in seen for cell in leukocytes(one)) == 4
    assert json.loads((tmp_path / "result.json").read_bytes())["leukocytes"] == 4


@pytest.mark.parametrize(
    ("state", "spoil"),
    [
        (FieldState.OUT_OF_FOCUS, lambda frame: cv2.GaussianBlur(frame, (0, 0), 5)),
        (FieldState.OUT_OF_FOCUS, lambda frame: cv2.GaussianBlur(frame, (0, 0), 10)),
        (FieldState.TOO_DARK, lambda frame: frame // 6),
        (FieldState.GLARING, lambda frame: cv2.convertScaleAbs(frame, alpha=1.5)),
        (FieldState.TOO_THICK, lambda _: draw_smear(1, (640, 360), MPP, LABELS[:1], crowding=1.8).pixels),
        (FieldState.NO_FILM, lambda frame: np.full_like(frame, 220)),
    ],
)
def test_a_poor_field_is_named_and_not_counted_until_it_is_put_right(tmp_path, state, spoil):
    live = start(tmp_path)
    seen = feed(live, [spoil(view(STOPS[0]))] * 4 + [view(STOPS[0])] * 3)
    assert (seen[3].state, seen[3].leukocytes, any(one.changed for one in seen[:4])) == (state, 0, False)
    assert (seen[-1].state, seen[-1].leukocytes) == (FieldState.COUNTED, 2)


def test_a_count_that_is_never_closed_goes_on_without_counting_a_cell_twice(tmp_path):
    for stops in (STOPS[:2], STOPS[1:5], STOPS[:1], STOPS[4:]):
        seen = feed(start(tmp_path), sweep(stops))
    assert leukodiff.read(tmp_path).leukocytes == seen[-1].leukocytes == len(CENTRES)


def test_a_correction_shows_and_stands_and_the_target_stops_the_count(tmp_path):
    live = start(tmp_path, cells=4)
    first, second = leukocytes(feed(live, sweep(STOPS[:1]))[-1])
    Editor(tmp_path).classify({first.id: (Label.ARTEFACT, None), second.id: (Label.BLAST, None)}, Author("Ann"))
    seen = feed(live, sweep())
    assert [(cell.id, cell.is_loud) for cell in seen[11].cells if cell.label is Label.BLAST] == [(second.id, True)]
    result = leukodiff.read(tmp_path)
    assert (seen[-1].leukocytes, seen[-1].target, result.leukocytes) == (4, 4, 4)
    assert result.differential[Label.BLAST].count == 1


def test_pictures_that_are_added_meanwhile_are_not_counted_again(tmp_path):
    live = start(tmp_path)
    feed(live, sweep(STOPS[:1]))
    leukodiff.count(film()[500:, 500:], out=tmp_path, add=True)
    assert feed(live, sweep())[-1].leukocytes == leukodiff.read(tmp_path).leukocytes == len(CENTRES)
