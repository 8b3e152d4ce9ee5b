"""Run jobs on a Dask cluster whose machines all see the inbox and the results under the same paths."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from leukodiff.batch.job import give_up, run_job
from leukodiff.batch.records import Job, Outcome
from leukodiff.errors import InputError, LeukodiffError


class ClusterWorkers:
    def __init__(self, address: str) -> None:
        """Connect to the scheduler. TLS is set up as for any Dask client, in Dask's own configuration."""
        try:
            import distributed
        except ImportError as error:
            raise InputError('--scheduler needs Dask. Install it with: pip install "leukodiff[cluster]"') from error
        self._address = address
        self._dask: Any = distributed
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)  # its faults reach the user as our errors
        # In two steps, because a client that failed to connect and is left unclosed holds up the exit for a minute.
        self._client = self._dask.Client.__new__(self._dask.Client)
        try:
            self._client.__init__(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            self.close()
            cause = " ".join(str(error).split())
            raise InputError(f"{address} cannot be reached ({cause}). Check it, and Dask's TLS settings.") from error

    @property
    def threads(self) -> int:
        """How many specimens the cluster can count at a time, with the workers that have joined so far."""
        return int(sum(self._client.nthreads().values()))

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Dask gives a lost worker's jobs to another, and `run_job` skips any of them that was finished."""
        # One thread a job: Dask already runs as many jobs as a worker has threads.
        single = [replace(job, options=replace(job.options, threads=1)) for job in jobs]
        waiting = dict(zip(self._client.map(run_job, single, pure=False), jobs, strict=True))
        for future in self._dask.as_completed(list(waiting), loop=self._client.loop):
            job = waiting.pop(future)
            try:
                outcome = future.result()
            except self._dask.KilledWorker:
                outcome = give_up(job)
            except Exception as error:  # `run_job` raises nothing, so the fault is the cluster's
                raise LeukodiffError(
                    f"The cluster at {self._address} failed ({type(error).__name__}). Check that it is up, and that "
                    "its workers have this version of leukodiff. Run the batch again: finished specimens are kept."
                ) from error
            future.release()
            yield outcome

    def close(self) -> None:
        self._client.close()
