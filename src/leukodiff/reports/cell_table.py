"""A specimen's cells by column, for cells.csv and the researchers' tables."""

from collections.abc import Sequence

import numpy as np

from leukodiff.cells import Cell, Floats
from leukodiff.specimen import Specimen


def cell_columns(specimen: Specimen) -> dict[str, list[object]]:
    """Return a value or None for each cell, counted or not. The first ten columns keep their order."""
    cells, sources = specimen.cells, specimen.sources
    verdicts = [cell.verdict for cell in cells]
    return {
        "id": [cell.id for cell in cells],
        "source": [sources[cell.source].name for cell in cells],
        **{name: [cell.box[index] for cell in cells] for index, name in enumerate(("x", "y", "width", "height"))},
        "label": [cell.label for cell in cells],
        "confidence": [verdict and verdict.confidence for verdict in verdicts],
        "referred": [bool(verdict and verdict.referral) for verdict in verdicts],
        "counted": [cell.counted for cell in cells],
        "subtype": [cell.subtype for cell in cells],
        "reason": [cell.exclusion for cell in cells],
        "awaiting_review": [cell.awaiting_review for cell in cells],
        "referral": [verdict and verdict.referral for verdict in verdicts],
        "machine_label": [verdict and verdict.label for verdict in verdicts],
        "runner_up": [verdict and verdict.runner_up for verdict in verdicts],
        "reviewer": [cell.reviewer for cell in cells],
        "um_per_px": [sources[cell.source].scale.mpp for cell in cells],
    }


def probability_columns(cells: Sequence[Cell]) -> dict[str, Floats]:
    """Return `p_<class>` for each of the model's classes, with NaN for a cell that has no evidence."""
    rows: dict[tuple[str, ...], dict[int, Floats]] = {}
    for row, cell in enumerate(cells):
        if cell.evidence:
            rows.setdefault(cell.evidence.classes, {})[row] = cell.evidence.probabilities
    columns: dict[str, Floats] = {}
    for classes, found in rows.items():
        for name, values in zip(classes, np.array(list(found.values())).T, strict=True):
            columns.setdefault(f"p_{name}", np.full(len(cells), np.nan, np.float32))[list(found)] = values
    return columns
