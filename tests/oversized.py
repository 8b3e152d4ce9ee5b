"""Inputs just past each limit, and the caps under which they must be refused."""

import io
import struct

import numpy as np
import tifffile
from PIL import Image

from leukodiff.images.picture import MOST_BYTES
from leukodiff.images.stored import MOST_FILES

CAP_BYTES, CAP_CPU_S = 1 << 30, 20


def cap():
    """For `preexec_fn`, which Windows lacks."""
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_CPU_S, CAP_CPU_S))


def small_jpeg():
    file = io.BytesIO()
    Image.fromarray(np.full((99, 77, 3), 200, np.uint8)).save(file, "JPEG")
    return file.getvalue()


def too_many_pixels(path):
    path.write_bytes(small_jpeg().replace(struct.pack(">HH", 99, 77), struct.pack(">HH", 60_000, 60_000), 1))


def too_many_deep_pixels(path):
    """A sparse file, which takes no room on the disk."""
    tifffile.imwrite(path, shape=(16_000, 16_000, 3), dtype=np.uint16, photometric="rgb")


def too_many_bytes(path):
    with path.open("wb") as file:
        file.write(small_jpeg())
        file.truncate(MOST_BYTES + 1)


def too_many_files(path):
    path.mkdir()
    for number in range(MOST_FILES + 1):
        (path / f"{number}.jpg").touch()
