"""What the page is told about a specimen. Figures go out worked and worded, so that the page computes none."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from leukodiff.cells import Cell, Exclusion, queue_order
from leukodiff.classes import Label
from leukodiff.differential.changes import changes_since_signed
from leukodiff.differential.details import DETAIL_NAMES
from leukodiff.differential.result import Result
from leukodiff.reports import facts
from leukodiff.reports.exchange import is_held_back
from leukodiff.reports.table import Row, lay_out
from leukodiff.review.adding import is_clump
from leukodiff.review.history import headline
from leukodiff.review.originals import has_close_ups
from leukodiff.specimen import Flag, Signature, Specimen
from leukodiff.store import Editor
from leukodiff.store.log import Action, ActionKind

Message = dict[str, Any]

# Cells travel as rows under these names, which is a third of the size of objects.
CELL_COLUMNS = (
    *("id", "source", "x", "y", "width", "height", "class", "exclusion", "outside_area", "reviewer"),
    *("suggested", "confidence", "runner_up", "referral", "loud", "clump", "own_look", "awaiting", "queue_order"),
)


def whole_specimen(editor: Editor) -> Message:
    state = editor.state
    return {"run": state.run_id, "revision": state.revision, "theirs": {}, "removed": [], **_everything(editor)}


def news(editor: Editor, since: int, own: Action | None = None) -> Message:
    """Return what has changed after revision `since`. `own` is the action that the asker has just made."""
    state = editor.state
    actions = state.actions[since:]
    others = [action for action in actions if action != own]
    touched = _cells_of(actions)
    message = {
        "revision": state.revision,
        "action": own and own.id,
        "said": own and headline(own, state),
        "touched": _cells_of([own] if own else []),
        "others": [f"{action.reviewer}. {headline(action, state)}" for action in others[-1:]],
        "theirs": {number: action.reviewer for action in others for number in _cells_of([action])},
        "removed": [number for number in touched if number not in state.cells],
    }
    if any(action.kind is ActionKind.EXTEND for action in actions):  # more fields can change any verdict
        return message | _everything(editor)
    cells = [_cell_row(state.cells[number]) for number in touched if number in state.cells]
    return message | {"cells": cells, "summary": _summary(editor) if actions else None}


def flag_message(flag: Flag, specimen: Specimen) -> Message:
    return {"severity": flag.severity, "message": facts.printed(flag.message, specimen)}


def signature_message(signature: Signature | None) -> Message | None:
    if signature is None:
        return None
    return {"name": signature.name, "signed_at": signature.signed_at.isoformat(), "version": signature.version}


def _everything(editor: Editor) -> Message:
    result = editor.result()
    specimen, run = result.specimen, facts.run_facts(result)
    count = {
        "sources": [{"name": source.name, "close_ups": has_close_ups(source)} for source in specimen.sources],
        "provenance": " · ".join(
            f"{name}: {run[name]}" for name in ("Counted", "Input", "Scale", "Software") if name in run
        ),
        "left_out": _left_out(specimen),
        "stock_comments": result.settings.stock_comments,
    }
    return {"count": count, "cells": [_cell_row(cell) for cell in specimen.cells], "summary": _summary(editor)}


def _left_out(specimen: Specimen) -> list[str]:
    """Return a line for each cause, with the names that it applies to."""
    names = defaultdict(list)
    for skipped in specimen.skipped:
        names[skipped.cause].append(skipped.name)
    return [f"{', '.join(listed)}: {cause}" for cause, listed in names.items()]


def _cells_of(actions: Iterable[Action]) -> list[int]:
    return list(dict.fromkeys(change.cell for action in actions for change in action.changes if change.cell))


def _cell_row(cell: Cell) -> tuple[Any, ...]:
    outside = cell.exclusion is Exclusion.OUTSIDE_AREA
    now = (cell.id, cell.source, *cell.box, cell.cell_class, cell.exclusion, outside, cell.reviewer)
    said = cell.verdict
    if said is None:
        return (*now, None, 0)
    suggestion = (said.cell_class, round(said.confidence, 4), said.runner_up)
    if not (said.referral or said.is_loud):
        return (*now, *suggestion)  # most cells; the page takes the other columns to be empty
    own_look = cell.reviewer is None and (said.is_loud or is_clump(cell))
    referral = (said.referral, said.is_loud, is_clump(cell), own_look, cell.awaiting_review, queue_order(cell))
    return (*now, *suggestion, *referral)


def _summary(editor: Editor) -> Message:
    result, actions = editor.result(), editor.state.actions
    specimen = result.specimen
    entered = (action for action in actions if action.kind in (ActionKind.DETAILS, ActionKind.UNDO))
    return {
        "details": _as_typed(specimen),
        "entered_by": {key: action.reviewer for action in entered for key in action.changes[0].keys},
        "facts": facts.patient_facts(specimen) | facts.count_facts(result),
        "status": facts.status_text(specimen),
        "scope": result.scope,
        "undoable": [name for name in {action.reviewer for action in actions} if editor.undoable(name)],
        "leukocytes": result.leukocytes,
        "awaiting_review": result.awaiting_review,
        "table": _table(result),
        "could_move": _could_move(result),
        "smudge": {
            "seen": result.per_hundred[Label.SMUDGE].count > 0,
            "undecided": result.smudge_undecided,
            "chosen": specimen.smudge_rule,
            "usual": result.settings.smudge_cells,
        },
        "flags": [flag_message(flag, specimen) for flag in result.flags],
        "morphology": facts.morphology_facts(specimen),
        "normal": specimen.morphology.normal,
        "findings": [{**asdict(finding), "text": finding.text} for finding in specimen.morphology.findings],
        **_signing(editor, result),
    }


def _signing(editor: Editor, result: Result) -> Message:
    specimen = result.specimen
    return {
        "signature": signature_message(specimen.signature),
        "second_signature": signature_message(specimen.second_signature),
        "awaiting_second_signature": specimen.awaiting_second_signature,
        "versions": [signature_message(version.signature) for version in specimen.versions],
        "changes": changes_since_signed(result),
        "follow_up": [f"{name}: {text}" for name, text in facts.signing_facts(result)],
        "is_held_back": is_held_back(specimen),
        "is_referred": specimen.consultation is not None,
        "needs_call": result.needs_call,
        "blocks_signing": editor.what_blocks_signing(),
    }


def _as_typed(specimen: Specimen) -> dict[str, str | bool]:
    """Return the details as the form shows them."""
    values = {name: getattr(specimen.details, name) for name in DETAIL_NAMES} | {"age_years": specimen.age_years}
    return {name: _typed(value) for name, value in values.items()}


def _typed(value: object) -> str | bool:
    match value:
        case bool():
            return value
        case float():
            return f"{value:g}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
    return "" if value is None else str(value).replace("\r\n", "\n")


def _could_move(result: Result) -> str:
    moves = [abs(limit - (line.percent or 0)) for line in result.lines for limit in line.after_review or ()]
    return f"The waiting cells can move a class by up to {max(moves):.1f} points." if moves else ""


def _table(result: Result) -> Message:
    table = lay_out(result)
    return {
        "columns": {column.key: column.heading for column in table.columns},
        "rows": [_row(row) for row in table.rows],
        "per_hundred": [_row(row) for row in table.per_hundred],
    }


def _row(row: Row) -> Message:
    has_percent = row.line.percent is not None
    return {"class": row.line.label, "texts": row.texts, "has_percent": has_percent, "marks": {row.marked: row.mark}}
