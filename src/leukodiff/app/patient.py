"""The patient over time: earlier results beside this one, and the flags that they raise."""

import math
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.routing import Route

from leukodiff.app.routing import get
from leukodiff.cells import Exclusion
from leukodiff.classes import Label, Role
from leukodiff.differential.delta import History, has_same_id, patient_history
from leukodiff.differential.intervals import exact_interval, printed, tenths_of_percent
from leukodiff.differential.summary import Summary, summary_of
from leukodiff.errors import LeukodiffError, StoreError
from leukodiff.review.desk import Desk
from leukodiff.review.messages import Message
from leukodiff.review.worklist import listed_flag, status_words
from leukodiff.specimen import Problem
from leukodiff.store import Editor
from leukodiff.store.log import ActionKind

TOPIC = "history"
MOST_RESULTS = 30
FILMS_WITH_CELLS, CELLS_OF_A_FILM = 3, 8


class PatientDesk(Desk):
    """Stores the flags of the patient's history with each unsigned specimen, for its signer and its report."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._looked_at: dict[Path, int] = {}  # each specimen's revision at the last look

    def routes(self) -> list[Route]:
        return [get("/specimens/{key}/patient", self._over_time)]

    def look_over(self, editor: Editor) -> None:
        result, state = editor.result(), editor.state
        has_just_acted = self._looked_at.get(editor.folder, state.revision) != state.revision
        # A flag quotes figures, so following each decision in the queue would fill the history with it.
        is_deciding = has_just_acted and result.awaiting_review and state.actions[-1].kind is ActionKind.CLASSIFY
        if not state.is_signed and not is_deciding:
            # A decision must not wait for a look through every folder.
            history, _ = self._history(editor.folder, summary_of(result), math.inf if has_just_acted else 0)
            with suppress(StoreError):  # a read-only specimen still opens
                editor.set_problems(map(Problem, history.flags), TOPIC)
        self._looked_at[editor.folder] = editor.state.revision

    def _history(self, folder: Path, now: Summary, no_older_than_s: float) -> tuple[History, dict[int, Path]]:
        """Also return the folder of each of the patient's summaries, by its `id`."""
        listed = self.listing.specimens(no_older_than_s) if now.patient_id else []
        others = [(place, one) for place, one, _ in listed if one and has_same_id(now, one) and place != folder]
        return patient_history(now, [one for _, one in others]), {id(one): place for place, one in others}

    def _over_time(self, request: Request) -> Message:
        with self.editor(request.path_params["key"]) as editor:
            folder, now, cells_now = editor.folder, summary_of(editor.result()), _abnormal_cells(editor)
        history, folders = self._history(folder, now, 0)
        earlier = [(folders[id(one)], one) for one in history.earlier[-MOST_RESULTS:]]
        results = [{**_figures(one), "key": self.key_of(place)} for place, one in [*earlier, (folder, now)]]
        results[-1] |= cells_now
        wanted = FILMS_WITH_CELLS
        for (place, summary), result in reversed([*zip(earlier, results, strict=False)]):
            if wanted and any(count for label, count in summary.counts.items() if label.row.role is Role.ABNORMAL):
                with suppress(LeukodiffError):
                    result |= _abnormal_cells(Editor(place))
                    wanted -= 1
        flags = [listed_flag(flag) for flag in history.flags]
        seen = [label for label in Label if any(one.counts.get(label) for one in (now, *dict(earlier).values()))]
        seen.sort(key=lambda label: label.row.role is Role.NORMAL)
        return {"classes": seen, "results": results, "earlier": len(history.earlier), "flags": flags}


def _figures(summary: Summary) -> Message:
    lines: dict[Label, Message] = {}
    counts = summary.counts if sum(summary.counts.values()) else {}
    for (label, count), tenths in zip(
        counts.items(), tenths_of_percent([*counts.values()]) if counts else (), strict=True
    ):
        percent, interval = 100 * count / summary.leukocytes, exact_interval(count, summary.leukocytes)
        lines[label] = {"count": count, "percent": _point(percent, *interval, 1, count, tenths / 10)}
        if summary.wbc is not None:
            absolute = percent * summary.wbc / 100
            lines[label]["absolute"] = _point(absolute, *interval.times(summary.wbc / 100), 2, count, absolute)
    return {
        "specimen_id": summary.specimen_id,
        "when": summary.when.isoformat(),
        "status": status_words(summary),
        "is_signed": summary.signature is not None,
        "leukocytes": summary.leukocytes,
        "wbc": None if summary.wbc is None else printed(summary.wbc, 1, seen=True),
        "lines": lines,
    }


def _point(value: float, low: float, high: float, decimals: int, count: int, shown: float) -> Message:
    text, interval = printed(shown, decimals, seen=count > 0), f"{low:.{decimals}f}–{high:.{decimals}f}"
    return {"value": value, "low": low, "high": high, "text": text, "interval": interval}


def _abnormal_cells(editor: Editor) -> Message:
    """Blast equivalents first, and among them those that a person has confirmed."""
    seen = [cell for cell in editor.state.cells.values() if cell.exclusion in (None, Exclusion.OUTSIDE_AREA)]
    cells = [cell for cell in seen if cell.label.row.role is Role.ABNORMAL]
    cells.sort(key=lambda cell: (not cell.is_blast_equivalent, cell.reviewer is None))
    shown = [{"id": cell.id, "class": cell.cell_class, "confirmed": bool(cell.reviewer)} for cell in cells]
    return {"run": editor.state.run_id, "abnormal": len(cells), "cells": shown[:CELLS_OF_A_FILM]}
