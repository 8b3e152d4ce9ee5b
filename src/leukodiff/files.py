"""Writing a file whole or not at all, and saying so when it cannot be brought up to date."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from leukodiff.errors import InputError

NOTICE = "OUT OF DATE - {}.txt"
PATIENCE_S = (0.02, 0.1, 0.3)  # on Windows a virus scanner, or any reader, holds a file for a moment


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file."""
    draft = path.parent / f".{os.urandom(8).hex()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            move(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise unwritten(path, error) from error


def move(source: Path, target: Path) -> None:
    """Rename a file or folder, over any file that is there."""
    for pause in PATIENCE_S:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def unwritten(path: Path, error: OSError) -> InputError:
    """Return the error to raise for a write that failed, with its likely cause."""
    if isinstance(error, PermissionError) and os.path.isfile(path):  # noqa: PTH113 (never raises)
        cause = "it is open in another program, such as Excel, or is read-only. Close it there."
    else:
        cause = f"{error.strerror}. Check the name, the disk, and that you may write there."
    return InputError(f"{path} could not be written: {cause}")


def keep_current(folder: Path, files: Mapping[str, bytes | Path | None]) -> list[str]:
    """Write files that derive from a specimen. Each is its content, a finished draft to move, or None to remove it.

    One that fails holds up no other, and gets a notice beside it until it is written. Return a message for each such.
    """
    # First, so that whoever finds a file with no notice may trust it, even after a crash.
    for name in files:
        if (folder / name).exists():
            _post_notice(folder, name, f"{name} is out of date: leukodiff has not finished rewriting it.")
    faults = []
    for name, content in files.items():
        try:
            _put(folder / name, content)
        except InputError as error:
            faults.append(f"{name} is out of date. {error}")
            _post_notice(folder, name, faults[-1])
        else:
            with suppress(OSError):
                (folder / NOTICE.format(name)).unlink(missing_ok=True)
    return faults


def out_of_date(folder: Path) -> dict[str, str]:
    """Return the files in `folder` that `keep_current` could not write, each with its message."""
    before, after = NOTICE.split("{}")
    found = {}
    for notice in sorted(folder.glob(NOTICE.format("*"))):
        name = notice.name.removeprefix(before).removesuffix(after)
        with suppress(OSError):  # it was written this instant
            found[name] = notice.read_text(encoding="utf-8", errors="replace").strip() or f"{name} is out of date."
    return found


def _put(path: Path, content: bytes | Path | None) -> None:
    try:
        if content is None:
            path.unlink(missing_ok=True)
        elif isinstance(content, Path):
            content.touch()  # a file older than the specimen file is taken to be out of date
            move(content, path)
        else:
            write_atomically(path, content)
    except OSError as error:
        raise unwritten(path, error) from error


def _post_notice(folder: Path, name: str, message: str) -> None:
    with suppress(OSError):  # a full disk still takes the empty file, whose name says enough
        (folder / NOTICE.format(name)).write_text(f"{message}\n", encoding="utf-8", errors="replace")
