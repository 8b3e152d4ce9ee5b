"""A cohort as an Excel workbook, for people. It needs no extra."""

import io
from datetime import datetime
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from leukodiff.differential.result import DISCLAIMER
from leukodiff.files import write_atomically
from leukodiff.reports.facts import without_controls
from leukodiff.research.cohort import Cohort
from leukodiff.research.columns import MEANINGS
from leukodiff.research.tables import Table, rows_of

SHEET_ROWS = 1_000_000  # Excel stops at 1,048,576


def write_workbook(cohort: Cohort, path: Path) -> list[Path]:
    specimens, cells = cohort.tables("specimens", "cells")
    book = Workbook(write_only=True)
    _add_table(book, "Specimens", specimens)
    for number, start in enumerate(range(0, len(cells["id"]), SHEET_ROWS), 1):
        part = {name: values[start : start + SHEET_ROWS] for name, values in cells.items()}
        _add_table(book, f"Cells {number}" if start else "Cells", part)
    legend = book.create_sheet("Columns")
    legend.column_dimensions["A"].width, legend.column_dimensions["B"].width = 50, 120
    for row in [*MEANINGS.items(), (), (DISCLAIMER,)]:
        legend.append(row)
    file = io.BytesIO()
    book.save(file)
    write_atomically(path, file.getvalue())
    return [path]


def _add_table(book: Any, title: str, table: Table) -> None:
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(table))}{len(table['specimen']) + 1}"
    for number, (name, values) in enumerate(table.items(), 1):
        sheet.column_dimensions[get_column_letter(number)].width = max(len(name) + 4, 20 * (values.dtype == object))
    header = [WriteOnlyCell(sheet, name) for name in table]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    for row in rows_of(table):
        sheet.append([_for_excel(sheet, value) if isinstance(value, str | datetime) else value for value in row])


def _for_excel(sheet: Any, value: str | datetime) -> Any:
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)  # Excel has no time zones, so it gets the clock as it read
    cell = WriteOnlyCell(sheet, without_controls(value))
    cell.data_type = "s"  # never a formula or an error code
    return cell
