"""The summaries of all the specimens under a folder. Only files that have changed since the last look are opened."""

import os
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from leukodiff.differential.result import summarise
from leukodiff.differential.summary import Summary, summary_of
from leukodiff.errors import LeukodiffError
from leukodiff.store.file import specimen_files, transaction
from leukodiff.store.read import read_present
from leukodiff.store.state import read_specimen
from leukodiff.store.summaries import decode_summary, encode_summary

INDEX_NAME = ".leukodiff-index"
SETTLED_AFTER_S = 3  # some drives keep times to two seconds, so a newer file may change again unnoticed


class Listed(NamedTuple):
    folder: Path
    summary: Summary | None
    problem: str | None = None  # why there is no summary


def read_summary(folder: Path) -> Summary:
    with transaction(folder) as database:
        stored = read_present(database, "summary")
    return decode_summary(stored) or summary_of(summarise(read_specimen(folder, pictures=False)))


class Index:
    """Remembers summaries in memory and in a hidden file. That file is only a cache, and may be deleted."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._known: dict[str, tuple[str, Listed]] = {}  # each file's stamp and entry
        self._lock = threading.Lock()

    def summaries(self) -> list[Listed]:
        """Return an entry for every specimen file under the root, in the order of their folders."""
        with self._lock:
            cached = {} if self._known else self._load()
            known, fresh, root = {}, {}, os.fspath(self.root)
            for file in specimen_files(root):
                name, stamp = file.path[len(root) :], _stamp(file)
                if stamp and self._known.get(name, ("",))[0] == stamp:
                    known[name] = self._known[name]
                    continue
                folder = Path(os.path.dirname(file.path))  # noqa: PTH120 - half the time of Path.parent
                summary = decode_summary(cached.get((name, stamp), b""))
                try:
                    known[name] = stamp, Listed(folder, summary or read_summary(folder))
                except LeukodiffError as error:
                    known[name] = "", Listed(folder, None, str(error))  # it may only be locked, so look again
                if stamp and not summary:
                    fresh[name] = known[name]
            gone = {*self._known, *(name for name, _ in cached)} - known.keys()
            self._known = known
            if gone or (fresh and len(known) > 1):  # one specimen's own folder gets no index
                self._save(fresh, gone)
            return [listed for _, listed in known.values()]

    def _load(self) -> dict[tuple[str, str], bytes]:
        if not (self.root / INDEX_NAME).is_file():
            return {}
        with suppress(sqlite3.Error), closing(self._connect()) as database:
            rows = database.execute("SELECT name, stamp, summary FROM summaries")
            return {(name.decode(errors="surrogatepass"), stamp): summary for name, stamp, summary in rows}
        with suppress(OSError):
            (self.root / INDEX_NAME).unlink()
        return {}

    def _save(self, fresh: dict[str, tuple[str, Listed]], gone: set[str]) -> None:
        rows = [
            (name.encode(errors="surrogatepass"), stamp, encode_summary(listed.summary))
            for name, (stamp, listed) in fresh.items()
            if listed.summary
        ]
        with suppress(sqlite3.Error), closing(self._connect()) as database, database:
            database.execute("PRAGMA secure_delete = ON")  # a specimen that is gone leaves no patient's name behind
            database.execute("CREATE TABLE IF NOT EXISTS summaries (name BLOB PRIMARY KEY, stamp TEXT, summary BLOB)")
            names = [(name.encode(errors="surrogatepass"),) for name in gone]
            database.executemany("DELETE FROM summaries WHERE name = ?", names)
            database.executemany("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect((self.root / INDEX_NAME).absolute(), timeout=0.5)


def _stamp(file: os.DirEntry[str]) -> str:
    """Return what changes when the file does, or nothing if that cannot be told."""
    try:
        status = file.stat()
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size}" if abs(time.time() - status.st_mtime) > SETTLED_AFTER_S else ""
