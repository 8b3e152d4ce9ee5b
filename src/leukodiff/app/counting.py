"""Count an upload: as a new specimen, or into a stored one. The files stay in the specimen's folder."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel
from starlette.requests import Request
from starlette.routing import Route

from leukodiff.app.attempts import ORIGINALS, Attempt, Attempts
from leukodiff.app.jobs import Job, Jobs, State
from leukodiff.app.names import make_new_folder
from leukodiff.app.routing import Nothing, post
from leukodiff.app.specimens import Choices, NewSpecimen, check_may_grow, details_of, make_specimen_folder
from leukodiff.app.uploads import Uploads
from leukodiff.differential.result import Result
from leukodiff.errors import InputError, LeukodiffError
from leukodiff.files import move
from leukodiff.review.desk import Desk
from leukodiff.review.messages import Message
from leukodiff.store import FILE_NAME, Author, read_specimen
from leukodiff.store.session import check_name


class NewCount(NewSpecimen):
    upload: str


class Addition(BaseModel):
    reviewer: str
    second_film: bool = False
    amending: int | None = None
    choices: Choices = Choices()


class FurtherCount(Addition):
    upload: str


class Counting:
    def __init__(self, desk: Desk, uploads: Uploads, jobs: Jobs, attempts: Attempts) -> None:
        self._desk, self._uploads, self._jobs, self._attempts = desk, uploads, jobs, attempts

    def routes(self) -> list[Route]:
        return [
            post("/new/count", NewCount, self._count),
            post("/new/demo", Nothing, self._demo),
            post(
                "/specimens/{key}/count",
                FurtherCount,
                lambda at, sent: self.add(at.path_params["key"], sent.upload, sent),
            ),
        ]

    def check(self, key: str, sent: Addition) -> None:
        check_name(sent.reviewer.strip(), "your name")
        with self._desk.editor(key) as editor:
            check_may_grow(editor, sent.amending)

    def add(self, key: str, upload: str, sent: Addition) -> Message:
        from leukodiff.pipeline.adding import add_to_folder

        self.check(key, sent)
        with self._desk.editor(key) as editor:
            folder, specimen = editor.folder, editor.result().specimen
        options, details, job = sent.choices.options(specimen.provenance), specimen.details, Job()

        def count(inputs: list[Path]) -> Result:
            self.check(key, sent)  # it may have waited for its turn
            by = Author(sent.reviewer)
            return add_to_folder(inputs, folder, options, job.progress, second_film=sent.second_film, by=by)

        attempt = Attempt(id=job.id, specimen_id=details.specimen_id, patient_id=details.patient_id, specimen=key)
        return self._start(job, attempt, self._uploads.take(upload), folder, count, len(specimen.skipped))

    def _count(self, _: Request, sent: NewCount) -> Message:
        from leukodiff.pipeline.count import count_to_folder

        details, options, job = details_of(sent.details), sent.choices.options(), Job()
        files = self._uploads.take(sent.upload)
        self._attempts.settle(details.specimen_id, details.patient_id)  # this try takes their place
        folder = make_specimen_folder(self._desk.root, details)
        attempt = Attempt(id=job.id, specimen_id=details.specimen_id, patient_id=details.patient_id, typed=sent.details)
        attempt.folder = folder.relative_to(self._desk.root).as_posix()
        return self._start(
            job, attempt, files, folder, lambda inputs: count_to_folder(inputs, folder, options, details, job.progress)
        )

    def _demo(self, _: Request, __: Nothing) -> Message:
        """For a new user who has no film at hand."""
        from leukodiff.demo.showcase import run_demo

        folder, job = make_new_folder(self._desk.root, "Drawn smear"), Job()

        def work() -> Message:
            run_demo(folder, job.progress)
            return {"specimen": self._desk.key_of(folder)}

        def ended(outcome: State) -> None:
            if outcome is not State.DONE:
                shutil.rmtree(folder, ignore_errors=True)

        return self._jobs.start(job, "count", work, ended)

    def _start(
        self,
        job: Job,
        attempt: Attempt,
        files: Path,
        folder: Path,
        count: Callable[[list[Path]], Result],
        left_out_before: int = 0,
    ) -> Message:
        def work() -> Message:
            place = make_new_folder(folder / ORIGINALS, f"{attempt.at:%Y-%m-%d %H.%M}")
            try:
                for entry in list(files.iterdir()):
                    move(entry, place / entry.name)
                result = count(_inputs_in(place))
            except LeukodiffError as error:
                cause = str(error).replace(f"{place}{os.sep}", "").replace(str(place), "What you sent")
                raise InputError(cause.replace(str(folder), attempt.specimen_id)) from error
            finally:
                _remove_if_unused(place, folder)
            with self._desk.editor(key := self._desk.key_of(folder)) as editor:
                self._desk.look_over(editor)
            left_out = [f"{one.name}: {one.cause}" for one in result.specimen.skipped[left_out_before:]]
            return {"specimen": key, "leukocytes": result.leukocytes, "left_out": left_out}

        def ended(outcome: State) -> None:
            shutil.rmtree(files, ignore_errors=True)
            for empty in (folder / ORIGINALS, folder):
                with suppress(OSError):
                    empty.rmdir()
            if outcome is State.FAILED or (outcome is State.CANCELLED and self._jobs.closing):
                self._attempts.note(attempt.model_copy(update={"cause": job.error or attempt.cause, "folder": None}))
            else:
                self._attempts.forget(attempt)

        self._attempts.note(attempt)
        return self._jobs.start(job, "count", work, ended)


def _inputs_in(place: Path) -> list[Path]:
    """A folder or zip that was dropped by itself was meant to be counted, so each is named, as on the command line."""
    entries = sorted(place.iterdir())
    of_slides = {entry.with_suffix("") for entry in entries if entry.suffix.lower() == ".mrxs"}
    named = [
        entry for entry in entries if entry.suffix.lower() == ".zip" or (entry.is_dir() and entry not in of_slides)
    ]
    return named if named and named == entries else [place, *named]


def _remove_if_unused(place: Path, folder: Path) -> None:
    sources = read_specimen(folder, pictures=False).sources if (folder / FILE_NAME).exists() else ()
    # A video's frames are stored in the specimen file, so the video itself is not kept.
    if not any(source.path and source.path.is_relative_to(place) for source in sources):
        shutil.rmtree(place, ignore_errors=True)
