"""The worklist's addresses. The server searches and sorts, so the page gets only the rows that it shows."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leukodiff.differential.limits import UNIT
from leukodiff.differential.summary import Summary
from leukodiff.errors import LeukodiffError
from leukodiff.images.inputs import printable
from leukodiff.reports.folder import is_stale
from leukodiff.reports.table import WBC_UNIT
from leukodiff.review.desk import Desk
from leukodiff.review.errors import whole_number
from leukodiff.review.listing import Uncounted
from leukodiff.review.messages import Message, signature_message
from leukodiff.review.search import Search
from leukodiff.review.urgency import DOUBTS, Rank, is_call_due, is_final, place_of
from leukodiff.specimen import Flag, Severity, Status
from leukodiff.store import Listed, has_review_work

ROWS = 100
WHILE_TYPING_S = 10  # how old a look at the folders may be, for a search


class Worklist:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._files_checked: dict[Path, Summary] = {}

    def routes(self) -> list[Route]:
        return [Route("/worklist", self.answer), Route("/specimens", lambda _: JSONResponse(self.look()["rows"]))]

    def answer(self, request: Request) -> Response:
        query = request.query_params
        rows = whole_number(query.get("rows", str(ROWS)))
        return JSONResponse(self.look(Search.of(query), rows, WHILE_TYPING_S if "typing" in query else 0))

    def look(self, search: Search | None = None, rows: int = ROWS, no_older_than_s: float = 0) -> Message:
        """Return the first `rows` that the search finds, most urgent first, and the totals of the whole list."""
        search, now = search or Search(), datetime.now().astimezone()
        specimens, uncounted = self._desk.listing.specimens(no_older_than_s), self._desk.listing.uncounted()
        summaries = [listed.summary for listed in specimens if listed.summary]
        found: list[Listed | Uncounted] = [*filter(search.finds_uncounted, uncounted), *filter(search.finds, specimens)]

        def place(one: Listed | Uncounted) -> tuple[Rank, float, float]:
            summary = one.summary if isinstance(one, Listed) else None
            return place_of(summary, now) if summary else (Rank.NOT_COUNTED, 0, 0)

        found.sort(key=place)
        return {
            "rows": [self._row(one, now) if isinstance(one, Listed) else _uncounted_row(one) for one in found[:rows]],
            "found": len(found),
            "found_signed": sum(is_final(one.summary) for one in found if isinstance(one, Listed) and one.summary),
            "specimens": len(specimens) + len(uncounted),
            "signed": sum(map(is_final, summaries)),
            "flags": Counter(flag.code for summary in summaries for flag in summary.flags),
        }

    def _row(self, listed: Listed, now: datetime) -> Message:
        folder, summary, problem = listed
        row = {"key": self._desk.key_of(folder), "folder": printable(folder.relative_to(self._desk.root).as_posix())}
        if summary is None:
            return {
                **row,
                "name": printable(folder.name),
                "status": "Cannot be read",
                "problem": printable(problem or ""),
            }
        self._mend_files(folder, summary)
        flags = sorted(summary.flags, key=lambda flag: (flag.code not in DOUBTS, flag.severity is not Severity.URGENT))
        return {
            **row,
            "name": printable(summary.specimen_id),
            "patient": [summary.patient_id, summary.patient_name],
            "when": summary.when.isoformat(),
            "leukocytes": summary.leukocytes,
            "awaiting_review": summary.awaiting_review,
            "status": status_words(summary),
            "is_final": is_final(summary),
            "is_call_due": is_call_due(summary, now),
            "signature": signature_message(summary.signature),
            "flags": [listed_flag(flag) for flag in flags],
        }

    def _mend_files(self, folder: Path, summary: Summary) -> None:
        """A crash may have come between a decision and the files that derive from it."""
        if self._files_checked.get(folder) != summary:
            self._files_checked[folder] = summary
            with suppress(LeukodiffError, OSError):
                # Not every stale one: copying a folder can make its files look out of date.
                if is_stale(folder) and has_review_work(folder):
                    self._desk.rewriter.request_if_stale(folder)


def listed_flag(flag: Flag) -> Message:
    return {"severity": flag.severity, "message": printable(flag.message).replace(UNIT, WBC_UNIT)}


def _uncounted_row(one: Uncounted) -> Message:
    return {
        "name": printable(one.name),
        "patient": [one.patient_id],
        "when": one.at,
        "status": "Not counted" if one.failed else "Not counted yet",
        "problem": printable(one.cause),
        "is_waiting": not one.failed,
        "link": one.link,
    }


def status_words(summary: Summary) -> str:
    if summary.withdrawn:
        return "Withdrawn"
    if summary.signature and summary.awaiting_second_signature:
        return "Awaits second signature"
    if summary.status is Status.AMENDED:
        return f"Amended, version {summary.signature.version}" if summary.signature else "Amended, not signed"
    return summary.status.capitalize()
