"""The specimens under the served folder. The page names them by key and never by path, so it can reach no others."""

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from leukodiff.reports.folder import LAST_WRITTEN
from leukodiff.review.derived import Rewriter
from leukodiff.review.errors import NotFoundError
from leukodiff.review.listing import Listing
from leukodiff.review.originals import Originals
from leukodiff.store import Editor, find_specimens

KEPT_OPEN = 8


class Desk:
    """What all of a server's addresses share: the specimens, their original pictures, and the files beside them."""

    def __init__(self, root: Path, images: Sequence[Path] = ()) -> None:
        self.root = root.resolve()
        self.listing = Listing(self.root)
        self.rewriter = Rewriter()
        self.originals = Originals(root, images)
        self._folders: dict[str, Path] = {}
        self._editors: OrderedDict[str, tuple[Editor, threading.Lock]] = OrderedDict()
        self._opening = threading.Lock()

    def key_of(self, folder: Path) -> str:
        """Return the name in addresses of a specimen's folder under `root`, which may be served from now on."""
        key = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        self._folders[key] = folder
        return key

    def search(self) -> dict[str, Path]:
        return {self.key_of(folder): folder for folder in find_specimens(self.root)}

    def folder(self, key: str) -> Path:
        if key not in self._folders and key not in self.search():
            raise NotFoundError("There is no such specimen here. Choose one from the worklist.")
        return self._folders[key]

    def look_over(self, editor: Editor) -> None:
        """Called as a specimen is opened, after each action, and before signing. The app checks the patient here."""

    @contextmanager
    def editor(self, key: str) -> Iterator[Editor]:
        """Lend the specimen, up to date, to one thread at a time. The files beside it follow any change."""
        with self._opening:
            editor, lock = self._editors.get(key) or (Editor(self.folder(key)), threading.Lock())
            self._editors[key] = editor, lock
            self._editors.move_to_end(key)
            if len(self._editors) > KEPT_OPEN:
                self._editors.popitem(last=False)
        with lock:
            editor.refresh()
            revision = editor.state.revision
            # A crash may have come between a decision, or a second count, and the files that derive from it.
            if revision or (editor.folder / LAST_WRITTEN).exists():
                self.rewriter.request_if_stale(editor.folder)
            try:
                yield editor
            finally:
                if editor.state.revision != revision:
                    self.rewriter.request(editor.folder, 0 if editor.state.is_signed else len(editor.state.cells))
