"""A fault at any step of writing leaves the old result or the new one."""

import errno
import itertools
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

import leukodiff
from leukodiff.errors import LeukodiffError
from leukodiff.pipeline import saving
from leukodiff.pipeline.saving import save_specimen
from leukodiff.specimen import Details
from leukodiff.store import find_specimens, read_specimen

FILES = ["cells.csv", "report.html", "result.json", "specimen.db"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX limits and signals")


@pytest.fixture(scope="module")
def specimens(smear):
    counted = leukodiff.count(smear.pixels).specimen
    return [replace(counted, details=Details(name, id_from_name=True)) for name in ("OLD-COUNT", "NEW-COUNT")]


def state(folder):
    """Return the one count that all four files show, or None if there is no folder."""
    if not folder.exists():
        return None
    name = read_specimen(folder).details.specimen_id
    assert [file for file in FILES[:3] if name not in (folder / file).read_text()] == []
    assert json.loads((folder / "result.json").read_text())["leukocytes"] == 3
    return name


def fail_at(step, fault, patch, calls):
    """Make the `step`th of these calls to the operating system meet the fault."""
    counter = itertools.count()
    for name in calls:

        def call(*arguments, real=getattr(os, name), **options):  # noqa: B008
            if next(counter) == step:
                fault()
            return real(*arguments, **options)

        patch.setattr(os, name, call)


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("recount", [False, True])
@pytest.mark.parametrize(("fault", "calls"), [(full_disk, ["fsync"]), (ctrl_c, ["fsync", "replace", "rename"])])
def test_a_full_disk_or_ctrl_c_at_each_step(specimens, tmp_path, fault, calls, recount):
    for step in itertools.count():
        out = tmp_path / str(step) / "run"
        if recount:
            save_specimen(specimens[0], out)
        with pytest.MonkeyPatch.context() as patch:
            fail_at(step, fault, patch, calls)
            try:
                save_specimen(specimens[1], out)
                break
            except (LeukodiffError, KeyboardInterrupt):
                pass
        assert state(out) in ("OLD-COUNT" if recount else None, "NEW-COUNT")
        assert not list(out.parent.rglob(".*"))
    assert step >= 3
    assert state(out) == "NEW-COUNT"


@posix_only
def test_a_disk_that_fills_under_the_specimen_file_keeps_the_old_count(specimens, field, tmp_path):
    out = tmp_path / "run"
    save_specimen(specimens[0], out)
    script = """
import resource, leukodiff.pipeline.saving as saving, leukodiff.cli
write = saving.write_specimen
def write_on_a_full_disk(*arguments):
    resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    write(*arguments)
saving.write_specimen = write_on_a_full_disk
leukodiff.cli.main()
"""
    run = subprocess.run([sys.executable, "-c", script, "count", field, "--out", out], capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert state(out) == "OLD-COUNT"


KILLED_AFTER_STEP = """
import os, signal, sys, leukodiff.pipeline.saving as saving, leukodiff.cli
name = sys.argv.pop(1)
step = getattr(saving, name)
setattr(saving, name, lambda *arguments: (step(*arguments), os.kill(os.getpid(), signal.SIGKILL)))
leukodiff.cli.main()
"""


@posix_only
@pytest.mark.parametrize(("step", "recount"), [("_write_drafts", True), ("write_specimen", False)])
def test_kill_leaves_the_old_state_and_the_next_count_tidies_up(specimens, field, tmp_path, monkeypatch, step, recount):
    out = tmp_path / "results" / "run"
    if recount:
        save_specimen(specimens[0], out)
    run = subprocess.run([sys.executable, "-c", KILLED_AFTER_STEP, step, "count", field, "--out", out])
    assert run.returncode == -signal.SIGKILL
    assert state(out) == ("OLD-COUNT" if recount else None)
    assert find_specimens(out.parent) == [out] * recount
    monkeypatch.setattr(saving, "ABANDONED_AFTER_S", -1)
    save_specimen(specimens[1], out)
    assert sorted(path.name for path in out.parent.rglob("*")) == sorted([*FILES, "run"])
