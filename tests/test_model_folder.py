"""`adapt` and `train` write their model whole or not at all."""

import os
import signal
import subprocess
import sys

import pytest

from leukodiff.model_folder import open_model, write_model

FAULTY_WRITE = """
import os, pathlib, resource, signal, sys
from leukodiff.model_folder import write_model

write = pathlib.Path.write_bytes
def write_then_fail(path, content):
    write(path, content)
    {fault}
pathlib.Path.write_bytes = write_then_fail
write_model(pathlib.Path(sys.argv[1]), "network", {{}}, {{"first": b"1" * 999, "second": b"2" * 999}})
"""


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX limits and signals")
@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))", 1, "ours could not be written"),
        ("signal.raise_signal(signal.SIGINT)", -signal.SIGINT, "KeyboardInterrupt"),
        ("os.kill(os.getpid(), signal.SIGKILL)", -9, ""),
    ],
    ids=["full disk", "Ctrl-C", "kill"],
)
def test_a_fault_leaves_no_model_and_the_next_try_works(tmp_path, fault, status, words):
    model = tmp_path / "ours"
    script = FAULTY_WRITE.format(fault=fault)
    run = subprocess.run([sys.executable, "-c", script, model], capture_output=True, text=True)
    assert run.returncode == status
    assert words in run.stderr
    assert not list(tmp_path.glob("[!.]*"))
    write_model(model, "network", {}, {"first": b"1"})
    assert open_model("network", model).read("first") == b"1"
