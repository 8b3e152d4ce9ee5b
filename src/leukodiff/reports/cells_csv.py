"""cells.csv: one row for each cell, counted or not."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from leukodiff.differential.result import Result
from leukodiff.reports.cell_table import cell_columns, probability_columns
from leukodiff.reports.facts import standing
from leukodiff.spreadsheet import as_text, write_csv


def render(result: Result) -> bytes:
    specimen, details = result.specimen, result.specimen.details
    columns = cell_columns(specimen)
    typed = cache(as_text)
    spellings: dict[str, Callable[[Any], str]] = {
        "source": typed,
        "reviewer": typed,
        "confidence": "{:.4f}".format,
        "um_per_px": "{:.4g}".format,
        **dict.fromkeys(("referred", "counted", "awaiting_review"), lambda truth: "true" if truth else "false"),
    }
    for name, spell in spellings.items():
        columns[name] = [None if value is None else spell(value) for value in columns[name]]
    shared = {
        "specimen_id": as_text(details.specimen_id),
        "patient_id": as_text(details.patient_id or ""),
        "collected": details.collected and details.collected.isoformat(),
        "status": standing(specimen),
        "version": specimen.signature and specimen.signature.version,
        "superseded_by": specimen.superseded_by and specimen.superseded_by.version,
    }
    columns |= {name: [value] * len(specimen.cells) for name, value in shared.items()}
    for name, values in probability_columns(specimen.cells).items():
        columns[name] = [None if math.isnan(value) else f"{value:.6f}" for value in values.tolist()]
    return write_csv(list(columns), zip(*columns.values(), strict=True))
