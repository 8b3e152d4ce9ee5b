"""The log: who did what, when, from what and to what. Entries are only ever added."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from leukodiff.cells import Cell
from leukodiff.store.encoding import EXCLUSIONS
from leukodiff.store.file import insert

State = dict[str, Any] | None  # of a cell or of worksheet entries, as stored; None while an added cell is not there


class ActionKind(StrEnum):
    CLASSIFY = "classify"
    TAKE_OUT = "take_out"
    PUT_BACK = "put_back"
    ADD = "add"
    DETAILS = "details"
    MORPHOLOGY = "morphology"
    UNDO = "undo"
    SIGN = "sign"
    COUNTERSIGN = "countersign"
    CONSULT = "consult"  # a referral to a haematologist, or its withdrawal
    CALL = "call"
    PROBLEMS = "problems"  # noted by a program
    EXTEND = "extend"  # the machine's count took more fields; any verdict may have changed

    @property
    def amends(self) -> bool:
        """Whether it changes the result, and so ends a signed version."""
        return self not in (
            ActionKind.SIGN,
            ActionKind.COUNTERSIGN,
            ActionKind.CONSULT,
            ActionKind.CALL,
            ActionKind.PROBLEMS,
        )


@dataclass(frozen=True)
class Change:
    cell: int | None  # None for entries of the worksheet, which `old` and `new` give by key
    old: State
    new: State

    @property
    def keys(self) -> list[str]:
        """The parts of the state that differ."""
        old, new = self.old or {}, self.new or {}
        return [key for key in old | new if old.get(key) != new.get(key)]


@dataclass(frozen=True)
class Action:
    id: int  # from 1; the last one's id is the specimen's revision
    at: datetime
    reviewer: str
    kind: ActionKind
    changes: tuple[Change, ...] = ()
    undoes: int | None = None
    request_id: str | None = None


def state_of(cell: Cell) -> dict[str, Any]:
    """Return the part of a cell that review can change."""
    exclusion = EXCLUSIONS.encode(cell.exclusion)
    return {"label": cell.label, "subtype": cell.subtype, "exclusion": exclusion, "reviewer": cell.reviewer}


def read_actions(database: sqlite3.Connection, after: int = 0) -> list[Action]:
    changes = defaultdict(list)
    query = "SELECT action, cell, old, new FROM changes WHERE action > ? ORDER BY action, rowid"
    for action, cell, old, new in database.execute(query, (after,)):
        changes[action].append(Change(cell, json.loads(old), json.loads(new)))
    query = "SELECT id, at, reviewer, kind, undoes, request FROM actions WHERE id > ? ORDER BY id"
    return [
        Action(number, datetime.fromisoformat(at), reviewer, ActionKind(kind), tuple(changes[number]), undoes, request)
        for number, at, reviewer, kind, undoes, request in database.execute(query, (after,))
    ]


def append_action(database: sqlite3.Connection, action: Action) -> None:
    row = (action.id, action.at.isoformat(), action.reviewer, action.kind, action.undoes, action.request_id)
    insert(database, "actions", [row])
    rows = ((action.id, change.cell, json.dumps(change.old), json.dumps(change.new)) for change in action.changes)
    insert(database, "changes", rows)


def has_work(database: sqlite3.Connection) -> bool:
    """Whether the log holds anything that a new count would lose."""
    return database.execute("SELECT 1 FROM actions WHERE kind != ?", (ActionKind.PROBLEMS,)).fetchone() is not None
