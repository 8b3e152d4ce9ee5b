"""The app's place on the user's computer: its usual folder, and a shortcut on the desktop."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from leukodiff.files import write_atomically
from leukodiff.review.server import PAGE


def usual_folder() -> Path:
    return platformdirs.user_documents_path() / "leukodiff"


def make_shortcut(options: Sequence[str]) -> Path:
    """Put on the desktop a file that starts the app with `options`. It opens a window, and closing that stops it."""
    name, text = shortcut_for(sys.platform, [sys.executable, "-P", "-m", "leukodiff", "app", *options])
    path = platformdirs.user_desktop_path() / name
    write_atomically(path, _in_code_page(text) if sys.platform == "win32" else os.fsencode(text))
    path.chmod(0o755)
    return path


def shortcut_for(system: str, command: Sequence[str]) -> tuple[str, str]:
    """Return the file's name and its text."""
    if system == "win32":
        line = " ".join(map(_for_cmd, command))
        # After a failure the window stays, to be read.
        return "leukodiff.cmd", f"@echo off\r\ntitle leukodiff\r\n{line} || pause\r\n"
    if system == "darwin":
        return "leukodiff.command", f"#!/bin/sh\nexec {shlex.join(command)}\n"
    entries = {
        "Type": "Application",
        "Name": "leukodiff",
        "Comment": "Count and review blood films",
        "Exec": " ".join(map(_for_desktop_entry, command)),
        "Icon": str(PAGE / "icon.svg"),
        "Terminal": "true",
    }
    return "leukodiff.desktop", "[Desktop Entry]\n" + "".join(f"{key}={value}\n" for key, value in entries.items())


def _in_code_page(text: str) -> bytes:
    """Windows reads a command file in the console's code page. For a name that this lacks, the file turns to UTF-8."""
    try:
        return text.encode("oem")
    except UnicodeEncodeError:
        return f"@chcp 65001 >nul\r\n{text}".encode()


def _for_cmd(argument: str) -> str:
    """A backslash before the closing quote, as in D:\\, would escape it."""
    return '"' + re.sub(r"(\\+)$", r"\1\1", argument).replace("%", "%%") + '"'


def _for_desktop_entry(argument: str) -> str:
    """The format takes its own escapes out first, and then those of the quoting."""
    quoted = re.sub(r'(["`$\\])', r"\\\1", argument)
    return '"' + quoted.replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%") + '"'
