"""Find the specimens in an inbox, and notice when one changes."""

import hashlib
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leukodiff.errors import InputError
from leukodiff.images.files import is_clutter, is_specimen_file, printable
from leukodiff.images.slide import slide_files
from leukodiff.store import FILE_NAME

MOST_ENTRIES = 200_000
UNFINISHED_SUFFIXES = {".crdownload", ".filepart", ".part", ".partial", ".tmp"}
SUMMARY = "summary.csv"


@dataclass(frozen=True)
class Entry:
    name: str  # of the specimen, and of its folder of results
    path: Path  # a slide, a zip, a video, or a folder of pictures


@dataclass(frozen=True)
class Listing:
    entries: tuple[Entry, ...]
    passed_over: tuple[str, ...]  # the files that are no specimens


def list_inbox(inbox: Path, out: Path) -> Listing:
    try:
        paths = sorted(path for path in inbox.iterdir() if not _is_clutter(path))
    except OSError as error:
        raise InputError(f"{inbox}: {error.strerror}. Name a folder of slides, or of folders of pictures.") from error
    if len(paths) > MOST_ENTRIES:
        raise InputError(f"{inbox} holds {len(paths):,} items, and the limit is {MOST_ENTRIES:,}. Split it.")
    parts = {path.with_suffix("") for path in paths if path.suffix.lower() == ".mrxs"}  # of slides listed already
    specimens, passed_over = [], []
    for path in paths:
        if path in parts or out.is_relative_to(path):
            continue
        if path.is_dir():
            if not any(os.path.exists(path / name) for name in (FILE_NAME, SUMMARY)):  # noqa: PTH110 (never raises)
                specimens.append(path)
        elif is_specimen_file(path):
            specimens.append(path)
            parts.update(_files_of(path))
        else:
            passed_over.append(path.name)
    # Some file systems ignore case, and two specimens must never share a folder.
    uses = Counter(_short_name(path).casefold() for path in specimens)
    entries = [
        Entry(_short_name(path) if uses[_short_name(path).casefold()] == 1 else printable(path.name), path)
        for path in specimens
    ]
    return Listing(tuple(entries), tuple(passed_over))


def stamp(path: Path, *, with_times: bool = True) -> str:
    """Sum up the names, sizes and times of a specimen's files. It takes no reading, so it suits a large archive."""
    total = hashlib.sha256()
    for file in _files_of(path):
        with suppress(OSError):  # gone this instant, which changes the stamp as it should
            facts = file.stat()
            name = printable(file.relative_to(path.parent).as_posix())
            total.update(ascii((name, facts.st_size, with_times and facts.st_mtime_ns)).encode())
    return total.hexdigest()


def checksums(path: Path) -> list[str]:
    """Read a specimen, and give its checksums as a count would: one for each file of a folder, and one for a slide."""
    files = _files_of(path)
    return sorted({_checksum([file]) for file in files}) if path.is_dir() else [_checksum(files)]


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _checksum(files: list[Path]) -> str:
    total = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: total)
    return f"sha256:{total.hexdigest()}"


def _files_of(path: Path) -> list[Path]:
    try:
        if path.is_dir():
            return sorted(file for file in path.rglob("*") if file.is_file() and not _is_clutter(file))
        return list(slide_files(path))
    except (InputError, OSError):  # counting it will name the cause
        return [path]


def _short_name(path: Path) -> str:
    return printable(path.name if path.is_dir() else path.stem.removesuffix(".ome").removesuffix(".OME"))


def _is_clutter(path: Path) -> bool:
    return is_clutter(path.name) or path.suffix.lower() in UNFINISHED_SUFFIXES
