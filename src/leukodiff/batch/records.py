"""What a batch asks of a worker, what comes back, and what it keeps beside each result."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from leukodiff.files import write_atomically
from leukodiff.pipeline.options import CountOptions

RESULT = "result.json"
RECEIPT = ".batch.json"

Stated = dict[str, Any]  # a row of the table, by the fields of `Details`. A blank cell is there, a missing column not


class State(StrEnum):
    COUNTED = "counted"
    UNCHANGED = "unchanged"
    REVIEWED = "reviewed"
    FAILED = "failed"
    WAITING = "waiting"


@dataclass(frozen=True)
class Job:
    path: Path
    out: Path
    options: CountOptions
    row: Stated | None  # None if the batch has no table; empty if the table has no row for it
    recipe: str  # see `recipe_of`
    run: str  # tells this batch's work from an earlier one's

    def outcome(self, state: State, cause: str = "") -> "Outcome":
        return Outcome(
            self.out.name, state, " ".join(cause.split()), str(self.path), (self.row or {}).get("patient_id")
        )


@dataclass(frozen=True)
class Outcome:
    name: str
    state: State
    cause: str
    path: str  # of the input
    patient_id: str | None  # as the table gave it
    at: str = field(default_factory=lambda: datetime.now().astimezone().isoformat(timespec="seconds"))

    @property
    def has_result(self) -> bool:
        return self.state not in (State.FAILED, State.WAITING)


@dataclass(frozen=True)
class Receipt:
    """How a result came about. It is written last, so a specimen without one is unfinished."""

    counted_at: str = ""
    recipe: str = ""
    run: str = ""
    path: str = ""  # of the input
    stamp: str = ""  # its files' names, sizes and times
    sizes: str = ""  # their names and sizes alone
    content: str = ""  # their checksums


def read_receipt(folder: Path, counted_at: str) -> Receipt:
    """Return an empty one where the count of that time was not a batch's."""
    found = read_json(folder / RECEIPT)
    if found.get("counted_at") != counted_at:
        return Receipt()
    return Receipt(**{name: found.get(name, "") for name in asdict(Receipt())})


def write_receipt(folder: Path, receipt: Receipt) -> None:
    write_atomically(folder / RECEIPT, json.dumps(asdict(receipt)).encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
