"""Names for files and folders, from what people type or send, that are safe on every system."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]|conin\$|conout\$) *(\.|$)", re.IGNORECASE)
LONGEST_BYTES = 200


def safe_name(text: str) -> str:
    """Return one part of a path. A long one loses its middle, so that a file keeps its suffix."""
    name = FORBIDDEN.sub("_", text).rstrip(". ") or "_"
    if len(encoded := name.encode()) > LONGEST_BYTES:
        name = (encoded[: LONGEST_BYTES - 40] + b"~" + encoded[-39:]).decode(errors="ignore")
    return f"_{name}" if WINDOWS_DEVICES.match(name) else name


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    """Yield the name, then others to try where it is taken."""
    yield stem + suffix
    yield from (f"{stem} ({number}){suffix}" for number in count(2))


def make_new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    names = numbered(name)
    while True:
        try:
            (folder := parent / next(names)).mkdir()
        except FileExistsError:
            continue
        return folder
