"""The live count's addresses. The page sends the camera's frames one at a time, and each answer says what to show."""

import io
import secrets
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leukodiff.app.routing import Nothing, post
from leukodiff.app.specimens import Choices, check_may_grow
from leukodiff.cells import RgbArray
from leukodiff.errors import InputError, LeukodiffError
from leukodiff.review.desk import Desk
from leukodiff.review.errors import whole_number
from leukodiff.review.messages import Message, whole_specimen
from leukodiff.store import ConflictError, Editor

if TYPE_CHECKING:
    from leukodiff.pipeline.live import LiveCount

LARGEST_FRAME_BYTES = 16 * 2**20
FRAME_SIDES_PX = range(120, 4097)
MOST_CAMERAS = 4  # each holds a model in memory; a page whose count was put away starts it again


class Begin(BaseModel):
    amending: int | None = None


@dataclass
class Sitting:
    """One page's count of one specimen."""

    count: "LiveCount"
    editor: Editor
    amending: int | None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    lock: threading.Lock = field(default_factory=threading.Lock)


class Live:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._sittings: dict[str, Sitting] = {}  # by the specimen's key
        self._beginning = threading.Lock()

    def routes(self) -> list[Route]:
        live = "/specimens/{key}/live"
        return [
            post(live, Begin, self._begin),
            Route(live + "/{sitting}/frames", self._frame, methods=["POST"], max_body_size=LARGEST_FRAME_BYTES),
            post(live + "/{sitting}/end", Nothing, self._end),
        ]

    def close(self) -> None:
        for key in list(self._sittings):
            with suppress(LeukodiffError, OSError):
                self._sittings.pop(key).count.close()

    def _begin(self, request: Request, sent: Begin) -> Message:
        """The newest page takes over: after a reload, the old one is gone without a word."""
        from leukodiff.pipeline.live import LiveCount

        key = request.path_params["key"]
        with self._beginning:
            self._put_away(key)
            editor = Editor(self._desk.folder(key))
            check_may_grow(editor, sent.amending)
            provenance = editor.result().specimen.provenance
            wanted = provenance.options.get("cells", "")
            options = Choices(cells=int(wanted) if wanted.isdecimal() else None).options(provenance)
            if len(self._sittings) >= MOST_CAMERAS:
                self._put_away(next(iter(self._sittings)))
            sitting = Sitting(LiveCount(editor.folder, options, editor=editor), editor, sent.amending)
            self._sittings[key] = sitting
            return {"sitting": sitting.id, "target": options.target, "specimen": whole_specimen(editor)}

    async def _frame(self, request: Request) -> Response:
        if request.headers.get("content-type") != "image/jpeg":
            raise InputError("A frame must be sent as image/jpeg.")
        try:
            jpeg = await request.body()
        except ClientDisconnect:
            raise InputError("The connection broke.") from None
        return JSONResponse(await run_in_threadpool(self._feed, request, jpeg))

    def _feed(self, request: Request, jpeg: bytes) -> Message:
        milliseconds, revision = (whole_number(request.query_params.get(name, "")) for name in ("ms", "revision"))
        pixels, sitting = _decoded(jpeg), self._sitting(request)
        with sitting.lock:
            self._sitting(request)  # still
            editor = sitting.editor
            editor.refresh()
            check_may_grow(editor, sitting.amending)
            view = sitting.count.feed(pixels, milliseconds / 1000)
            return {
                "state": view.state,
                "cells": [asdict(cell) for cell in view.cells],
                "specimen": whole_specimen(editor) if editor.state.revision != revision else None,
            }

    def _end(self, request: Request, _: Nothing) -> None:
        key = request.path_params["key"]
        with self._beginning, suppress(ConflictError):
            self._sitting(request)
            self._put_away(key)

    def _put_away(self, key: str) -> None:
        if sitting := self._sittings.pop(key, None):
            with sitting.lock:  # wait for its last frame
                self._desk.rewriter.request(sitting.editor.folder)

    def _sitting(self, request: Request) -> Sitting:
        sitting = self._sittings.get(request.path_params["key"])
        if sitting is None or sitting.id != request.path_params["sitting"]:
            raise ConflictError("The count has gone on in another window. Every cell so far is saved.")
        return sitting


def _decoded(jpeg: bytes) -> RgbArray:
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
            if not all(side in FRAME_SIDES_PX for side in image.size):
                sizes = f"{FRAME_SIDES_PX[0]} to {FRAME_SIDES_PX[-1]}"
                raise InputError(f"The camera's picture is {image.width} by {image.height} pixels. Set it to {sizes}.")
            return np.asarray(image.convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError("The camera's picture is damaged. Choose the camera again.") from error
