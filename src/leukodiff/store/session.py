"""How any action reaches the log: checked against what its author has seen, and on disk before it is reported."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from leukodiff.differential.result import Result, summarise
from leukodiff.differential.summary import summary_of
from leukodiff.errors import InputError, StoreError
from leukodiff.store.file import FORMAT, format_of, transaction
from leukodiff.store.log import Action, ActionKind, Change, append_action, read_actions
from leukodiff.store.migration import migrate
from leukodiff.store.read import Depth
from leukodiff.store.state import Replay, read_run_id
from leukodiff.store.summaries import encode_summary
from leukodiff.store.worksheet import entry_name
from leukodiff.store.write import set_present

LONGEST_NAME = 200
NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # control codes and halves of characters


class ConflictError(StoreError):
    """Someone else changed the same thing first. Nothing was saved."""


@dataclass(frozen=True)
class Author:
    """Who acts, and on what knowledge. With a run and a revision, nothing that they have not seen is overwritten."""

    name: str
    run_id: str | None = None
    revision: int | None = None
    request_id: str | None = None  # a request that comes again is answered with its first action

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name.strip())


MACHINE = Author("leukodiff")


@dataclass(frozen=True)
class Plan:
    """What an action will do."""

    kind: ActionKind
    changes: Sequence[Change] = ()
    write: Callable[[sqlite3.Connection, int], None] | None = None  # its other rows, given its id
    undoes: int | None = None


class Session:
    """Keeps the specimen (without pictures) in memory. Many may share a file, but each belongs to one thread."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._result: Result | None = None
        self._is_ahead = False  # whether memory may hold what the disk does not
        with transaction(folder) as database:
            self._start(database)

    def refresh(self) -> None:
        """Take in what has been written since."""
        with transaction(self.folder) as database:
            self._catch_up(database)

    def result(self) -> Result:
        """Return the result at the present revision."""
        self._result = self._result or summarise(self.state.specimen())
        return self._result

    def unseen(self, by: Author) -> list[Action]:
        return [] if by.revision is None else self.state.actions[by.revision :]

    def _act(self, by: Author, make_plan: Callable[[sqlite3.Connection], Plan | None]) -> Action | None:
        """Return None, and log nothing, where nothing would change."""
        check_name(by.name, "the reviewer's name")
        try:
            with transaction(self.folder, write=True) as database:
                self._catch_up(database)
                if by.run_id not in (None, self.state.run_id) or (by.revision or 0) > self.state.revision:
                    raise ConflictError("This specimen has been counted again or replaced. Reload it before you go on.")
                if by.request_id and (done := self._done(by)):
                    return done
                plan = make_plan(database)
                action = self._carry_out(database, plan, by) if plan else None
        except BaseException:
            if self._is_ahead:
                with suppress(StoreError):
                    self.refresh()
            raise
        self._is_ahead = False
        return action

    def _carry_out(self, database: sqlite3.Connection, plan: Plan, by: Author) -> Action:
        self._check_clashes(plan, by)
        if format_of(database) < FORMAT:
            migrate(database, self.state)
        action = Action(
            self.state.revision + 1, now(), by.name, plan.kind, (*plan.changes,), plan.undoes, by.request_id
        )
        append_action(database, action)
        if plan.write:
            plan.write(database, action.id)
        self._is_ahead, self._result = True, None
        self.state.advance(database, [action])
        set_present(database, "summary", encode_summary(summary_of(self.result())))
        return action

    def _check_clashes(self, plan: Plan, by: Author) -> None:
        touched = {target for change in plan.changes for target in _targets(change)}
        for unseen in reversed(self.unseen(by)):
            if unseen.kind in (ActionKind.SIGN, ActionKind.COUNTERSIGN) and plan.kind.amends:
                raise ConflictError(f"{unseen.reviewer} has just signed this specimen. A change now would amend it.")
            for target in (target for change in unseen.changes for target in _targets(change) if target in touched):
                what = f"cell {target}" if isinstance(target, int) else f"“{entry_name(target)}”"
                raise ConflictError(f"{unseen.reviewer} changed {what} a moment before you. Look again, then decide.")

    def _done(self, by: Author) -> Action | None:
        same = (action for action in reversed(self.state.actions) if action.request_id == by.request_id)
        return next((action for action in same if action.reviewer == by.name), None)

    def _start(self, database: sqlite3.Connection) -> None:
        self.state = Replay(database, read_actions(database), Depth(pictures=False, evidence=False))
        self._result, self._is_ahead = None, False

    def _catch_up(self, database: sqlite3.Connection) -> None:
        (revision,) = database.execute("SELECT coalesce(max(id), 0) FROM actions").fetchone()
        if self._is_ahead or read_run_id(database) != self.state.run_id or revision < self.state.revision:
            self._start(database)
        elif revision > self.state.revision:
            self._is_ahead, self._result = True, None  # until the whole of it is taken in
            self.state.advance(database, read_actions(database, after=self.state.revision))
            self._is_ahead = False


def check_name(name: str, what: str) -> None:
    if not 0 < len(name) <= LONGEST_NAME or NOT_IN_A_NAME.search(name):
        raise InputError(f"Give {what}, on one line of at most {LONGEST_NAME} characters.")


def now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


def _targets(change: Change) -> Sequence[int | str]:
    """Two changes clash if they share one of these."""
    return change.keys if change.cell is None else [change.cell]
