"""The Python interface."""

import warnings
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from leukodiff.differential.details import parse_detail
from leukodiff.differential.result import Result, summarise
from leukodiff.errors import InputError
from leukodiff.files import out_of_date
from leukodiff.images.inputs import specimen_name
from leukodiff.images.picture import picture_of
from leukodiff.pipeline.count import Given, count_specimen, count_to_folder
from leukodiff.pipeline.options import CountOptions, usual_threads
from leukodiff.pipeline.parallel import Progress, no_progress
from leukodiff.reports import notebook_html
from leukodiff.specimen import Details
from leukodiff.store import read_specimen

if TYPE_CHECKING:
    from pandas import DataFrame

AnyPath = str | PathLike[str]


class Count(Result):
    """A result that shows as a table and a gallery in a notebook."""

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def to_pandas(self, rows: Literal["cells", "specimens"] = "cells", *, anonymous: bool = False) -> "DataFrame":
        """Return a row for each cell, or the one row of the specimen. It needs the extra `research`."""
        from leukodiff.research.cohort import result_to_pandas

        return result_to_pandas(self, rows, anonymous=anonymous)


def count(
    source: AnyPath | NDArray[Any] | Sequence[AnyPath] | Sequence[NDArray[Any]],
    *,
    out: AnyPath | None = None,
    method: str = "network",
    model: AnyPath | None = None,
    mpp: float | None = None,
    cells: int | Literal["all"] | None = None,
    crops: bool = False,
    region: AnyPath | None = None,
    settings: AnyPath | None = None,
    specimen: str | None = None,
    patient: str | None = None,
    collected: datetime | None = None,
    age: float | None = None,
    wbc: float | None = None,
    wbc_uncorrected: bool = False,
    patient_name: str | None = None,
    born: date | str | None = None,
    sex: str | None = None,
    hb: float | None = None,
    platelets: float | None = None,
    clinical_details: str = "",
    add: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Count:
    """Count one specimen. The arguments are the options of `leukodiff count`; nothing is written without `out`.

    `source` is a slide, a picture, a video, a folder or zip of them, an RGB array shaped (rows, columns, 3), or a list
    of paths or of arrays. Whatever prevents a result raises a `LeukodiffError`.
    """
    options = CountOptions(
        method, _path(model), mpp, cells, crops, _path(region), _path(settings), threads or usual_threads()
    )
    paths, arrays = _paths_or_arrays(source)
    given: Given = paths or [partial(picture_of, array, f"array {number}") for number, array in enumerate(arrays, 1)]
    if collected and not collected.tzinfo:
        collected = collected.astimezone()
    name = specimen if specimen is not None else specimen_name(paths) if paths else "array"
    details = Details(
        *(name, patient, collected, age, wbc, wbc_uncorrected),
        patient_name=patient_name,
        born=parse_detail("born", str(born or "")),
        sex=parse_detail("sex", sex or ""),
        haemoglobin=hb,
        platelets=platelets,
        clinical_details=clinical_details,
        id_from_name=specimen is None,
    )
    if add and out is None:
        raise InputError("There is no specimen to add to. Give its folder as `out`.")
    with threadpool_limits(1, "blas"):  # our own threads fill the cores, and NumPy's would only spin beside them
        if out is None:
            return Count(**vars(summarise(count_specimen(given, options, details, progress))))
        if add:
            from leukodiff.pipeline.adding import add_to_folder

            result = add_to_folder(given, Path(out), options, progress, details=details)
        else:
            result = count_to_folder(given, Path(out), options, details, progress)
    for message in out_of_date(Path(out)).values():
        warnings.warn(message, stacklevel=2)
    return Count(**vars(result))


def read(folder: AnyPath) -> Count:
    """Return the specimen in `folder` as it stands now, with its review."""
    return Count(**vars(summarise(read_specimen(Path(folder)))))


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def _paths_or_arrays(source: Any) -> tuple[list[Path], list[NDArray[Any]]]:
    single = isinstance(source, str | PathLike) or (hasattr(source, "__array_interface__") and np.ndim(source) < 4)
    items = list(source) if not single and isinstance(source, Iterable) else [source]
    if items and all(isinstance(item, str | PathLike) for item in items):
        return [Path(item) for item in items], []
    if items and all(hasattr(item, "__array_interface__") for item in items):
        return [], [np.asarray(item) for item in items]
    raise InputError("There is nothing to count. Give a path, an array, a list of paths or a list of arrays.")
