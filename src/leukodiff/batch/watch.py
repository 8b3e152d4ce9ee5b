"""Follow an inbox: which specimens are ready, and which to try again."""

import math
from dataclasses import dataclass

from leukodiff.batch.inbox import Entry, stamp
from leukodiff.batch.run import Batch
from leukodiff.batch.table import DetailsTable
from leukodiff.files import out_of_date

RETRY_S = 5.0, 600.0  # the first pause, which doubles, and the longest
RETRIES_AT_ONCE = 4  # so that they hold up no new slide


@dataclass
class _Watched:
    stamp: str
    still_since: float
    tried: object = None  # the stamp and the row of the last attempt
    pause_s: float = 0
    retry_at: float = math.inf


class Watch:
    def __init__(self, batch: Batch, quiet_s: float) -> None:
        self._batch, self._quiet_s = batch, quiet_s
        self._watched: dict[Entry, _Watched] = {}

    def ready(self, table: DetailsTable, now: float) -> list[Entry]:
        """Return the specimens that are new or changed and now lie still, then a few whose last attempt fell short."""
        watched, new = {}, []
        again: list[Entry] = []
        for entry in self._batch.listing().entries:
            present, one = stamp(entry.path), self._watched.get(entry)
            watched[entry] = one = one if one and one.stamp == present else _Watched(present, now)
            if now - one.still_since < self._quiet_s:
                continue
            if one.tried != (attempt := (present, table.row_of(entry))):
                one.tried, one.pause_s, one.retry_at = attempt, RETRY_S[0], now + RETRY_S[0]
                self._batch.outcomes.pop(entry.name, None)
                new.append(entry)
            elif now >= one.retry_at and not self._fell_short(entry):
                one.retry_at = math.inf
            elif now >= one.retry_at and len(again) < RETRIES_AT_ONCE:
                one.pause_s = min(2 * one.pause_s, RETRY_S[1])
                one.retry_at = now + one.pause_s
                again.append(entry)
        taken_away = [entry for entry in self._watched.keys() - watched.keys() if self._has_no_result(entry)]
        self._watched = watched
        for entry in taken_away:
            self._batch.outcomes.pop(entry.name, None)
        if taken_away:
            self._batch.record()
        return new + again

    def _fell_short(self, entry: Entry) -> bool:
        """The cause may have gone since: a full disk, a typo in the settings, or a file that was held open."""
        return self._has_no_result(entry) or bool(out_of_date(self._batch.out / entry.name))

    def _has_no_result(self, entry: Entry) -> bool:
        outcome = self._batch.outcomes.get(entry.name)
        return not (outcome and outcome.has_result)
