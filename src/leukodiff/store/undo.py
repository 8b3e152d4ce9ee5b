"""Each person undoes their own actions. What a colleague has changed since stays as the colleague left it."""

from collections.abc import Iterator

from leukodiff.store.log import Action, ActionKind, Change, state_of
from leukodiff.store.state import Replay

UNDOABLE = (
    ActionKind.CLASSIFY,
    ActionKind.TAKE_OUT,
    ActionKind.PUT_BACK,
    ActionKind.ADD,
    ActionKind.DETAILS,
    ActionKind.MORPHOLOGY,
)
_DECISION = ("label", "subtype", "reviewer")  # these stand or fall together


def last_undoable(state: Replay, name: str) -> Action | None:
    undone = set()
    for action in reversed(state.actions):
        if action.kind is ActionKind.SIGN:
            break
        undone.add(action.undoes)
        is_theirs = action.reviewer == name and action.kind in UNDOABLE
        if is_theirs and action.id not in undone and any(reversal(state, action)):
            return action
    return None


def reversal(state: Replay, action: Action) -> Iterator[Change]:
    """Yield the changes that take back those of `action` that still stand."""
    for change in action.changes:
        keys = change.keys
        if change.cell is None:
            present = {key: state.sheet.get(key) for key in keys}
        elif change.cell in state.cells:
            present = state_of(state.cells[change.cell])
            keys += _DECISION if set(keys) & set(_DECISION) else ()
        else:
            continue
        if change.new and all(present[key] == change.new[key] for key in keys):
            yield Change(change.cell, present, change.old and present | {key: change.old[key] for key in keys})
