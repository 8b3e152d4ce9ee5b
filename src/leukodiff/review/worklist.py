"""The list of the specimens under the served folder."""

from pathlib import Path

from starlette.responses import JSONResponse
from starlette.routing import Route

from leukodiff.errors import LeukodiffError
from leukodiff.images.inputs import printable
from leukodiff.review.desk import Desk
from leukodiff.review.messages import Message, flag_message, signature_message
from leukodiff.specimen import Severity
from leukodiff.store import FILE_NAME, Editor


class Worklist:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._entries: dict[str, tuple[int, Message]] = {}

    def routes(self) -> list[Route]:
        return [Route("/specimens", lambda _: JSONResponse(self.entries()))]

    def entries(self) -> list[Message]:
        """Return every specimen: the unsigned first, among them the worst flagged, then those with cells waiting."""
        entries = [self._entry(key, folder) for key, folder in self._desk.search().items()]
        return sorted(entries, key=_priority)

    def _entry(self, key: str, folder: Path) -> Message:
        place = printable(folder.relative_to(self._desk.root).as_posix())
        try:
            changed_at = (folder / FILE_NAME).stat().st_mtime_ns
            if key not in self._entries or self._entries[key][0] != changed_at:
                editor = Editor(folder)
                if editor.state.revision:  # not all: copying a folder can make its files look out of date
                    self._desk.rewriter.request_if_stale(folder)
                self._entries[key] = changed_at, _describe(editor)
        except (LeukodiffError, OSError) as error:
            return {"key": key, "folder": place, "name": printable(folder.name), "problem": printable(str(error))}
        return {"key": key, "folder": place, **self._entries[key][1]}


def _describe(editor: Editor) -> Message:
    result = editor.result()
    specimen = result.specimen
    flags = [flag for flag in result.flags if flag.severity is not Severity.NOTE]
    return {
        "name": specimen.details.specimen_id,
        "patient_id": specimen.details.patient_id,
        "counted_at": specimen.provenance.counted_at.isoformat(),
        "leukocytes": result.leukocytes,
        "awaiting_review": result.awaiting_review,
        "status": result.status,
        "signature": signature_message(specimen.signature),
        "flags": [
            flag_message(flag, specimen)
            for flag in sorted(flags, key=lambda flag: flag.severity is not Severity.URGENT)
        ],
    }


def _priority(entry: Message) -> tuple[bool | str, ...]:
    if "problem" in entry:
        return False, True, False, False, ""  # just behind the urgent ones: someone must see to it
    is_urgent = any(flag["severity"] is Severity.URGENT for flag in entry["flags"])
    return (
        bool(entry["signature"]),
        not is_urgent,
        not entry["flags"],
        not entry["awaiting_review"],
        entry["counted_at"],
    )
