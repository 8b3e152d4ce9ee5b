"""One reader for each format that can hold several planes. Each lists them all, and decodes nothing until asked."""

from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache

from leukodiff.images.files import Format
from leukodiff.images.slide.levels import Contents
from leukodiff.images.stored import StoredFile


def read_contents(files: Sequence[StoredFile]) -> Contents:
    """List the planes of one file, or of the files of one slide. The caller closes the result."""
    from leukodiff.images.stacks import with_levels_joined

    contents = _as_stored(files)
    try:
        return with_levels_joined(contents)
    except BaseException:
        contents.close()
        raise


@lru_cache(maxsize=2)  # so that the index of a stack is read once, and not once for each page
def kept_contents(file: StoredFile) -> Contents:
    """As `read_contents`, for a file of pictures. The result can be read after it is closed, and is closed again."""
    with closing(read_contents([file])) as contents:
        return contents


def _as_stored(files: Sequence[StoredFile]) -> Contents:
    match files[0].format():
        case Format.DICOM:
            from leukodiff.images.formats.dicom import read_dicom

            return read_dicom(files)
        case Format.CZI:
            from leukodiff.images.formats.czi import read_czi

            return read_czi(files[0])
        case Format.TIFF:
            from leukodiff.images.formats.tiff import read_tiff

            return read_tiff(files[0])
        case Format.VENDOR:
            from leukodiff.images.formats.vendors import read_with_openslide

            return read_with_openslide(files[0].path)
        case _:
            from leukodiff.images.formats.frames import read_frames

            return read_frames(files[0])
