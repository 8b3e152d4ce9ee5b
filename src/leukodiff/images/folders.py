"""From the paths that a user gives to the files that they mean, and the files beside those that are left out."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from leukodiff.errors import InputError, PictureError
from leukodiff.images.decoding import explained
from leukodiff.images.files import (
    PICTURE_SUFFIXES,
    TEXT_SUFFIXES,
    Format,
    format_at,
    is_clutter,
    natural_order,
    printable,
)
from leukodiff.images.slide.series import UNREADABLE, dicom_series
from leukodiff.images.stored import MOST_FILES, UNPACK, StoredFile, member_name
from leukodiff.specimen import Skipped

MOST_DEPTH = 20  # of folders that hold nothing but one folder; a link can make that endless
RESULT_FILES = ("specimen.db", "cells.csv", "result.json", "report.html", "report.pdf", "report-version-")
SUBFOLDER = "a subfolder, so perhaps another specimen. To count it, name it too."
ZIP = "a zip, so perhaps another specimen or a copy of this one. To count it, name it too."
UNKNOWN = "not a picture, slide or video that leukodiff can read. If it shows the film, save it as JPEG, PNG or TIFF."
HIDDEN = "a hidden file. To count it, name it too."
LIVE_PHOTO = "a video with the name of a picture, so taken for the moving part of that photograph."


@dataclass(frozen=True)
class Found:
    """A file to count. For a DICOM series, `path` is its folder or one of its files."""

    name: str  # from the folder that was given
    path: Path
    format: Format
    folder: Path  # that holds it; in a zip, as if the zip were a folder
    member: int | None = None
    named: bool = False  # by the user, and not just found in a folder


@dataclass
class Search:
    files: list[Found] = field(default_factory=list)
    left_out: list[tuple[Path | None, Skipped]] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # the names of files that cannot hold a picture


def search(paths: Sequence[Path]) -> Search:
    """Take the named files, all of a named zip, and what lies directly in a named folder.

    A subfolder or zip beside other things to count may be another patient, so it is left out unless it is named too.
    """
    found = Search()
    try:
        given = {path.resolve(): path for path in paths}
        for path in given.values():
            path.stat()
            if path.is_dir():
                _search_folder(path, "", found)
            elif (format := format_at(path)) is Format.ZIP:
                _search_zip(path, printable(path.name), found)
            else:
                found.files.append(Found(printable(path.name), path, format, path.parent.resolve(), named=True))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Check the name, and that you may read it.") from error
    found.left_out = [(path, skipped) for path, skipped in found.left_out if not path or path.resolve() not in given]
    return found


def _search_folder(folder: Path, prefix: str, found: Search) -> None:
    entries = sorted(folder.iterdir(), key=lambda entry: natural_order(entry.name))
    _check_count(folder, len(found.files) + len(entries))
    slides, parts = _slides_of_many_files(folder, entries)
    files, others, place = [], [], folder.resolve()
    for entry in entries:
        name = prefix + printable(entry.name)
        if entry in slides:
            path = slides[entry]
            files.append(Found(printable(path.resolve().name), path, Format.DICOM, place))
        elif entry in parts or entry.name.startswith(RESULT_FILES):
            continue
        elif is_clutter(entry.name):
            if _is_hidden_picture(entry.name):
                found.left_out.append((entry, Skipped(name, HIDDEN)))
        elif entry.is_dir():
            others += [(entry, Skipped(name, SUBFOLDER))] if _may_hold_pictures(entry) else []
        elif (format := format_at(entry)) is Format.ZIP:
            others.append((entry, Skipped(name, ZIP)))
        elif format is not Format.UNKNOWN:
            files.append(Found(name, entry, format, place))
        else:
            _leave_unknown(entry, name, found)
    if not files and len(others) == 1 and prefix.count("/") < MOST_DEPTH:  # such as a camera's DCIM/100APPLE
        only, name = others[0][0], others[0][1].name
        return _search_folder(only, f"{name}/", found) if only.is_dir() else _search_zip(only, name, found)
    found.left_out += others
    stills = {file.path.stem for file in files if file.format is Format.PICTURE}
    for file in files:
        if file.format is Format.VIDEO and file.path.stem in stills:
            found.left_out.append((file.path, Skipped(file.name, LIVE_PHOTO)))
        else:
            found.files.append(file)
    return None


def _search_zip(path: Path, zip_name: str, found: Search) -> None:
    try:
        archive = StoredFile.at(path.resolve())
        members = [(member_name(entry), index) for index, entry in enumerate(archive.members()) if not entry.is_dir()]
    except PictureError as error:
        found.left_out.append((None, Skipped(zip_name, error.cause)))
        return
    _check_count(path, len(found.files) + len(members))
    for inner, index in sorted(members, key=lambda member: natural_order(member[0])):
        name, place = f"{zip_name}/{inner}", PurePosixPath(inner)
        if any(map(is_clutter, place.parts)) or place.name.startswith(RESULT_FILES):
            found.left_out += [(None, Skipped(name, f"a hidden file. {UNPACK}"))] * _is_hidden_picture(place.name)
            continue
        try:
            with explained(name):
                format = StoredFile(archive.path, archive.version, index).format()
        except PictureError as error:
            found.left_out.append((None, Skipped(name, error.cause)))
            continue
        if format is Format.UNKNOWN:
            _leave_unknown(None, name, found)
        elif format in (Format.VENDOR, Format.VIDEO, Format.ZIP):
            found.left_out.append((None, Skipped(name, f"a slide, video or zip, which is not read in a zip. {UNPACK}")))
        else:
            found.files.append(Found(name, path, format, archive.path / place.parent, index))


def _slides_of_many_files(folder: Path, entries: Sequence[Path]) -> tuple[dict[Path, Path], set[Path]]:
    """Return the path of each DICOM slide, by its first file; and the entries that are parts of some slide."""
    series = dicom_series(entries)
    if set(series) == {UNREADABLE}:  # no sign of a slide, so each is named as damaged by itself
        series = {}
    whole = len(series.keys() - {UNREADABLE}) == 1
    slides = {files[0]: folder if whole else files[0] for name, files in series.items() if name != UNREADABLE}
    parts = {file for files in series.values() for file in files if whole or files is not series.get(UNREADABLE)}
    for entry in entries:
        if entry.suffix.lower() == ".mrxs":
            parts.add(entry.with_suffix(""))
        elif entry.suffix.lower() in (".vms", ".vmu"):
            parts.update(other for other in entries if other != entry and other.name.startswith(entry.stem))
    return slides, parts


def _leave_unknown(path: Path | None, name: str, found: Search) -> None:
    if PurePosixPath(name).suffix.lower() in TEXT_SUFFIXES:
        found.texts.append(name)
    else:
        found.left_out.append((path, Skipped(name, UNKNOWN)))


def _is_hidden_picture(name: str) -> bool:
    """macOS keeps each file's attributes in a second one, whose name begins with "._"."""
    return name.startswith(".") and not name.startswith("._") and PurePosixPath(name).suffix.lower() in PICTURE_SUFFIXES


def _may_hold_pictures(folder: Path) -> bool:
    """False only for a folder that is known to hold nothing but text, clutter and results, at any depth."""
    try:
        return any(
            not (is_clutter(name) or name.startswith(RESULT_FILES) or Path(name).suffix.lower() in TEXT_SUFFIXES)
            for name in _names_under(folder)
        )
    except OSError:
        return True


def _names_under(folder: Path) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not is_clutter(entry.name):
                yield from _names_under(Path(entry.path))
            else:
                yield entry.name


def _check_count(path: Path, count: int) -> None:
    if count > MOST_FILES:
        raise InputError(f"{path} holds over {MOST_FILES:,} files, the limit for one specimen. Split it.")
