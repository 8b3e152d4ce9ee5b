"""The method comparison: from a table and a folder of results to its report."""

import math
from dataclasses import asdict, replace
from pathlib import Path

from leukodiff.differential.comparison.manual import read_manual_counts
from leukodiff.differential.comparison.statistics import Estimate
from leukodiff.differential.comparison.study import Counted, Share, Study, compare
from leukodiff.differential.result import DISCLAIMER, Result, summarise
from leukodiff.errors import InputError, StoreError
from leukodiff.files import write_atomically
from leukodiff.reports.comparison_plots import difference_plot, regression_plot
from leukodiff.reports.pages import fill
from leukodiff.reports.result_json import json_bytes
from leukodiff.specimen import Specimen
from leukodiff.spreadsheet import as_text, write_csv
from leukodiff.store import Editor, find_specimens
from leukodiff.version import VERSION

STAGES = {"before_review": "Before review", "after_review": "After review"}
MEANINGS = {
    "abnormal": "Abnormal",
    "abnormal_cells": "Abnormal cells",
    "abnormal_distribution": "Outside the usual percentages",
}


def compare_folder(manual: Path, results: Path, manual_cells: int | None = None) -> Study:
    """Compare the table of manual counts with the specimens under `results`."""
    table = read_manual_counts(manual, manual_cells)
    specimens, left_out = [], []
    for folder in find_specimens(results):
        try:
            state = Editor(folder).state
        except StoreError as error:
            left_out.append(str(error).replace(str(folder), folder.name))
            continue
        now = state.specimen()
        if now.withdrawn:
            left_out.append(f"{folder.name} is left out. {now.withdrawn.message}")
            continue
        finished = state.actions and not any(cell.awaiting_review for cell in now.cells)
        before = _without_cells(replace(state.count, details=now.details))
        specimens.append(Counted(folder.resolve().name, before, _without_cells(now) if finished else None))
    if not specimens:
        raise InputError(f"{results} holds no readable specimens. Name the folder that `leukodiff batch` wrote.")
    return compare(replace(table, notes=(*table.notes, *left_out)), specimens)


def write_comparison(study: Study, folder: Path) -> Path:
    """Write the report, its figures as JSON and its pairs as CSV, and return the report's path."""
    pairs = [
        (
            stage_name,
            as_text(pair.specimen),
            label,
            round(pair.manual, 4),
            pair.manual_cells,
            round(pair.ours, 4),
            pair.our_cells,
            str(pair.inside).lower(),
        )
        for stage_name, stage in study.stages.items()
        for label, agreement in stage.classes.items()
        for pair in agreement.pairs
    ]
    columns = ("stage", "specimen", "class", "manual", "manual_cells", "ours", "our_cells", "inside_envelope")
    figures = asdict(study, dict_factory=lambda fields: {key: value for key, value in fields if key != "pairs"})
    helpers = (estimate_text, share_text, regression_plot, difference_plot)
    names = {"stages": STAGES, "meanings": MEANINGS, "version": VERSION}
    page = fill("comparison.html", study=study, **names, **{helper.__name__: helper for helper in helpers})
    write_atomically(folder / "pairs.csv", write_csv(columns, pairs))
    write_atomically(folder / "comparison.json", json_bytes({"notice": DISCLAIMER, **figures}, indent=2))
    write_atomically(folder / "comparison.html", page.encode(errors="replace"))
    return folder / "comparison.html"


def estimate_text(estimate: Estimate | None, decimals: int = 2) -> str:
    if estimate is None:
        return "–"
    low, high = (
        -math.inf if estimate.low is None else estimate.low,
        math.inf if estimate.high is None else estimate.high,
    )
    return f"{estimate.value:z.{decimals}f} ({low:z.{decimals}f} to {high:z.{decimals}f})".replace("inf", "∞")


def share_text(share: Share) -> str:
    if share.percent is None:
        return "no such specimen"
    return f"{share.count} of {share.total}: {estimate_text(share.percent, 0).replace(' (', '% (')}"


def _without_cells(specimen: Specimen) -> Result:
    return replace(summarise(specimen), specimen=replace(specimen, cells=(), sources=()))
