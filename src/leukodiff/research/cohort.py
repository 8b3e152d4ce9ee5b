"""A folder of specimens in pandas, Parquet and AnnData. Their libraries are the extra `research`."""

import io
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib import import_module
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from leukodiff.differential.result import DISCLAIMER, Result
from leukodiff.errors import InputError
from leukodiff.files import write_atomically
from leukodiff.research.members import Codes, Member, read_members, without_identifiers
from leukodiff.research.tables import TIMES, Table, cell_table, joined, specimen_table

if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame

Rows = Literal["cells", "specimens"]
TABLES: dict[str, Callable[[Member], Table]] = {"cells": cell_table, "specimens": specimen_table}


class Cohort:
    """The specimens at or under a folder. Each call reads them again, so it shows the review as it stands."""

    def __init__(
        self, folder: str | PathLike[str], *, anonymous: bool = False, warn: Callable[[str], None] = warnings.warn
    ) -> None:
        """`anonymous` leaves out every patient identifier. `warn` is told of whatever is left out."""
        self.folder, self.anonymous, self.warn = Path(folder), anonymous, warn

    def members(self, *, pictures: bool = False) -> Iterator[Member]:
        notes: list[str] = []
        yield from read_members(self.folder, notes, anonymous=self.anonymous, pictures=pictures)
        for note in notes:
            self.warn(note)

    def tables(self, *rows: Rows) -> list[Table]:
        """Return the tables from one reading of each specimen, so that they agree."""
        makers = [_maker(name) for name in rows]
        found = {member.name: [make(member) for make in makers] for member in self.members()}
        return [joined({name: tables[index] for name, tables in found.items()}) for index in range(len(rows))]

    def to_pandas(self, rows: Rows = "cells") -> "DataFrame":
        """Return a row for each cell, counted or not; or with `rows="specimens"`, a row for each specimen."""
        _library("pandas")
        return _frame(self.tables(rows)[0])

    def to_anndata(self) -> "AnnData":
        """Return the cells' embeddings as `X`, with the table of cells as `obs`."""
        anndata = _library("anndata")
        tables, embeddings, without = {}, {}, 0
        models: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        for member in self.members():
            specimen = member.result.specimen
            kept = np.array([cell.evidence is not None for cell in specimen.cells], bool)
            without += int(np.count_nonzero(~kept))
            if vectors := [cell.evidence.embedding for cell in specimen.cells if cell.evidence]:
                tables[member.name] = {name: values[kept] for name, values in cell_table(member).items()}
                embeddings[member.name] = np.array(vectors, np.float32)
                models[specimen.provenance.method, len(vectors[0])].add(specimen.provenance.model_name)
        names = sorted(set[str]().union(*models.values()))
        if not models:
            raise InputError(f"{self.folder} has no embeddings, which leukodiff 0.1 did not keep. Count it again.")
        if len(models) > 1:
            raise InputError(
                f"{self.folder} holds embeddings that cannot be compared, from the models {', '.join(names)}. "
                "Export each model's specimens apart, or count them all with one."
            )
        if names[1:]:
            self.warn(f"These embeddings come from more than one model: {', '.join(names)}.")
        if without:
            self.warn(f"Cells left out for having no embedding (added in review, or counted by 0.1): {without:,}.")
        matrix = np.concatenate([embeddings[name] for name in sorted(embeddings)])
        axes = _annotations({}, [f"embedding_{number}" for number in range(matrix.shape[1])])
        table = joined(tables)
        cells = _annotations(
            table, [f"{name}:{cell}" for name, cell in zip(table["specimen"], table["id"], strict=True)]
        )
        return anndata.AnnData(matrix, cells, axes, uns={"notice": DISCLAIMER, "models": names})


def result_to_pandas(result: Result, rows: Rows = "cells", *, anonymous: bool = False) -> "DataFrame":
    member = Member(result.specimen.details.specimen_id, result)
    return _frame(_maker(rows)(without_identifiers(member, Codes()) if anonymous else member))


def write_parquet(cohort: Cohort, path: Path) -> list[Path]:
    """Write the cells to `path`, and the specimens beside it."""
    _library("pandas"), _library("pyarrow")
    paths = [path, path.with_name(f"{path.stem}-specimens{path.suffix}")]
    for target, table in zip(paths, cohort.tables("cells", "specimens"), strict=True):
        file = io.BytesIO()
        _frame(table).to_parquet(file, index=False)
        write_atomically(target, file.getvalue())
    return paths


def write_anndata(cohort: Cohort, path: Path) -> list[Path]:
    cells = cohort.to_anndata()
    with TemporaryDirectory() as scratch:
        cells.write_h5ad(draft := Path(scratch, "cells.h5ad"))
        write_atomically(path, draft.read_bytes())
    return [path]


def _maker(rows: str) -> Callable[[Member], Table]:
    if rows not in TABLES:
        raise InputError(f"There is no table of {rows!r}. Choose one of: {', '.join(TABLES)}.")
    return TABLES[rows]


def _frame(table: Table) -> "DataFrame":
    pandas = _library("pandas")
    columns: dict[str, Any] = dict(table)
    for name, values in table.items():
        if name in TIMES:  # one typed without a zone is local
            columns[name] = pandas.to_datetime([time and time.astimezone() for time in values], utc=True).as_unit("us")
        elif values.dtype == object:
            columns[name] = pandas.array(values, "string")
    return pandas.DataFrame(columns)


def _annotations(table: Table, names: list[str]) -> "DataFrame":
    """Hold text as plain objects: anndata 0.12 cannot write the strings of pandas 3."""
    pandas = _library("pandas")
    columns: dict[str, Any] = dict(table)
    for name, values in table.items():
        if values.dtype == object:
            columns[name] = pandas.Categorical(values, pandas.Index(sorted(set(values) - {None}), dtype=object))
    return pandas.DataFrame(columns, pandas.Index(names, dtype=object))


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f'This needs {name}. Install it with: pip install "leukodiff[research]"') from error
