"""Open a specimen file for one transaction, and say plainly what is wrong when that fails."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from leukodiff.errors import StoreError

FILE_NAME = "specimen.db"
FORMAT = 2
APPLICATION_ID = int.from_bytes(b"LKDF")
LOCK_WAIT_S = 15

_REMEDIES = {
    sqlite3.SQLITE_FULL: "the disk is full, so nothing was changed. Free some space and try again.",
    sqlite3.SQLITE_IOERR: "the disk failed or is full, so nothing was changed. Check it and try again.",
    sqlite3.SQLITE_BUSY: "another program keeps it locked. Close that program and try again.",
    sqlite3.SQLITE_READONLY: "it is read-only, so nothing was changed. Check the permissions of it and its folder.",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check the permissions of it and its folder.",
}
_DAMAGED = "it is damaged, or not a specimen file. Restore it from a copy, or count again into another folder."


@contextmanager
def transaction(folder: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Give one consistent view of the file. With `write`, what is done is on disk, whole, when the block ends.

    A file of format 1 reads as one of format 2. Whoever writes to it migrates it first.
    """
    path = folder / FILE_NAME
    if not path.is_file():
        raise StoreError(f"{folder} holds no {FILE_NAME}. Name a folder that `leukodiff count` wrote.")
    with explained(path), connect(path) as database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_format(database, path)
        if format_of(database) == 1:
            run_script(database, "format1_as_2.sql")
        yield database
        database.commit()


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """Readers too open it for writing where they may: the first after a crash rolls the unfinished change back."""
    # By its path and not by an address, in which SQLite refuses a network share's host.
    with closing(sqlite3.connect(path.absolute(), isolation_level=None, timeout=LOCK_WAIT_S)) as database:
        # A rollback journal, not WAL: the file alone is then the whole specimen, and works on a network share.
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("PRAGMA fullfsync = ON")  # on macOS, a plain sync stops at the drive's cache
        database.execute("PRAGMA temp_store = MEMORY")  # no patient's data in temporary files
        yield database


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def run_script(database: sqlite3.Connection, name: str) -> None:
    """Run a file that stands beside this one, inside the transaction. `executescript` would commit it."""
    statement = ""
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            database.execute(statement)
            statement = ""


def names_of(database: sqlite3.Connection, kind: str, schema: str = "main") -> list[str]:
    """Return the names of the tables, views or triggers."""
    return [name for (name,) in database.execute(f"SELECT name FROM {schema}.sqlite_master WHERE type = ?", (kind,))]


def insert(database: sqlite3.Connection, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
    columns = len(database.execute(f"PRAGMA table_info({table})").fetchall())
    database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * columns)})", rows)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the faults of SQLite and of the disk into one line for the user."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        raise StoreError(f"{path}: {_REMEDIES.get(primary_code, _DAMAGED)}") from error
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}. Check the folder's permissions and free space.") from error


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StoreError(f"{path}: {_DAMAGED}")
    found = format_of(database)
    if found > FORMAT:
        raise StoreError(
            f"{path} was made by a newer leukodiff (format {found}; this one reads up to {FORMAT}). "
            "Upgrade leukodiff to open it."
        )


def find_specimens(root: Path) -> list[Path]:
    """Return the specimen folders at or under `root`, sorted. Links and hidden folders are not followed."""
    return [Path(entry.path).parent for entry in specimen_files(os.fspath(root))]


def specimen_files(folder: str) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return
    yield from (entry for entry in entries if entry.name == FILE_NAME and entry.is_file(follow_symlinks=False))
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
            yield from specimen_files(entry.path)
