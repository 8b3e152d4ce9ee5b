"""Which files make up one slide."""

from collections.abc import Iterable
from pathlib import Path

from leukodiff.errors import InputError
from leukodiff.images.files import Format, format_at, is_clutter
from leukodiff.images.slide.levels import damaged

UNREADABLE = "?"


def slide_files(path: Path) -> tuple[Path, ...]:
    """Return the files that hold the slide at `path`, in a fixed order. A folder stands for its one DICOM series."""
    if path.is_dir():
        series = dicom_series(path.iterdir())
        if broken := series.get(UNREADABLE):
            raise damaged(f"{path.name}/{broken[0].name}", "it has no DICOM header")
        if len(series) != 1:
            raise InputError(f"{path} holds {len(series)} DICOM series. Name one file of the slide that you want.")
        return next(iter(series.values()))
    if format_at(path) is Format.DICOM and (own := _series_of(path)) not in (None, UNREADABLE):
        return dicom_series(path.parent.iterdir()).get(own or "", (path,))
    if path.suffix.lower() != ".mrxs":
        return (path,)
    data = path.with_suffix("")
    if not (data / "Slidedat.ini").is_file():
        raise InputError(
            f"{path.name} is an MRXS slide without its data folder. "
            f'Copy the whole folder "{data.name}", which holds Slidedat.ini, beside it.'
        )
    return (path, *sorted(file for file in data.glob("[!.]*") if file.is_file()))


def dicom_series(paths: Iterable[Path]) -> dict[str, tuple[Path, ...]]:
    """Return the files of each whole-slide series among `paths`, and under UNREADABLE those that could be of any."""
    series: dict[str, tuple[Path, ...]] = {}
    for path in sorted(paths):
        # DICOM files end in .dcm, in nothing, or in the last number of their identifier.
        suffix = path.suffix.lower().lstrip(".")
        possible = (suffix in {"dcm", "dicom", ""} or suffix.isdigit()) and not is_clutter(path.name)
        if possible and path.is_file() and format_at(path) is Format.DICOM and (name := _series_of(path)):
            series[name] = (*series.get(name, ()), path)
    return series


def _series_of(file: Path) -> str | None:
    """None for a file that is no part of a slide, such as a photograph of one field."""
    import pydicom

    try:
        header = pydicom.dcmread(
            file, specific_tags=["SeriesInstanceUID", "TotalPixelMatrixRows", "Rows"], stop_before_pixels=True
        )
        return (
            str(header.SeriesInstanceUID) if "TotalPixelMatrixRows" in header else None if header.Rows else UNREADABLE
        )
    except Exception:  # pydicom has no exception of its own for most kinds of damage
        return UNREADABLE
