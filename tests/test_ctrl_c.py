"""Ctrl-C at the moments when Python, or a library, would lose it."""

import subprocess
import sys

import pytest

PROGRAM = """
import signal, weakref
from leukodiff import __main__, cli

def press(*_):
    signal.raise_signal(signal.SIGINT)

class Thing:
    pass

def command():
    {moment}
    print("went on")

signal.signal(signal.SIGINT, signal.default_int_handler)
cli.main = command
__main__.main()
"""
LIBRARIES = {
    "swallows": "try:\n    press()\nexcept BaseException:\n    pass",
    "renames": "try:\n    press()\nexcept BaseException:\n    raise ImportError",
    "nested": "import swallows",
    "hangs": "press()\npress()\nprint('went on')",
}


def run(folder, moment):
    for name, text in LIBRARIES.items():
        (folder / f"{name}.py").write_text(f"from __main__ import press\n{text}")
    (folder / "program.py").write_text(PROGRAM.format(moment=moment))
    return subprocess.run([sys.executable, folder / "program.py"], capture_output=True, text=True)


@pytest.mark.parametrize("moment", ["press()", "weakref.ref(thing := Thing(), press), (thing := None)", *LIBRARIES])
def test_ctrl_c_ends_the_command_quietly(tmp_path, moment):
    ended = run(tmp_path, f"import {moment}" if moment in LIBRARIES else moment)
    assert (ended.returncode, ended.stdout, ended.stderr) == (130, "", "")


def test_another_error_in_a_finaliser_is_still_shown(tmp_path):
    ended = run(tmp_path, "weakref.ref(thing := Thing(), lambda _: 1 / 0), (thing := None)")
    assert (ended.returncode, ended.stdout) == (0, "went on\n")
    assert "ZeroDivisionError" in ended.stderr
