"""Many signed reports at once: those that a search of the worklist finds, as one zip."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from leukodiff.app.names import numbered
from leukodiff.errors import InputError, LeukodiffError
from leukodiff.images.inputs import printable
from leukodiff.reports import FORMATS
from leukodiff.review.desk import Desk
from leukodiff.review.downloads import make_download
from leukodiff.review.search import Search
from leukodiff.review.urgency import DOUBTS, is_final
from leukodiff.review.worklist import status_words
from leukodiff.store import Listed

LEFT_OUT = "NOT EXPORTED.txt"


def export_route(desk: Desk) -> Route:
    def export(request: Request) -> Response:
        format = request.path_params["format"]
        if format not in FORMATS:
            raise InputError(f"There is no such export. Choose one of: {', '.join(FORMATS)}.")
        found = list(filter(Search.of(request.query_params).finds, desk.listing.specimens()))
        headers = {"Content-Disposition": f'attachment; filename="signed-reports-{date.today()}-{format}.zip"'}
        return StreamingResponse(_zipped(found, format), media_type="application/zip", headers=headers)

    return Route("/signed/{format}", export)


class _Pipe(io.RawIOBase):
    """Holds what the zip has written since the last look, so that a year's reports need no more memory than one."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, content: Any) -> int:
        self._parts.append(bytes(content))
        return len(content)

    def drain(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _zipped(found: Sequence[Listed], format: str) -> Iterator[bytes]:
    pipe, left_out, taken, suffix = _Pipe(), [], set(), FORMATS[format].suffix
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for listed in found:
            try:
                download = make_download(listed.folder, format, _final_version(listed))
            except LeukodiffError as error:
                left_out.append(f"{listed.summary.specimen_id if listed.summary else listed.folder.name}: {error}")
                continue
            name = next(one for one in numbered(download.name.removesuffix(suffix), suffix) if one.lower() not in taken)
            taken.add(name.lower())
            archive.writestr(name, download.content)
            yield pipe.drain()
        if left_out:
            archive.writestr(LEFT_OUT, printable("\r\n".join([*left_out, ""])))
    yield pipe.drain()


def _final_version(listed: Listed) -> int:
    summary = listed.summary
    if summary is None:
        raise InputError(listed.problem)
    if doubt := next((flag for flag in summary.flags if flag.code in DOUBTS), None):
        raise InputError(doubt.message)
    if summary.signature is None or not is_final(summary):
        raise InputError(f"{status_words(summary)}.")
    return summary.signature.version
