"""Where a picture is stored: in a file or in a member of a zip, and perhaps as one of several planes there."""

import hashlib
import io
import threading
import zipfile
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from leukodiff.errors import InputError, PictureError
from leukodiff.images.files import HEAD_BYTES, Format, format_of, printable
from leukodiff.images.stream import Stream

MOST_FILES = 100_000
MOST_MEMBER_BYTES = 10**9  # a member is unpacked in memory
MOST_UNPACKING = 100  # times a zip's own size; pictures of a film shrink to a fifth at best
ALWAYS_UNPACKED_BYTES = 200 * 10**6
UNPACK = "Unpack the zip, and count its folder."
_ZIP_LOCK = threading.Lock()  # a ZipFile counts its open members without one


class Part(NamedTuple):
    """A place in a file. Specimens store its text, so planes must keep their numbers in every later release."""

    member: int | None = None  # its index in a zip's directory
    plane: int | None = None  # its index in `Contents.planes`; None if there is no other

    def __str__(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self._asdict().items() if value is not None)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(**{key: int(value) for key, value in (pair.split("=") for pair in text.split())})

    def checksum(self, of_file: str) -> str:
        """Give each plane a checksum of its own, or the pages of a stack would pass for one file given many times."""
        if self.plane is None or not of_file:
            return of_file
        return "sha256:" + hashlib.sha256(f"{of_file} plane={self.plane}".encode()).hexdigest()


@dataclass(frozen=True)
class StoredFile:
    """A file or a zip's member, as it was when first seen. Once it changes it is another, so it suits a cache."""

    path: Path
    version: tuple[int, int]  # the size and the time of `path`
    member: int | None = None

    @classmethod
    def at(cls, path: Path, member: int | None = None) -> Self:
        status = path.stat()
        if not path.is_file() or not status.st_size:
            raise PictureError(printable(path.name), "empty, or not an ordinary file. Copy the picture again.")
        return cls(path, (status.st_size, status.st_mtime_ns), member)

    @property
    def name(self) -> str:
        return printable(self.path.name) if self.member is None else member_name(self._entry)

    @property
    def size(self) -> int:
        return self.version[0] if self.member is None else self._entry.file_size

    @property
    def changed(self) -> bool:
        return self != self.at(self.path, self.member)

    def format(self) -> Format:
        return format_of(self.name, self.read(HEAD_BYTES))

    def read(self, size: int | None = None) -> bytes:
        """Return all of it, or its first bytes."""
        if self.member is None:
            with self.path.open("rb") as stream:
                return stream.read(size)
        entry = self._entry
        # The other methods unpack without bound, whatever size the directory states.
        if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise PictureError(self.name, f"locked with a password, or packed in an unusual way. {UNPACK}")
        if size is None and entry.file_size > MOST_MEMBER_BYTES:
            raise PictureError(self.name, f"over the limit of {MOST_MEMBER_BYTES // 10**9} GB inside a zip. {UNPACK}")
        archive, source = _archive(replace(self, member=None))
        with _ZIP_LOCK, closing(source), archive.open(entry) as member:
            return member.read(entry.file_size if size is None else size)

    def stream(self) -> Stream:
        if self.member is None:
            return Stream(lambda: self.path.open("rb"), self.size)
        content = self.read()
        return Stream(lambda: io.BytesIO(content), len(content))

    def members(self) -> list[zipfile.ZipInfo]:
        return _archive(replace(self, member=None))[0].infolist()

    @property
    def _entry(self) -> zipfile.ZipInfo:
        return self.members()[self.member or 0]


@lru_cache(maxsize=16)  # so that a stack is read once, and not once for each page
def file_checksum(file: StoredFile) -> str:
    with file.stream() as stream:
        return "sha256:" + hashlib.file_digest(stream, "sha256").hexdigest()


def member_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & 0x800:  # macOS writes UTF-8 without saying so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return printable("/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")))


@lru_cache(maxsize=4)
def _archive(file: StoredFile) -> tuple[zipfile.ZipFile, Stream]:
    """Read a zip's directory. Nothing is ever unpacked to the disk, so its names cannot do harm."""
    with file.stream() as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise PictureError(file.name, "a zip that is damaged or only partly copied. Copy it again.") from error
    entries = archive.infolist()
    if len(entries) > MOST_FILES:
        raise InputError(f"{file.name} holds over {MOST_FILES:,} files, the limit for one specimen. Split it.")
    if sum(entry.file_size for entry in entries) > max(ALWAYS_UNPACKED_BYTES, MOST_UNPACKING * file.size):
        cause = f"unpacks to over {MOST_UNPACKING} times its size, the limit. No pictures of a film do; check the zip."
        raise PictureError(file.name, cause)
    return archive, stream
