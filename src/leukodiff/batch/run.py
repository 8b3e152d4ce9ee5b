"""One batch: what is to be counted, and what came of it."""

import time
import uuid
from collections.abc import Generator, Sequence
from pathlib import Path

from leukodiff.batch.inbox import Entry, Listing, list_inbox
from leukodiff.batch.job import earlier_outcome, pinned, recipe_of
from leukodiff.batch.records import Job, Outcome, State
from leukodiff.batch.summary import record_outcomes
from leukodiff.batch.table import DetailsTable
from leukodiff.batch.workers import Workers
from leukodiff.errors import InputError
from leukodiff.pipeline.options import CountOptions

RECORD_EVERY_S = 10.0  # so that a worklist shows the failures of a long batch


class Batch:
    def __init__(self, inbox: Path, out: Path, options: CountOptions, workers: Workers) -> None:
        self.inbox, self.out = inbox.resolve(), out.resolve()
        if self.out == self.inbox:
            raise InputError(f"{out} is the inbox itself. Name another folder for the results.")
        self.outcomes: dict[str, Outcome] = {}
        self._options, self._workers = pinned(options), workers
        self._run = uuid.uuid4().hex
        self._recorded_at = 0.0

    def listing(self) -> Listing:
        return list_inbox(self.inbox, self.out)

    def count(self, entries: Sequence[Entry], table: DetailsTable) -> Generator[Outcome, None, None]:
        """Yield each specimen's outcome as it comes. They are recorded at the end, or on an interruption."""
        recipe = recipe_of(self._options)
        jobs = [
            Job(entry.path, self.out / entry.name, self._options, table.row_of(entry), recipe, self._run)
            for entry in entries
        ]
        try:
            waiting = []
            for job in jobs:
                self.outcomes[job.out.name] = job.outcome(State.WAITING, "The batch has not reached it yet.")
            for job in jobs:
                if outcome := earlier_outcome(job):
                    self.outcomes[outcome.name] = outcome
                    yield outcome
                else:
                    waiting.append(job)
            if waiting:
                self.record()  # an unwritable folder is best found out now
            for outcome in self._workers.run(waiting):
                self.outcomes[outcome.name] = outcome
                if time.monotonic() > self._recorded_at + RECORD_EVERY_S:
                    self.record()
                yield outcome
        finally:
            self.record()

    def record(self) -> None:
        record_outcomes(self.out, self.outcomes.values())
        self._recorded_at = time.monotonic()
