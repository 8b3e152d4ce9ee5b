"""Long work that goes on behind the page: a count, teaching the model, a comparison."""

import logging
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from starlette.requests import Request
from starlette.routing import Route

from leukodiff.app.routing import Nothing, get, post
from leukodiff.errors import LeukodiffError
from leukodiff.images.inputs import printable
from leukodiff.review.errors import NotFoundError
from leukodiff.review.messages import Message

STOPPING_S = 10  # how long a closing server waits for each job


class State(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class CancelledError(Exception):
    """Raised by `Job.progress`, so that the work stops where it stands."""


@dataclass
class Job:
    id: str = field(default_factory=lambda: secrets.token_hex(16))  # cannot be guessed, so whoever has it may ask
    state: State = State.RUNNING
    step: tuple[str, int, int] = "Waiting for its turn", 0, 0
    result: Message | None = None
    error: str | None = None
    cancelled: bool = False

    def progress(self, step: str, done: int = 0, total: int = 0) -> None:
        if self.cancelled:
            raise CancelledError
        self.step = step, done, total

    def message(self) -> Message:
        return {"id": self.id, "state": self.state, "step": self.step, "result": self.result, "error": self.error}


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, tuple[Job, threading.Thread]] = {}
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self.closing = False

    def routes(self) -> list[Route]:
        return [
            get("/jobs/{job}", lambda request: self._named(request).message()),
            post("/jobs/{job}/cancel", Nothing, self._cancel),
        ]

    def start(
        self, job: Job, kind: str, work: Callable[[], Message], ended: Callable[[State], None] | None = None
    ) -> Message:
        """Jobs of one kind take turns. `ended` runs whatever the outcome, before any page hears of it."""
        thread = threading.Thread(target=self._run, args=[job, self._turns[kind], work, ended], daemon=True)
        self._jobs[job.id] = job, thread
        thread.start()
        return job.message()

    def running(self, name: str) -> Job | None:
        job = self._jobs[name][0] if name in self._jobs else None
        return job if job and job.state is State.RUNNING else None

    def close(self) -> None:
        self.closing = True
        for job, _ in self._jobs.values():
            job.cancelled = True
        for _, thread in self._jobs.values():
            thread.join(STOPPING_S)

    def _run(
        self, job: Job, turn: threading.Lock, work: Callable[[], Message], ended: Callable[[State], None] | None
    ) -> None:
        outcome = State.FAILED
        try:
            while not turn.acquire(timeout=0.2):
                job.progress(*job.step)
            try:
                job.progress("Starting")
                job.result, outcome = work(), State.DONE
            finally:
                turn.release()
        except CancelledError:
            outcome = State.CANCELLED
        except (LeukodiffError, OSError) as error:
            job.error = printable(str(error))
        except MemoryError:
            job.error = "The computer ran out of memory. Close other programs, and try again."
        except Exception:
            logging.getLogger(__name__).exception("A job failed.")
            job.error = "This failed through a fault in leukodiff. Its window has the details: please report them."
        try:
            if ended:
                ended(outcome)
        finally:
            job.state = outcome

    def _cancel(self, request: Request, _: Nothing) -> Message:
        job = self._named(request)
        job.cancelled = True
        return job.message()

    def _named(self, request: Request) -> Job:
        if request.path_params["job"] not in self._jobs:
            raise NotFoundError("leukodiff was started again meanwhile, so this was not finished.")
        return self._jobs[request.path_params["job"]][0]
