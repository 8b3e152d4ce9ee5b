"""The outcomes of a batch, and the one table that sums them up. Its figures are always the specimens' present ones."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from leukodiff.batch.inbox import MOST_ENTRIES, SUMMARY
from leukodiff.batch.records import RESULT, Outcome, State, read_json, read_receipt
from leukodiff.classes import LEUKOCYTES, PER_HUNDRED
from leukodiff.differential.result import summarise
from leukodiff.errors import LeukodiffError
from leukodiff.files import keep_current, write_atomically
from leukodiff.reports.folder import is_stale
from leukodiff.reports.result_json import as_dict
from leukodiff.spreadsheet import as_text, write_csv
from leukodiff.store import FILE_NAME, read_specimen

LEDGER = ".outcomes.json"  # of the last batch, and of other inboxes' specimens that still have no result
HEADER = (
    *("specimen", "outcome", "cause", "status", "patient_id", "age_years", "wbc", "leukocytes", "awaiting_review"),
    *(f"{label}_percent" for label in LEUKOCYTES),
    *(f"{label}_per_100" for label in PER_HUNDRED),
    "flags",
)


def record_outcomes(out: Path, outcomes: Iterable[Outcome]) -> None:
    """Keep the outcomes and rewrite the summary, which is marked as out of date if another program holds it."""
    latest = sorted(outcomes, key=lambda outcome: outcome.name)
    tried = {outcome.path for outcome in latest}
    earlier = [outcome for outcome in not_counted(out) if outcome.path not in tried]
    # Taking an input away is how a user says that it was no specimen.
    still_there = [outcome for outcome in earlier if os.path.exists(outcome.path)]  # noqa: PTH110 (never raises)
    ledger = {
        "latest": [asdict(outcome) for outcome in latest],
        "earlier": [asdict(outcome) for outcome in still_there],
    }
    write_atomically(out / LEDGER, json.dumps(ledger).encode())
    _write_summary(out, latest)


def update_summary(folder: Path) -> list[str]:
    """Call this when the specimen in `folder` has changed. It rewrites the summary of any batch that lists it."""
    out, name = folder.resolve().parent, folder.resolve().name
    outcomes = _recorded(out, "latest")
    return _write_summary(out, outcomes) if any(outcome.name == name for outcome in outcomes) else []


def not_counted(out: Path) -> list[Outcome]:
    """Return the specimens that a batch into `out` was given, and that have no result."""
    outcomes = _recorded(out, "latest", "earlier")
    return [outcome for outcome in outcomes if not outcome.has_result and not _counted_since(out, outcome)]


def present_result(folder: Path) -> dict[str, Any]:
    """Return the specimen as it stands, in the form of result.json."""
    result = {} if is_stale(folder) else read_json(folder / RESULT)
    if "standing" in result:  # the first release's file lacks it
        return result
    return as_dict(summarise(read_specimen(folder, pictures=False)))


def _recorded(out: Path, *parts: str) -> list[Outcome]:
    ledger = read_json(out / LEDGER)
    return [Outcome(**row | {"state": State(row["state"])}) for part in parts for row in ledger.get(part, ())]


def _counted_since(out: Path, outcome: Outcome) -> bool:
    """By hand, or by a batch that is still running or was killed."""
    counted_at = read_json(out / outcome.name / RESULT).get("provenance", {}).get("counted_at")
    if not counted_at:
        return False
    if source := read_receipt(out / outcome.name, counted_at).path:
        return source == outcome.path
    return bool(counted_at >= outcome.at)


def _write_summary(out: Path, outcomes: Iterable[Outcome]) -> list[str]:
    rows = (_row(out, outcome) for outcome in outcomes)
    return keep_current(out, {SUMMARY: write_csv(HEADER, (row + [None] * (len(HEADER) - len(row)) for row in rows))})


def _row(out: Path, outcome: Outcome) -> list[object]:
    folder = out / outcome.name
    try:
        figures = _figures(folder, (folder / FILE_NAME).stat().st_mtime_ns) if outcome.has_result else []
    except (LeukodiffError, OSError) as error:
        return [as_text(outcome.name), State.FAILED, as_text(f"Its result can no longer be read. {error}")]
    return [as_text(outcome.name), outcome.state, as_text(outcome.cause), *figures]


@lru_cache(MOST_ENTRIES)  # --watch rewrites the summary for each new slide
def _figures(folder: Path, changed_at: int) -> list[object]:
    result = present_result(folder)
    details = result["specimen"]
    shares = [result["differential"].get(label, {}).get("percent") for label in LEUKOCYTES]
    shares += [result["per_100_leukocytes"].get(label, {}).get("per_100") for label in PER_HUNDRED]
    return [
        *(result["standing"], as_text(details["patient_id"] or ""), details["age_years"], result["wbc"]),
        *(result["leukocytes"], result["awaiting_review"]),
        *(None if share is None else round(share, 2) for share in shares),
        " ".join(flag["code"] for flag in result["flags"]),
    ]
