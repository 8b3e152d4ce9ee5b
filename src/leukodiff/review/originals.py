"""Pixels from the pictures and slides that were counted. The last few that were used are kept open."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from leukodiff.cells import PICTURE_PX, PICTURE_UM, Box, Cell, Point, RgbArray
from leukodiff.errors import InputError
from leukodiff.images.colour import to_jpeg
from leukodiff.images.protocol import Image
from leukodiff.methods.protocol import Method
from leukodiff.pipeline.originals import MissingOriginalError, open_original
from leukodiff.review.errors import NotFoundError
from leukodiff.specimen import Source, SourceKind
from leukodiff.store import Editor

TILE_PX = 512
QUALITY = 92
CLOSE_UP_PX = 800  # at most
KEPT_OPEN = 4


class Original(NamedTuple):
    """One source of the specimen in `folder`."""

    folder: Path
    number: int
    source: Source


def original_of(editor: Editor, number: int) -> Original:
    sources = editor.state.sources
    if number >= len(sources):
        raise NotFoundError("There is no such picture or slide.")
    return Original(editor.folder, number, sources[number])


def has_close_ups(source: Source) -> bool:
    """Say whether the original is finer than its cells' stored pictures. A slide takes too long to verify."""
    return PICTURE_UM / source.scale.mpp > 1.2 * PICTURE_PX and source.kind is not SourceKind.SLIDE


class Originals:
    def __init__(self, root: Path, elsewhere: Sequence[Path]) -> None:
        for folder in elsewhere:
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder. Give --images the folder that holds the moved files.")
        self._root = root
        self._folders = [*elsewhere, root]
        self._open: OrderedDict[str, Image] = OrderedDict()
        self._method: Method | None = None
        self._lock = threading.Lock()  # one read at a time, which also leaves a core free for decisions

    def problem(self, original: Original) -> str | None:
        """Return why the source cannot be shown and how to mend that, or None if it can."""
        try:
            with self._lock:
                self._image(original)
        except NotFoundError as error:
            return str(error)
        return None

    def read(self, original: Original, box: Box, widest_px: int) -> RgbArray:
        """Return `box` with all the detail that the file has, up to a width of `widest_px`."""
        width = min(box.width, widest_px)
        with self._lock:
            return self._image(original).read(box, (width, max(1, round(box.height * width / box.width))))

    def jpeg(self, original: Original, box: Box, widest_px: int = CLOSE_UP_PX) -> bytes:
        return to_jpeg(self.read(original, box, widest_px), QUALITY)

    def tile(self, original: Original, zoom: int, column: int, row: int) -> bytes:
        """Return a square JPEG. Zoom 0 is full resolution, and each step below halves it."""
        source = original.source
        side = TILE_PX << -zoom if -max(source.width, source.height).bit_length() <= zoom <= 0 else 0
        if not side or column * side >= source.width or row * side >= source.height:
            raise NotFoundError("There is no such tile.")
        return self.jpeg(original, Box(column * side, row * side, side, side), TILE_PX)

    def cell_at(self, original: Original, centre: Point, *, outlined: bool) -> Cell:
        """Return a cell with its picture, and with the outline that the shipped network sees there if `outlined`."""
        from leukodiff.methods.registry import load_method
        from leukodiff.pipeline.cells import cell_at

        with self._lock:
            if outlined:
                self._method = self._method or load_method()
            return cell_at(self._image(original), centre, original.source.scale.mpp, self._method if outlined else None)

    def close(self) -> None:
        for image in self._open.values():
            image.close()

    def _image(self, original: Original) -> Image:
        folder, number, source = original
        if source.checksum not in self._open:
            try:
                self._open[source.checksum] = open_original(source, number, folder, self._folders)
            except MissingOriginalError as error:
                remedy = (
                    " To reconnect it, copy the original into the specimen's folder, or start again with: "
                    f"leukodiff review {self._root} --images ITS_FOLDER"
                )
                raise NotFoundError(f"{error} The galleries still work.{remedy if source.path else ''}") from error
            if len(self._open) > KEPT_OPEN:
                self._open.popitem(last=False)[1].close()
        self._open.move_to_end(source.checksum)
        return self._open[source.checksum]
