"""The frames of a GIF, an animated PNG, WebP or AVIF, or a JPEG or HEIC with several pictures."""

import threading
from functools import partial
from typing import Any

import PIL.Image

from leukodiff.cells import RgbArray
from leukodiff.images.decoding import check_size, flattened, open_with_pillow, orientation_of
from leukodiff.images.slide.levels import Contents, Grid, Plane, TiledLevel, check_plane_count
from leukodiff.images.stored import StoredFile

MP_ENTRIES = 0xB002  # the tag that lists a JPEG's pictures


def read_frames(file: StoredFile) -> Contents:
    with file.stream() as stream:
        image = open_with_pillow(stream.file, file.name)
        count = getattr(image, "n_frames", 1)
        check_plane_count(file.name, count)
        sizes = dict.fromkeys(range(count), image.size)
        if count > 1 and image.format in ("MPO", "HEIF"):  # whose pictures can differ in size
            for index in range(count):
                image.seek(index)
                sizes[index] = image.size
                # Phones add a small or grey picture for high dynamic range or depth, and cameras a preview.
                if index and (image.mode == "L" or image.width <= sizes[0][0] / 2 or _is_preview(image, index)):
                    del sizes[index]
        orientation = orientation_of(image) if len(sizes) > 1 else 1
    decode = partial(_decode, image, threading.Lock(), file.name)
    levels = (TiledLevel(Grid(size, size), partial(decode, index)) for index, size in sizes.items())
    planes = [Plane((level,), orientation=orientation) for level in levels]
    return Contents(str(image.format), planes, stream.close, noun="frame")


def _is_preview(image: Any, index: int) -> bool:
    return image.format == "MPO" and "Thumbnail" in image.mpinfo[MP_ENTRIES][index]["Attribute"]["MPType"]


def _decode(image: PIL.Image.Image, lock: threading.Lock, name: str, frame: int, tile: int) -> RgbArray:
    with lock:
        image.seek(frame)
        check_size(name, *image.size)
        return flattened(image)
