"""The two tables: a row for each cell, and a row for each specimen. They need NumPy alone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leukodiff.classes import LEUKOCYTES, PER_HUNDRED, Subtype
from leukodiff.morphology import Lineage
from leukodiff.reports.cell_table import cell_columns, probability_columns
from leukodiff.reports.facts import standing
from leukodiff.reports.measurements import Measurements, measure
from leukodiff.research.members import Member
from leukodiff.specimen import Severity

Table = dict[str, NDArray[Any]]  # by column. What is missing is NaN among floats, and None among text and times

TIMES = ("collected", "counted_at")
_TRUTHS = ("referred", "counted", "awaiting_review", "reviewed")
_WHOLE = ("id", "x", "y", "width", "height")
_REAL = ("confidence", "um_per_px", *Measurements._fields)


def cell_table(member: Member) -> Table:
    specimen = member.result.specimen
    cells = specimen.cells
    sizes = [measure(cell.outline, specimen.sources[cell.source].scale.mpp) for cell in cells]
    columns: dict[str, list[Any]] = {name: [value] * len(cells) for name, value in _identity(member).items()}
    columns |= cell_columns(specimen)
    columns["reviewed"] = [cell.reviewer is not None for cell in cells]
    columns |= {name: [size[index] for size in sizes] for index, name in enumerate(Measurements._fields)}
    dtypes = dict.fromkeys(_TRUTHS, bool) | dict.fromkeys(_WHOLE, np.int64) | dict.fromkeys(_REAL, np.float64)
    table = {name: _array(values, dtypes.get(name, object)) for name, values in columns.items()}
    return table | probability_columns(cells)


def specimen_table(member: Member) -> Table:
    result, specimen = member.result, member.result.specimen
    details, provenance = specimen.details, specimen.provenance
    lines = {line.label: line for line in (*result.lines, *result.per_hundred.values())}
    counts = {
        "leukocytes": result.leukocytes,
        "cells_awaiting_review": result.awaiting_review,
        "cells_reviewed": sum(cell.reviewer is not None for cell in specimen.cells),
    }
    numbers = {"age_years": specimen.age_years, "wbc": result.wbc}
    numbers |= {"haemoglobin": details.haemoglobin, "platelet_count": details.platelets}
    shares, absolutes = {}, {}
    for label in LEUKOCYTES:
        # A reviewer's own class has no line until one is seen.
        none = None if label in result.not_assessed or not result.leukocytes else 0.0
        line = lines.get(label)
        shares[f"{label}_percent"] = line.percent if line else none
        absolutes[f"{label}_absolute"] = line.absolute if line else none if result.wbc else None
    shares |= {f"{label}_per_100": lines[label].percent for label in PER_HUNDRED}
    seen = {f"{one}_count": lines[one].count if one in lines else 0 for one in (*LEUKOCYTES, *Subtype, *PER_HUNDRED)}
    findings = {f"{lineage}_morphology": specimen.morphology.text(lineage) for lineage in Lineage}
    run = {"method": provenance.method, "model": provenance.model_name}
    groups: list[tuple[Mapping[str, object], type]] = [
        (_identity(member) | {"collected": details.collected, "sex": details.sex}, object),
        (numbers, np.float64),
        (counts, np.int64),
        ({"urgent": any(flag.severity is Severity.URGENT for flag in result.flags)}, bool),
        ({"flags": " ".join(flag.code for flag in result.flags)}, object),
        (shares | absolutes, np.float64),
        (seen, np.int64),
        (findings | run | {"counted_at": None if member.anonymous else provenance.counted_at}, object),
    ]
    return {name: _array([value], dtype) for values, dtype in groups for name, value in values.items()}


def joined(tables: Mapping[str, Table]) -> Table:
    """Stack the specimens' tables in the order of their names. Models with other classes have other `p_` columns."""
    parts = [tables[name] for name in sorted(tables)]
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate([part[name] if name in part else _blanks(len(part["specimen"])) for part in parts])
        for name in names
    }


def rows_of(table: Table) -> Iterable[Sequence[Any]]:
    """Return rows of plain values, with None for whatever is missing."""
    return zip(*map(_plain, table.values()), strict=True)


def _plain(values: NDArray[Any]) -> Iterable[Any]:
    if values.dtype.kind != "f":
        return list(values.tolist())
    return (None if math.isnan(value) else round(float(value), 6) for value in values)


def _identity(member: Member) -> dict[str, object]:
    specimen = member.result.specimen
    ids = {"specimen_id": specimen.details.specimen_id, "patient_id": specimen.details.patient_id}
    return {"specimen": member.name, **ids, "status": standing(specimen)}


def _array(values: Sequence[Any], dtype: Any) -> NDArray[Any]:
    if dtype is object:
        values = [value.value if isinstance(value, Enum) else value for value in values]
    return np.array(values, dtype)


def _blanks(rows: int) -> NDArray[np.float32]:
    return np.full(rows, np.nan, np.float32)
