"""Files from the browser. Each streams to a hidden folder, so memory stays flat however large it is."""

import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leukodiff.app.names import numbered, safe_name
from leukodiff.app.routing import Nothing, post
from leukodiff.batch.summary import LEDGER
from leukodiff.errors import InputError
from leukodiff.files import unwritten
from leukodiff.images.folders import MOST_DEPTH
from leukodiff.images.stored import MOST_FILES
from leukodiff.review.errors import NotFoundError
from leukodiff.review.messages import Message
from leukodiff.store import FILE_NAME

FOLDER = ".leukodiff-uploads"
MOST_BYTES = 20 * 10**9  # of one upload
KEPT_FREE_BYTES = 500 * 10**6  # so that an upload never leaves the disk too full for a decision
ABANDONED_AFTER_S = 24 * 3600
NOT_KEPT = (FILE_NAME, LEDGER)  # a dropped folder may hold results, which must not join the worklist


class Announced(BaseModel):
    files: NonNegativeInt
    bytes: NonNegativeInt


@dataclass
class Upload:
    folder: Path
    files_due: int
    bytes_due: int


class Uploads:
    def __init__(self, root: Path) -> None:
        self._folder = root / FOLDER
        self._open: dict[str, Upload] = {}  # by ids that cannot be guessed

    def routes(self) -> list[Route]:
        return [
            post("/uploads", Announced, self._begin),
            Route("/uploads/{upload}", self._receive, methods=["PUT"]),
            post("/uploads/{upload}/cancel", Nothing, lambda request, _: self._drop(request.path_params["upload"])),
        ]

    def take(self, name: str) -> Path:
        """Return the folder of a whole upload, which is the caller's from now on."""
        upload = self._named(name)
        if upload.files_due or upload.bytes_due:
            raise InputError("Not every file has arrived, so nothing was counted. Send them again.")
        return self._open.pop(name).folder

    def close(self) -> None:
        for name in list(self._open):
            self._drop(name)

    def _begin(self, _: Request, sent: Announced) -> Message:
        """The size is checked first: a browser that is refused in the middle of a file never shows why."""
        if not 0 < sent.files <= MOST_FILES:
            raise InputError(f"Choose between 1 and {MOST_FILES:,} files. These are {sent.files:,}.")
        if sent.bytes > MOST_BYTES:
            raise InputError(
                f"These files are {_size(sent.bytes)}, and the limit is {_size(MOST_BYTES)} at a time. "
                "Send them in parts, or count them where they are with `leukodiff count`."
            )
        name = secrets.token_hex(16)
        try:
            self._clear_abandoned()
            free = shutil.disk_usage(self._folder.parent).free
            if sent.bytes + KEPT_FREE_BYTES > free:
                raise InputError(f"These files are {_size(sent.bytes)}, and the disk has only {_size(free)} free.")
            (self._folder / name).mkdir(parents=True)
        except OSError as error:
            raise unwritten(self._folder.parent, error) from error
        self._open[name] = Upload(self._folder / name, sent.files, sent.bytes)
        return {"id": name}

    async def _receive(self, request: Request) -> Response:
        upload = self._named(request.path_params["upload"])
        try:
            await _store(request, upload)
        except (InputError, OSError, ClientDisconnect) as error:
            self._drop(request.path_params["upload"])  # so that a part of a film is never counted as the whole
            if isinstance(error, OSError):
                raise InputError(f"A file could not be stored: {error.strerror}. Check the disk.") from error
            raise InputError(str(error) or "The connection broke.") from error
        return JSONResponse({})

    def _drop(self, name: str) -> None:
        if upload := self._open.pop(name, None):
            shutil.rmtree(upload.folder, ignore_errors=True)

    def _named(self, name: str) -> Upload:
        if name not in self._open:
            raise NotFoundError("This upload was cancelled or broke off. Send the files again.")
        return self._open[name]

    def _clear_abandoned(self) -> None:
        for folder in self._folder.glob("*/"):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > ABANDONED_AFTER_S:
                    shutil.rmtree(folder, ignore_errors=True)


async def _store(request: Request, upload: Upload) -> None:
    parts = [safe_name(part) for part in request.query_params.get("name", "").split("/") if part]
    if not 0 < len(parts) <= MOST_DEPTH or not upload.files_due:
        raise InputError("This file has no usable name, or is one more than was announced.")
    wanted = upload.folder.joinpath(*parts)
    wanted.parent.mkdir(parents=True, exist_ok=True)
    # A phone calls every photograph image.jpg.
    path = next(path for name in numbered(wanted.stem, wanted.suffix) if not (path := wanted.with_name(name)).exists())
    with path.open("xb") as file:
        async for chunk in request.stream():
            upload.bytes_due -= len(chunk)
            if upload.bytes_due < 0:
                raise InputError(f"{wanted.name} is larger than was announced. Send the files again.")
            await run_in_threadpool(file.write, chunk)
    if path.name.casefold() in NOT_KEPT:
        path.unlink()
    upload.files_due -= 1


def _size(count: int) -> str:
    return f"{count / 10**9:.3g} GB" if count >= 10**9 else f"{count / 10**6:.0f} MB"
