"""Find again a picture or slide that was counted. A file is opened only if its checksum is the one on record."""

import io
import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import numpy as np
import PIL.Image

from leukodiff.errors import InputError, LeukodiffError
from leukodiff.images.inputs import checksum_of, open_image
from leukodiff.images.picture import picture_of
from leukodiff.images.protocol import Image
from leukodiff.specimen import Source
from leukodiff.store import read_field


class MissingOriginalError(InputError):
    """The message says what became of the file. The caller knows how its user can point to another folder."""


def open_original(source: Source, index: int, folder: Path, elsewhere: Sequence[Path] = ()) -> Image:
    """Open source `index` of the specimen in `folder`. A moved file is looked for there, and under `elsewhere`."""
    if jpeg := read_field(folder, index):
        return picture_of(np.asarray(PIL.Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB")), source.name)
    if source.path is None:
        raise MissingOriginalError(f"{source.name} was counted from memory, not from a file.")
    for path in _candidates(source.path, [folder, *elsewhere]):
        with suppress(LeukodiffError, OSError):
            image = open_image(path, source.part)
            if checksum_of(image) == source.checksum:
                return image
            image.close()
    name = _last_part(source.path)
    if os.path.exists(source.path):  # noqa: PTH110 (never raises)
        raise MissingOriginalError(f"{name} has changed since it was counted.")
    raise MissingOriginalError(f"{name} is no longer at {source.path}.")


def _candidates(path: Path, folders: Sequence[Path]) -> Iterator[Path]:
    yield path
    wanted = _comparable(_last_part(path))
    for folder in folders:
        for parent, subfolders, files in os.walk(folder):
            # A DICOM slide is a folder.
            yield from (Path(parent, name) for name in (*files, *subfolders) if _comparable(name) == wanted)


def _last_part(path: Path) -> str:
    """The path may have been stored on another system. Windows' rules take either kind of slash."""
    return PureWindowsPath(str(path)).name


def _comparable(name: str) -> str:
    """A copy between systems can change a name's case, and how its accents are spelt."""
    return unicodedata.normalize("NFC", name).casefold()
