"""Hold a file open as Excel does."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def held_open(path):
    """On Windows the file is really held. Elsewhere, this process is refused as Windows would refuse it."""

    def refusing(act):
        def refuse(*paths, **options):
            if path.absolute() in (Path(os.fsdecode(one)).absolute() for one in paths):
                raise PermissionError(errno.EACCES, "Access is denied", str(path))
            return act(*paths, **options)

        return refuse

    with path.open("rb"), pytest.MonkeyPatch.context() as patch:
        if os.name != "nt":
            for name in ("replace", "rename", "unlink"):
                patch.setattr(os, name, refusing(getattr(os, name)))
        yield
