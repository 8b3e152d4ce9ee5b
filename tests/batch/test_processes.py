"""Batches as real processes, some of which are killed."""

import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import psutil
import pytest

from leukodiff.batch.run import Batch
from leukodiff.batch.table import read_details
from leukodiff.batch.workers import LocalWorkers
from leukodiff.pipeline.options import CountOptions
from leukodiff.store import read_specimen

with_signals = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
LEUKODIFF = sys.executable, "-m", "leukodiff"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def fill(inbox, copies):
    for number in range(copies):
        shutil.copy(inbox / "a.svs", inbox / f"copy{number}.svs")


def written(out):
    """When each finished specimen was written."""
    return {file.parent.name: (file.parent / "specimen.db").stat().st_mtime_ns for file in out.glob("*/.batch.json")}


def assert_whole(out):
    for folder in out.glob("[!.]*/"):
        assert json.loads((folder / "result.json").read_bytes())["leukocytes"] > 0
        assert read_specimen(folder).cells


class Fatal:
    """Ends the process that unpickles it, as a slide that crashes its decoder would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_slide_that_ends_its_process_fails_alone(inbox, tmp_path):
    class Cursed(LocalWorkers):
        def run(self, jobs):
            return super().run([replace(jobs[0], run=Fatal()), *jobs[1:]])

    with closing(Cursed(1, 1)) as workers:
        batch = Batch(inbox, tmp_path / "out", CountOptions(), workers)
        first, second = batch.count(batch.listing().entries, read_details(None))
    assert (first.state, second.state) == ("failed", "counted")
    assert "a.svs ended each process" in first.cause
    assert not multiprocessing.active_children()


@with_signals
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interrupted_batch_leaves_whole_results_and_no_workers_and_resumes(inbox, tmp_path, how):
    fill(inbox, 6)
    (inbox / "empty.svs").touch()
    out = tmp_path / "out"
    command = *LEUKODIFF, "batch", inbox, "--out", out, "--workers", "1"
    with running(*command, preexec_fn=hear_ctrl_c) as batch:
        wait_until(lambda: written(out))
        workers = psutil.Process(batch.pid).children()
        batch.send_signal(signal.Signals[how])
        assert "Traceback" not in batch.communicate()[0]
    wait_until(lambda: not any(map(is_alive, workers)))
    assert_whole(out)
    before = written(out)
    assert len(before) < 8
    again = subprocess.run(command, capture_output=True, text=True)
    assert (again.returncode, len(written(out))) == (1, 8)
    assert before.items() <= written(out).items()
    assert "empty: failed" in again.stderr


@with_signals
@pytest.mark.parametrize("library", ["_multiarray_umath", "cv2"])
@pytest.mark.parametrize("in_worker", [False, True])
def test_ctrl_c_while_libraries_load_gives_no_traceback(inbox, tmp_path, library, in_worker):
    def is_loading():
        processes = psutil.Process(batch.pid).children() if in_worker else [psutil.Process(batch.pid)]
        mine = [one for one in processes if ("--multiprocessing-fork" in one.cmdline()) == in_worker]
        return any(library in loaded.path for one in mine for loaded in one.memory_maps())

    if not hasattr(psutil.Process, "memory_maps"):
        pytest.skip("macOS does not tell which libraries a process has loaded")
    command = *LEUKODIFF, "batch", inbox, "--out", tmp_path / "out", "--workers", "1"
    with running(*command, preexec_fn=hear_ctrl_c, process_group=0) as batch:
        wait_until(is_loading)
        os.killpg(batch.pid, signal.SIGINT)  # as a terminal does
        assert "Traceback" not in batch.communicate()[0]
    # Python itself dies of the signal if it met it in code run by `exec`. A shell shows both as 130.
    assert batch.returncode in (130, -signal.SIGINT)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_watch_outlasts_a_typo_in_the_settings_and_a_summary_that_it_cannot_write(inbox, tmp_path):
    out, settings = tmp_path / "out", tmp_path / "lab.toml"
    settings.write_text('model = "~models/ours"')
    (out / ".outcomes.json").mkdir(parents=True)  # as a full disk would, this fails every write of it
    with running(
        *LEUKODIFF, "batch", inbox, "--out", out, "--settings", settings, "--watch", "--settle", "0.2"
    ) as batch:
        lines = iter(batch.stdout)
        assert "Watching" in next(lines)
        assert "models" in next(lines)
        settings.write_text('laboratory = "North"')
        assert any("could not be written" in line for line in lines)
        (out / ".outcomes.json").rmdir()
        assert any("a: counted" in line for line in lines)


def test_watch_picks_up_a_slide_when_the_scanner_has_finished_it(inbox, tmp_path):
    scanner, out, content = tmp_path / "scanner", tmp_path / "out", (inbox / "a.svs").read_bytes()
    scanner.mkdir()
    (scanner / "new.svs").write_bytes(content[:90_000])
    with running(*LEUKODIFF, "batch", scanner, "--out", out, "--watch", "--settle", "0.2") as batch:
        assert "Watching" in batch.stdout.readline()
        assert "only partly copied" in batch.stdout.readline()
        (scanner / "new.svs").write_bytes(content)
        assert "new: counted" in batch.stdout.readline()
    assert_whole(out)


@with_signals
def test_a_dask_cluster_with_tls_loses_nothing_and_repeats_nothing_when_a_worker_is_killed(inbox, tmp_path):
    distributed = pytest.importorskip("distributed")
    pytest.importorskip("cryptography")
    fill(inbox, 10)
    out, keys, pem = tmp_path / "out", distributed.Security.temporary(), tmp_path / "tls.pem"
    pem.write_text(keys.tls_client_key + keys.tls_client_cert)
    tls = {f"DASK_DISTRIBUTED__COMM__TLS__{key}": str(pem) for key in ("CA_FILE", "CLIENT__CERT")}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, protocol="tls://", security=keys, **loopback
        ) as dask,
        running(
            *LEUKODIFF, "batch", inbox, "--out", out, "--scheduler", dask.scheduler_address, env=os.environ | tls
        ) as batch,
    ):
        wait_until(lambda: len(written(out)) >= 2 or batch.poll() is not None)
        os.kill(dask.workers[0].pid, signal.SIGKILL)
        before = written(out)
        output = batch.communicate()[0]
        stranger = subprocess.run(batch.args, capture_output=True, text=True)
    assert (batch.returncode, len(written(out))) == (0, 12), output
    assert 2 <= len(before) < 12
    assert before.items() <= written(out).items()
    assert output.count(": counted") == 12
    assert_whole(out)
    assert (stranger.returncode, stranger.stderr.count("\n")) == (1, 1)
    assert "TLS" in stranger.stderr
