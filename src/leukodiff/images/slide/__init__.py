"""Whole-slide scans, which are read a part at a time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from leukodiff.errors import InputError, LeukodiffError
from leukodiff.images.files import SLIDE_SUFFIXES, Format, format_at, printable
from leukodiff.images.slide.levels import Contents, Plane, damaged
from leukodiff.images.slide.pyramid import Slide
from leukodiff.images.slide.series import dicom_series, slide_files
from leukodiff.images.stored import Part, StoredFile

__all__ = ["Slide", "is_scan", "is_slide", "open_contents", "open_slide", "slide_files"]

MOST_PIXELS = 200 * 10**9  # a whole 25 x 75 mm glass slide at 0.1 micrometres a pixel is 188 gigapixels
TILED_SCAN_PIXELS = 4 * 10**6  # cameras write strips, so a tiled plane of any size worth tiling is a scan,
TILED_FIELD_PIXELS = 25 * 10**6  # but among other pictures one of up to this size is a field that was converted
UNTILED_SCAN_PIXELS, UNTILED_SCAN_SIDE = 50 * 10**6, 10_000  # either is beyond a microscope's camera


def open_slide(path: Path, name: str | None = None, part: str = "") -> Slide:
    """Open a slide file, or a folder that holds one DICOM series. With no `part`, its largest and sharpest plane."""
    from leukodiff.images.stacks import sharpest

    name, index = name or printable(path.resolve().name), Part.parse(part).plane
    contents = open_contents(path)
    try:
        with _explained(path):
            if contents.cut_short:
                raise damaged(name, "it ends before its index does")
            if index is None:
                size = max(contents.planes, key=lambda plane: plane.pixels).size
                plane = sharpest([plane for plane in contents.planes if plane.size == size], contents)
            else:
                plane = contents.planes[index]
            if plane.pixels > MOST_PIXELS:
                raise InputError(
                    f"{name} is {plane.size[0]} x {plane.size[1]} pixels, and the limit is {MOST_PIXELS // 10**9} "
                    "gigapixels. Export the part that holds the film."
                )
            return replace(Slide.of(name, plane, contents), path=path.resolve(), files=slide_files(path), part=part)
    except BaseException:
        contents.close()
        raise


def open_contents(path: Path) -> Contents:
    """List the planes of a slide. The caller closes the result."""
    from leukodiff.images.formats import read_contents

    with _explained(path):
        files = slide_files(path)
        if not files[0].stat().st_size:
            raise damaged(files[0].name, "it is empty")
        return read_contents([StoredFile.at(file) for file in (files[:1] if path.suffix.lower() == ".mrxs" else files)])


def is_scan(plane: Plane, contents: Contents, alone: bool = True) -> bool:
    """Tell a scan, in which the area to count must be chosen, from a field. `alone` is true of the only file given."""
    if contents.from_scanner or (plane.tiled and plane.pixels > TILED_FIELD_PIXELS):
        return True
    if not alone or plane.orientation != 1:  # only cameras say which way is up
        return False
    if plane.tiled:
        return plane.pixels >= TILED_SCAN_PIXELS or len(plane.levels) > 1
    return plane.pixels >= UNTILED_SCAN_PIXELS or max(plane.size) >= UNTILED_SCAN_SIDE


def is_slide(path: Path) -> bool:
    """Say whether `path` is meant as a slide, even one that is too damaged to open."""
    if path.is_dir():
        return bool(dicom_series(path.iterdir()))
    if (format := format_at(path)) not in (Format.TIFF, Format.CZI, Format.DICOM):
        return format is Format.VENDOR
    try:
        with closing(open_contents(path)) as contents:
            return any(is_scan(plane, contents) for plane in contents.planes)
    except InputError:
        return format is not Format.TIFF or path.suffix.lower() in SLIDE_SUFFIXES


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except LeukodiffError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the name, and that you may read it.") from error
    except Exception as error:  # each library has its own exceptions for a file that makes no sense
        raise damaged(printable(path.name), error) from error
