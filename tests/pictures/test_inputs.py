"""Every file that is given is listed to be counted, or is named as left out."""

import os
import tempfile
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leukodiff
from leukodiff.errors import InputError, PictureError
from leukodiff.images import folders, stored
from leukodiff.images.inputs import Medium, checksum_of, list_inputs, open_image, specimen_name

MP4 = b"\0\0\0\x18ftypisom"


def make(folder, *names, content=b"x"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def make_zip(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def names(records):
    return [record.name for record in records]


def codes(listed):
    return [flag.code for flag in listed.flags]


def test_a_folder_gives_its_pictures_in_natural_order_and_no_clutter(tmp_path):
    make(tmp_path, "f10.JPG", "f2.jpeg", "F1.TIF", "Thumbs.db", "._f2.jpeg", ".DS_Store")
    make(tmp_path, "run/report.html", "run/specimen.db", "run/report-version-1.pdf", "cells.csv")
    make(tmp_path, "no extension", content=b"\xff\xd8\xff\xe0")
    listed = list_inputs([tmp_path])
    assert names(listed.items) == ["F1.TIF", "f2.jpeg", "f10.JPG", "no extension"]
    assert (listed.left_out, listed.flags) == ((), ())


def test_whatever_may_hold_pictures_is_named_and_never_mixed_in(tmp_path):
    make(tmp_path, "a.jpg", "other patient/b.jpg", "DCIM/100APPLE/c.heic", "more.zip", "scan.nd2", ".hidden.jpg")
    make(tmp_path, "raw.CR2", content=b"II*\0")
    listed = list_inputs([tmp_path])
    assert names(listed.items) == ["a.jpg"]
    assert set(names(listed.left_out)) == {"other patient", "DCIM", "more.zip", "scan.nd2", ".hidden.jpg", "raw.CR2"}
    (tmp_path / "a.jpg").unlink()
    with pytest.raises(InputError, match="leukodiff batch"):
        list_inputs([tmp_path])


def test_a_text_file_is_named_without_a_warning(tmp_path):
    make(tmp_path, "a.jpg", "notes.txt")
    listed = list_inputs([tmp_path])
    assert not listed.left_out
    assert [(flag.severity, "notes.txt" in flag.message) for flag in listed.flags] == [("note", True)]


def test_a_folder_that_holds_only_one_folder_stands_for_it(tmp_path):
    make(tmp_path, "DCIM/100APPLE/a.jpg", "DCIM/.thumbnails/a.jpg")
    assert names(list_inputs([tmp_path]).items) == ["DCIM/100APPLE/a.jpg"]


def test_a_video_is_counted_unless_it_is_part_of_a_photograph(tmp_path):
    make(tmp_path, "IMG_1.JPG")
    make(tmp_path, "IMG_1.MOV", "sweep.mp4", "no extension", content=MP4)
    listed = list_inputs([tmp_path])
    assert [item.medium for item in listed.items] == [Medium.PICTURE, Medium.VIDEO, Medium.VIDEO]
    assert names(listed.left_out) == ["IMG_1.MOV"]


@pytest.mark.parametrize("paths", [["smith", "jones"], ["smith/1.jpg", "jones/1.jpg"], ["both.zip"]])
def test_pictures_from_two_folders_are_pooled_with_a_warning_that_names_both(tmp_path, paths):
    make(tmp_path, "smith/1.jpg", "jones/1.jpg")
    make_zip(tmp_path / "both.zip", {"smith/1.jpg": "x", "jones/1.jpg": "x"})
    (flag,) = list_inputs([tmp_path / path for path in paths]).flags
    assert (flag.code, flag.severity) == ("inputs_pooled", "warning")
    assert "smith" in flag.message
    assert "jones" in flag.message


def test_files_of_one_name_are_told_apart_without_their_full_paths(tmp_path):
    make(tmp_path, "left/1.jpg", "right/1.jpg", "right/2.jpg")
    listed = list_inputs([tmp_path / "left", tmp_path / "right", tmp_path / "left" / ".." / "right" / "2.jpg"])
    assert names(listed.items) == ["left/1.jpg", "right/1.jpg", "2.jpg"]


def test_a_name_that_is_not_text_can_still_be_reported(tmp_path):
    try:
        make(tmp_path, os.fsdecode(b"caf\xe9.jpg"))
    except (UnicodeError, OSError):
        pytest.skip("this system allows no such name")
    assert names(list_inputs([tmp_path]).items) == ["caf\ufffd.jpg"]


def test_a_name_from_macos_is_spelt_as_people_type_it(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Müller")
    make(tmp_path, f"{decomposed}/{decomposed}.jpg")
    assert specimen_name([tmp_path / decomposed]) == "Müller"
    assert names(list_inputs([tmp_path / decomposed]).items) == ["Müller.jpg"]


def test_two_slides_are_counted_together_only_if_both_are_named(tmp_path):
    make(tmp_path, "one.svs")
    assert [(item.medium, item.path) for item in list_inputs([tmp_path]).items] == [("slide", tmp_path / "one.svs")]
    make(tmp_path, "two.svs")
    with pytest.raises(InputError, match="2 whole slides"):
        list_inputs([tmp_path])
    listed = list_inputs([tmp_path / "one.svs", tmp_path / "two.svs"])
    assert (len(listed.items), codes(listed)) == (2, ["inputs_pooled"])


def test_the_files_that_make_up_a_slide_are_no_pictures(tmp_path):
    make(tmp_path, "a/film.mrxs", "a/film/Data0000.dat", "b/film.vms", "b/film(1,0).jpg", "b/film_map.jpg")
    for folder in "ab":
        listed = list_inputs([tmp_path / folder])
        assert ([item.medium for item in listed.items], listed.left_out) == (["slide"], ())


def test_too_many_files_are_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MOST_FILES", 2)
    make(tmp_path, "in/a.jpg", "in/b.jpg", "in/c.jpg")
    for path in (tmp_path / "in", make_zip(tmp_path / "a.zip", dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"], "x"))):
        with pytest.raises(InputError, match="limit"):
            list_inputs([path])


def test_a_specimen_is_named_after_its_input(tmp_path):
    make(tmp_path, "S.17/a.jpg", "S.17/b.jpg")
    folder = tmp_path / "S.17"
    given = [folder], [folder / "a.jpg"], [*folder.iterdir()]
    assert [specimen_name(paths) for paths in given] == ["S.17", "a", "S.17"]


def test_a_member_of_a_zip_opens_again_as_the_loose_file_does(field, smear, tmp_path):
    members = {"film/field.png": field.read_bytes(), "__MACOSX/film/._field.png": "x", "film/scan.svs": "x"}
    listed = list_inputs([make_zip(tmp_path / "film.zip", members)])
    assert (names(listed.items), names(listed.left_out)) == (["film.zip/film/field.png"], ["film.zip/film/scan.svs"])
    assert not listed.flags
    again = open_image(listed.items[0].path, listed.items[0].part)
    assert checksum_of(again) == checksum_of(open_image(field))
    np.testing.assert_array_equal(again.scaled(1), smear.pixels)


def test_a_zip_that_unpacks_without_bound_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "ALWAYS_UNPACKED_BYTES", 10**5)
    with pytest.raises(InputError, match="over 100 times its size"):
        list_inputs([make_zip(tmp_path / "a.zip", {"a.bmp": bytes(10**6)})])
    with pytest.raises(InputError, match="packed in an unusual way"):
        list_inputs([make_zip(tmp_path / "b.zip", {"a.bmp": bytes(1000)}, zipfile.ZIP_BZIP2)])
    monkeypatch.setattr(stored, "MOST_MEMBER_BYTES", 999)
    with pytest.raises(PictureError, match="GB inside a zip"):
        list_inputs([make_zip(tmp_path / "c.zip", {"a.bmp": bytes(1000)})]).items[0].picture()


def test_a_half_copied_zip_is_named_for_what_it_is(field, tmp_path):
    path = make_zip(tmp_path / "a.zip", {"field.png": field.read_bytes()})
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"a\.zip: .*only partly copied"):
        leukodiff.count(path)


FILES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "", "a/", "b/", "a/deep/er/"]),
    st.sampled_from("xyz"),
    st.sampled_from([".jpg", ".tif", ".mp4", ".zip", ".7z", ".txt", ".dng", ".dcm", ".czi"]),
)


@settings(max_examples=60)
@given(st.sets(FILES, max_size=5), st.booleans())
def test_no_file_goes_unmentioned(files, zipped):
    files = {*files, "field.jpg"}
    with tempfile.TemporaryDirectory() as name:
        make(Path(name, "in"), *files)
        listed = list_inputs(
            [make_zip(Path(name, "in.zip"), dict.fromkeys(files, "x")) if zipped else Path(name, "in")]
        )
    mentioned = {name.removeprefix("in.zip/") for name in names(listed.items + listed.left_out)}
    notes = " ".join(flag.message for flag in listed.flags)
    for file in files:
        in_subfolder = "/" in file and not zipped
        text = file.endswith(".txt") and (in_subfolder or file in notes)
        assert text or (file.split("/")[0] if in_subfolder else file) in mentioned
