"""The review log in words."""

from typing import Any

from leukodiff.differential.lines import some
from leukodiff.store.encoding import EXCLUSIONS
from leukodiff.store.log import Action, ActionKind, Change
from leukodiff.store.state import Replay
from leukodiff.store.worksheet import entry_name, entry_text

PAGE = 200
ON_CELLS = {
    ActionKind.CLASSIFY: "Decided",
    ActionKind.TAKE_OUT: "Took out",
    ActionKind.PUT_BACK: "Put back",
    ActionKind.UNDO: "Restored",
}


def history_page(state: Replay, before: int) -> list[dict[str, Any]]:
    """Return the actions that came before number `before`, the newest first."""
    return [
        {
            "id": action.id,
            "at": action.at.isoformat(),
            "reviewer": action.reviewer,
            "kind": action.kind,
            "headline": headline(action, state),
            "changes": [_change_text(change) for change in action.changes] if _has_list(action) else [],
        }
        for action in reversed(state.actions[: max(0, before - 1)][-PAGE:])
    ]


def headline(action: Action, state: Replay) -> str:
    if action.kind in (ActionKind.SIGN, ActionKind.COUNTERSIGN):
        version = sum(earlier.kind is ActionKind.SIGN for earlier in state.actions[: action.id])
        return (
            f"Signed version {version}" if action.kind is ActionKind.SIGN else f"Second signature on version {version}"
        )
    if action.kind is ActionKind.EXTEND:
        return "Added fields to the count"
    prefix = f"Undid no. {action.undoes}. " if action.undoes else ""
    if not _has_list(action):
        return prefix + _change_text(action.changes[0])
    return f"{prefix}{ON_CELLS[action.kind]} {some(len(action.changes), 'cell')}"


def _has_list(action: Action) -> bool:
    return len(action.changes) > 1


def _change_text(change: Change) -> str:
    old, new = change.old, change.new
    if new is None:
        return f"Cell {change.cell}: removed"
    if old is None:
        return f"Cell {change.cell}: added as {_class_text(new)}, {_counted_text(new)}"
    if change.cell is None:
        return "; ".join(
            f"{entry_name(key)}: {entry_text(key, old.get(key))} → {entry_text(key, new.get(key))}"
            for key in change.keys
        )
    if old["exclusion"] != new["exclusion"]:
        return f"Cell {change.cell} ({_class_text(new)}): {_counted_text(old)} → {_counted_text(new)}"
    if _class_text(old) != _class_text(new):
        return f"Cell {change.cell}: {_class_text(old)} → {_class_text(new)}"
    return f"Cell {change.cell}: {_class_text(new)} {'confirmed' if new['reviewer'] else 'no longer confirmed'}"


def _class_text(state: dict[str, Any]) -> str:
    return str(state["subtype"] or state["label"]).replace("_", " ")


def _counted_text(state: dict[str, Any]) -> str:
    return EXCLUSIONS.decode(state["exclusion"]) or "counted"
