"""Each count is noted on disk until it succeeds, so that one that failed or was cut off has a row in the worklist."""

import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.routing import Route

from leukodiff.app.jobs import Jobs
from leukodiff.app.routing import Nothing, get, post
from leukodiff.app.uploads import FOLDER
from leukodiff.errors import InputError
from leukodiff.files import write_atomically
from leukodiff.review.errors import NotFoundError
from leukodiff.review.listing import Uncounted
from leukodiff.review.messages import Message
from leukodiff.store import FILE_NAME

ORIGINALS = "originals"  # in a specimen's folder


class Attempt(BaseModel):
    id: str  # its job's
    specimen_id: str
    patient_id: str | None
    typed: dict[str, str | bool] = {}  # the details of a new specimen, for the form
    specimen: str | None = None  # the key of the one that the pictures were to join
    folder: str | None = None  # a new specimen's, under the root
    at: datetime = Field(default_factory=lambda: datetime.now().astimezone())
    cause: str = "leukodiff was closed during the count."


class Attempts:
    def __init__(self, root: Path, jobs: Jobs) -> None:
        self._root, self._folder, self._jobs = root, root / FOLDER, jobs

    def routes(self) -> list[Route]:
        return [
            get("/attempts/{attempt}", self._describe),
            post("/attempts/{attempt}/forget", Nothing, self._take_off),
        ]

    def note(self, attempt: Attempt) -> None:
        write_atomically(self._path(attempt), attempt.model_dump_json().encode())

    def forget(self, attempt: Attempt) -> None:
        """A count that was killed has left its copy of the files behind."""
        folder = (self._root / (attempt.folder or "")).resolve()
        with suppress(OSError):
            self._path(attempt).unlink()
            if self._root in folder.parents and not (folder / FILE_NAME).exists():
                shutil.rmtree(folder / ORIGINALS, ignore_errors=True)
                folder.rmdir()

    def settle(self, specimen_id: str, patient_id: str | None) -> None:
        """Forget the failed tries to make a specimen that now exists."""
        for attempt in self._all():
            is_same = (attempt.specimen_id, attempt.patient_id, attempt.specimen) == (specimen_id, patient_id, None)
            if is_same and not self._jobs.running(attempt.id):
                self.forget(attempt)

    def running(self) -> list[Attempt]:
        return [attempt for attempt in self._all() if self._jobs.running(attempt.id)]

    def rows(self) -> list[Uncounted]:
        return [self._row(attempt) for attempt in self._all()]

    def _row(self, attempt: Attempt) -> Uncounted:
        failed = not self._jobs.running(attempt.id)
        cause = attempt.cause if failed else "It is being counted."
        cause = f"Further pictures for this specimen. {cause}" if attempt.specimen else cause
        link = f"/new?attempt={attempt.id}"
        return Uncounted(attempt.specimen_id, attempt.patient_id, attempt.at.isoformat(), cause, failed, link)

    def _take_off(self, request: Request, _: Nothing) -> None:
        attempt = self._named(request)
        if self._jobs.running(attempt.id):
            raise InputError("It is being counted. Cancel that instead.")
        self.forget(attempt)

    def _describe(self, request: Request) -> Message:
        attempt = self._named(request)
        return {**attempt.model_dump(mode="json"), "is_running": self._jobs.running(attempt.id) is not None}

    def _named(self, request: Request) -> Attempt:
        for attempt in self._all():
            if attempt.id == request.path_params["attempt"]:
                return attempt
        raise NotFoundError("That count has ended. Look for its specimen in the worklist.")

    def _all(self) -> list[Attempt]:
        attempts = []
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValidationError):  # it may have ended this instant
                attempts.append(Attempt.model_validate_json(path.read_bytes()))
        return attempts

    def _path(self, attempt: Attempt) -> Path:
        return self._folder / f"{attempt.id}.json"
