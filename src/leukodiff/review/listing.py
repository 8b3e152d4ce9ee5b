"""All that lies under the served folder: the specimens, and those that were sent to be counted and have no result."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from leukodiff.batch import State, not_counted
from leukodiff.store import Index, Listed


class Uncounted(NamedTuple):
    name: str
    patient_id: str | None
    at: str  # ISO text
    cause: str
    failed: bool  # otherwise it waits, or is being counted
    link: str | None = None  # to a page that tells more


class Listing:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.in_hand: Callable[[], list[Uncounted]] = list  # what this server has itself been given to count
        self._index = Index(root)
        self._specimens: list[Listed] = []
        self._from_batches: list[Uncounted] = []
        self._read_at = -math.inf
        self._lock = threading.Lock()

    def specimens(self, no_older_than_s: float = 0) -> list[Listed]:
        """Looking through a year's folders takes a moment, so a caller may accept the last look."""
        asked_at = time.monotonic()
        with self._lock:
            if self._read_at <= asked_at - no_older_than_s:
                started_at = time.monotonic()
                self._specimens = self._index.summaries()
                known = {os.fspath(listed.folder) for listed in self._specimens}
                self._from_batches = list(_left_by_batches(os.fspath(self.root), known))
                self._read_at = started_at
            return self._specimens

    def uncounted(self) -> list[Uncounted]:
        """As of the last call of `specimens`."""
        return [*self.in_hand(), *self._from_batches]


def _left_by_batches(folder: str, specimens: set[str]) -> Iterator[Uncounted]:
    for outcome in not_counted(Path(folder)):
        yield Uncounted(outcome.name, outcome.patient_id, outcome.at, outcome.cause, outcome.state is State.FAILED)
    try:
        with os.scandir(folder) as entries:
            others = [entry for entry in entries if entry.path not in specimens and not entry.name.startswith(".")]
    except OSError:
        return
    for entry in others:
        if entry.is_dir(follow_symlinks=False):
            yield from _left_by_batches(entry.path, specimens)
