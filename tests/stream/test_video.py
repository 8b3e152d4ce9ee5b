"""Videos of a drawn film."""

import math
import struct
from collections import Counter

import cv2
import numpy as np
import pytest
from made_sweeps import CENTRES, DUST, LABELS, MPP, STOPS, dusty, sweep, view, write_video
from plain_method import PlainMethod, plain_count

import leukodiff
from leukodiff.cells import Exclusion
from leukodiff.errors import InputError
from leukodiff.store import read_field


def counted(specimen):
    return [cell for cell in specimen.cells if cell.counted]


def count(frames, tmp_path, **options):
    return plain_count([write_video(tmp_path / "a.avi", frames, "MJPG")], MPP, **options)


def test_each_cell_counts_once_and_only_the_rests_are_kept(tmp_path):
    result = leukodiff.count(write_video(tmp_path / "sweep.mp4", sweep()), out=tmp_path / "run")
    assert result.leukocytes == len(LABELS)
    assert {label: result.differential[label].count for label in LABELS} == Counter(LABELS)
    names = [source.name.split() for source in result.specimen.sources]
    assert [(int(number) // 9, int(number) % 9 < 3, file) for _, number, _, file in names] == [
        (stop, True, "sweep.mp4") for stop in range(len(STOPS))
    ]
    frame = cv2.imdecode(np.frombuffer(read_field(tmp_path / "run", 1), np.uint8), cv2.IMREAD_COLOR_RGB)
    assert np.abs(frame - view(STOPS[1]).astype(float)).mean() < 5


def test_a_cell_is_classified_again_only_for_a_better_view(tmp_path):
    specimen = count(sweep(), tmp_path, method=(method := PlainMethod()))
    assert len(counted(specimen)) == len(CENTRES) < len(specimen.cells) - 4
    assert len(method.classified) <= len(CENTRES) + 2
    assert all(
        min(cell.box.x, cell.box.y, 640 - cell.box.x - 48, 360 - cell.box.y - 48) > 0 for cell in counted(specimen)
    )


@pytest.mark.parametrize(("name", "codec"), [("é 100%d.mjpeg", ""), ("a.mov", "mp4v"), ("a.webm", "VP80")])
def test_other_containers_are_read(tmp_path, name, codec):
    assert len(counted(plain_count([write_video(tmp_path / name, sweep(STOPS[:2]), codec)], MPP))) == 4


def test_a_phones_rotation_is_applied(tmp_path):
    path = write_video(tmp_path / "a.mp4", sweep(STOPS[:1]))
    upright, quarter = (struct.pack(">5i", *(65536 * n for n in row)) for row in [(1, 0, 0, 0, 1), (0, 1, 0, -1, 0)])
    before, _, after = path.read_bytes().rpartition(upright)  # the track's matrix
    path.write_bytes(before + quarter + after)
    specimen = plain_count([path], MPP)
    assert (specimen.sources[0].width, specimen.sources[0].height) == (360, 640)
    assert math.dist(specimen.cells[0].box.centre, (360 - CENTRES[0][1], CENTRES[0][0])) < 12


def test_dust_is_never_a_cell_and_hides_none(tmp_path):
    under_the_dust = tuple(np.subtract(CENTRES[5], DUST))
    specimen = count([dusty(frame) for frame in sweep([*STOPS[:5], under_the_dust, *STOPS[6:]])], tmp_path)
    assert len(counted(specimen)) == len(CENTRES)
    assert 0 < [cell.exclusion for cell in specimen.cells].count(Exclusion.DUST) <= 3


def test_a_cell_in_the_middle_of_every_field_is_not_taken_for_dust(tmp_path):
    frames = [view(np.subtract(centre, (320, 180))) for centre in CENTRES * 2 for _ in range(3)]
    specimen = count(frames, tmp_path)
    middles = [cell for cell in specimen.cells if math.dist(cell.box.centre, (320, 180)) < 20]
    assert len(middles) == 2 * len(CENTRES)
    assert Exclusion.DUST not in {cell.exclusion for cell in middles}


def test_a_jump_and_another_objective_count_no_cell_twice(tmp_path):
    dark = [np.full((360, 640, 3), 8, np.uint8)] * 3
    frames = [*sweep(STOPS[:2]), *sweep(STOPS[5:6]), *dark, *[view((0, 0), zoom=0.6)] * 3, *sweep(STOPS[:1])]
    result = leukodiff.count(write_video(tmp_path / "a.avi", frames, "MJPG"))
    scales = [source.scale.mpp for source in result.specimen.sources]
    assert scales == pytest.approx([MPP, MPP, MPP, MPP / 0.6, MPP], rel=0.15)
    assert result.leukocytes == 7


@pytest.mark.parametrize("speed", [3, 25])
def test_a_stage_that_never_rests_is_counted_from_a_few_frames(tmp_path, speed):
    specimen = count([view((number % 3, y)) for number, y in enumerate(range(0, 580, speed))], tmp_path)
    assert len(counted(specimen)) == 5
    assert len(specimen.sources) <= 12


def test_a_rest_that_never_comes_into_focus_is_named(tmp_path):
    focused_at_last = [view(STOPS[4], defocus=defocus) for defocus in (7, 7, 7, 4, 2, 0, 0, 0)]
    specimen = count([*sweep(STOPS[:1]), *[view(STOPS[5], defocus=7)] * 6, *focused_at_last], tmp_path)
    assert [source.name for source in specimen.sources] == ["frame 1 of a.avi", "frame 15 of a.avi"]
    assert [(skipped.name[:12], skipped.cause) for skipped in specimen.skipped] == [("a.avi at 0:0", "out of focus.")]


def test_a_video_that_is_cut_short_says_so(tmp_path):
    path = write_video(tmp_path / "a.avi", sweep(STOPS[:4]), "MJPG")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "damaged" in plain_count([path], MPP).skipped[-1].cause


def test_a_video_with_nothing_to_count_says_why(tmp_path):
    (tmp_path / "b.mp4").write_bytes(write_video(tmp_path / "a.mp4", sweep(STOPS[:1])).read_bytes()[:3000])
    with pytest.raises(InputError, match=r"b\.mp4: not a video that can be read"):
        plain_count([tmp_path / "b.mp4"])
    with pytest.raises(InputError, match=r"none of its 3 frames.*too dark"):
        count([frame // 8 for frame in sweep(STOPS[:1])], tmp_path)
