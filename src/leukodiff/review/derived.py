"""Keep cells.csv, result.json, report.html and the signed PDFs in step with the specimen file.

They are written by another process, once decisions pause: in a thread, a large report would hold up the next decision.
"""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from leukodiff.batch import update_summary
from leukodiff.errors import LeukodiffError
from leukodiff.reports.folder import is_stale, update_folder
from leukodiff.store import FILE_NAME

PAUSE_S = 1.0
RETRY_S = 15.0
NICENESS = 10
CELLS_A_SECOND = 2000  # a rewrite slows the decisions that meet it, so a long one waits for a longer pause


def _rewrite_apart(folder: Path) -> str | None:
    """Return why it failed, if it did."""
    command = [sys.executable, "-P", "-X", "utf8", "-m", __name__, str(folder)]
    # A group of its own, so that the Ctrl-C that stops the server lets this finish.
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        apart = {"creationflags": flags | subprocess.BELOW_NORMAL_PRIORITY_CLASS}
    else:
        apart: dict[str, Any] = {"process_group": 0}
    try:
        with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace", **apart) as process:
            if sys.platform != "win32":
                os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + NICENESS)
            complaint = process.communicate()[1]
    except OSError as error:
        return f"{error.strerror}."
    return complaint.strip().rpartition("\n")[2] if process.returncode else None


class Rewriter:
    def __init__(self) -> None:
        self.problems: dict[Path, str] = {}
        self._due: dict[Path, float] = {}
        self._writing: Path | None = None
        self._closing = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def request(self, folder: Path, cells: int = 0) -> None:
        with self._changed:
            self._due[folder] = time.monotonic() + max(PAUSE_S, cells / CELLS_A_SECOND)
            self._changed.notify()

    def request_if_stale(self, folder: Path) -> None:
        with self._changed:
            if folder not in self._due and folder != self._writing and is_stale(folder):
                self.request(folder)

    def close(self) -> None:
        """Write whatever is still due."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while folder := self._next():
            cause = _rewrite_apart(folder)
            with self._changed:
                self.problems.pop(folder, None)
                if cause is not None and (folder / FILE_NAME).exists():  # a deleted specimen has no reports
                    self.problems[folder] = f"Decisions are saved, but not every report file is up to date. {cause}"
                    if not self._closing:
                        self._due.setdefault(folder, time.monotonic() + RETRY_S)

    def _next(self) -> Path | None:
        with self._changed:
            self._writing = None
            while self._due or not self._closing:
                self._changed.wait_for(lambda: self._due or self._closing)
                for folder, due_at in self._due.items():
                    if self._closing or due_at <= time.monotonic():
                        del self._due[folder]
                        self._writing = folder
                        return folder
                if self._due:
                    self._changed.wait(min(self._due.values()) - time.monotonic())
            return None


if __name__ == "__main__":
    try:
        sys.exit(" ".join([*update_folder(Path(sys.argv[1])), *update_summary(Path(sys.argv[1]))]) or None)
    except (LeukodiffError, OSError) as error:
        sys.exit(str(error))
