"""Run jobs in processes on this machine. Each has its own pipe, so a slide that crashes one fails alone."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Protocol

from leukodiff.batch.job import give_up, run_job
from leukodiff.batch.records import Job, Outcome

TRIES = 2  # the first death may have been no fault of the slide's


class Workers(Protocol):
    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Yield one outcome for each job, as they finish."""

    def close(self) -> None: ...


class LocalWorkers:
    def __init__(self, count: int, cores: int) -> None:
        """Use at most `count` processes. When there are fewer jobs than that, they share `cores` as threads."""
        self._count, self._cores = count, cores
        self._idle: list[_Worker] = []
        self._busy: dict[Connection, tuple[_Worker, Job, int]] = {}

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        threads = max(1, self._cores // max(1, min(self._count, len(jobs))))
        waiting = deque((replace(job, options=replace(job.options, threads=threads)), 1) for job in jobs)
        while waiting or self._busy:
            while waiting and len(self._busy) < self._count:
                worker, (job, attempt) = self._idle.pop() if self._idle else _Worker(), waiting.popleft()
                self._busy[worker.pipe] = worker, job, attempt
                worker.give(job)
            ready = wait(list(self._busy))
            for pipe in [pipe for pipe in self._busy if pipe in ready]:
                worker, job, attempt = self._busy.pop(pipe)
                if outcome := worker.take():
                    self._idle.append(worker)
                    yield outcome
                elif attempt < TRIES:
                    waiting.appendleft((job, attempt + 1))
                else:
                    yield give_up(job)

    def close(self) -> None:
        for worker in [*self._idle, *(worker for worker, _, _ in self._busy.values())]:
            worker.stop()
        self._idle.clear()
        self._busy.clear()


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # forking a process that has threads is unsafe
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with _deaf_children():
            self._process.start()
        theirs.close()

    def give(self, job: Job) -> None:
        try:
            self.pipe.send(job)
        except OSError:  # it died while idle, which `take` will report
            self._process.kill()

    def take(self) -> Outcome | None:
        """Return the job's outcome, or None if the process died."""
        try:
            outcome: Outcome = self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            return None
        return outcome

    def stop(self) -> None:
        self._process.kill()  # safe at any moment, since every file is written whole or not at all
        self._process.join()
        self.pipe.close()


@contextmanager
def _deaf_children() -> Iterator[None]:
    """A process that starts here never hears Ctrl-C, not even while it loads: the batch stops its workers itself."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
        restore = partial(ctypes.windll.kernel32.SetConsoleCtrlHandler, None, False)
    else:
        resource_tracker.ensure_running()  # starting it would lift the block
        restore = partial(
            signal.pthread_sigmask, signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        )
    try:
        yield
    finally:
        restore()


def _serve(pipe: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        while True:
            pipe.send(run_job(pipe.recv()))
    except (EOFError, ConnectionError):
        return


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
