"""A laboratory's table of manual counts, as percentages of the classes that leukodiff gives."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from leukodiff.classes import LEUKOCYTES, NORMAL_LEUKOCYTES, Label, Subtype
from leukodiff.differential.comparison import headings
from leukodiff.errors import InputError
from leukodiff.spreadsheet import Row, read_table

ASSUMED_CELLS = 200
SLACK = 3  # percentage points that rounding may add to a row, or take from it
FULL = 99  # percent: a row that adds to this has no room for a class left blank
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "+", "pos", "positive", "abnormal"), True)
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "-", "neg", "negative", "normal"), False)

Numbers = Mapping[str, float | None]  # one row, by class as typed; None for a blank


@dataclass(frozen=True)
class ManualCount:
    specimen: str
    cells: int
    percent: Mapping[Label | Subtype, float]  # a class includes its subtypes
    abnormal: bool | None  # the laboratory's own verdict, if the table gives one


@dataclass(frozen=True)
class ManualTable:
    name: str
    counts: tuple[ManualCount, ...]
    notes: tuple[str, ...]  # whatever was assumed or passed over


def read_manual_counts(path: Path, cells: int | None = None) -> ManualTable:
    """Read the table. `cells` is how many leukocytes each count took, where the table does not say."""
    table = read_table(path, headings.column_for, [headings.SPECIMEN])
    columns = {  # where a class has two columns, the percentage is the one to read
        cell_class: column
        for cell_class in headings.CLASS_COLUMNS
        for column in (cell_class, f"{cell_class}%")
        if column in table.headings
    }
    if not any(_label(cell_class) in LEUKOCYTES for cell_class in columns):
        raise InputError(f"{path} has no column of manual counts. Head them like 'Neutrophils %' and 'Lymphocytes %'.")
    notes = [f"Columns not used: {', '.join(table.ignored)}."] if table.ignored else []
    rows = []
    for row in table.rows:
        name = row.text(headings.SPECIMEN)
        numbers = {cell_class: _number(row, column) for cell_class, column in columns.items()}
        if all(number is None for number in numbers.values()):
            notes += [f"{name} has no counts."] if name else []
        elif not name:
            raise InputError(f"{row.where} has counts but no specimen. Fill it in, or remove the row.")
        else:
            rows.append((row, numbers))
    if not rows:
        raise InputError(f"{path} has no counts below its header. Add a row for each specimen.")

    reader = _RowReader(path, columns, rows, cells)
    counts = tuple(reader.read(row, numbers) for row, numbers in rows)
    return ManualTable(path.name, counts, (*notes, *dict.fromkeys(reader.notes)))


class _RowReader:
    """Tells percentages from counts, and sums from their parts, by what the rows add to."""

    def __init__(
        self, path: Path, columns: Mapping[str, str], rows: Sequence[tuple[Row, Numbers]], cells: int | None
    ) -> None:
        self.notes: list[str] = []
        self._cells = cells
        self._columns = columns
        self._complete = set(NORMAL_LEUKOCYTES) <= {_label(cell_class) for cell_class in columns}
        self._sums = self._find_sums(path, columns, rows)
        self._fractions = self._complete and all(abs(100 * _total(row, self._sums) - 100) <= SLACK for _, row in rows)
        # Whole numbers that pass 100 in row after row are cells, wherever each count stopped.
        self._tallies = (
            self._complete and len(rows) > 2 and all(100 + SLACK < _total(row, self._sums) < 2000 for _, row in rows)
        )

    def read(self, row: Row, numbers: Numbers) -> ManualCount:
        name, total = row.text(headings.SPECIMEN), _total(numbers, self._sums)
        cells = _number(row, headings.CELLS)
        stated = cells or _number(row, headings.TOTAL)
        columns = [column for cell_class, column in self._columns.items() if _label(cell_class) in LEUKOCYTES]
        marked = any(column.endswith("%") or row.text(column).endswith("%") for column in columns)
        whole = all(number is None or number.is_integer() for number in numbers.values())
        expected = stated or (total if self._tallies else self._cells or (self._complete and _round_count(total)))
        if self._fractions:
            hundred = 1.0
        elif marked or (abs(total - 100) <= SLACK and not (whole and total == cells)):
            hundred = 100.0
            # A bare "Total" beside percentages is their sum, unless it is plainly something else.
            cells = cells or (stated if stated and stated > 100 + SLACK else None)
        elif whole and total and total == expected:
            hundred = cells = total
        else:
            raise InputError(
                f"{row.where}: the classes add to {total:g}, so they are neither percentages nor a whole count. "
                "Correct the row, put % in the headings, or give its sum under 'Cells counted'."
            )
        share = 100 * total / hundred
        if share > 100 + SLACK or (self._complete and share < 10):
            raise InputError(f"{row.where}: the classes add to {share:g}%. Correct the row.")
        if cells is not None and (cells < 1 or not cells.is_integer()):
            raise InputError(f"{row.where}: {cells:g} is not a number of cells. Correct it, or leave it empty.")
        if self._complete and share < 100 - SLACK:
            self.notes.append(f"The classes of {name} add to only {share:g}%.")
        if not (cells or self._cells):
            self.notes.append(f"Manual counts are taken as {ASSUMED_CELLS} cells; say otherwise with --manual-cells.")
        percent = {
            cell_class: 100 * number / hundred
            for cell_class, number in self._by_class(row, numbers, share >= FULL).items()
        }
        return ManualCount(name, int(cells or self._cells or ASSUMED_CELLS), percent, _abnormal(row))

    def _by_class(self, row: Row, numbers: Numbers, full: bool) -> dict[Label | Subtype, float]:
        """Add parts to their classes. A blank means none only in a `full` row, where the rest leave no room."""
        found: dict[Label | Subtype, float] = {}
        for cell_class, number in numbers.items():
            if number is None and (not full or row.text(self._columns[cell_class]).strip("-–—.")):
                continue
            label = _label(cell_class)
            if isinstance(cell_class, Subtype):
                found[cell_class] = number or 0
            if cell_class is label or label not in self._sums:
                found[label] = found.get(label, 0) + (number or 0)
        typed = {
            _label(cell_class)
            for cell_class, number in numbers.items()
            if number is not None and cell_class not in list(Subtype)
        }
        for label in set() if full else set(NORMAL_LEUKOCYTES) - typed:  # bands alone are not the neutrophils
            found.pop(label, None)
        return found

    def _find_sums(self, path: Path, columns: Collection[str], rows: Sequence[tuple[Row, Numbers]]) -> set[Label]:
        """Return the classes whose own column already includes those of their parts: "Neut" beside "Bands"."""
        parts = [
            cell_class
            for cell_class in columns
            if not isinstance(cell_class, Label) and any(row[cell_class] for _, row in rows)
        ]
        doubtful = sorted({_label(cell_class) for cell_class in parts if _label(cell_class) in columns})
        readings = [set(some) for size in range(len(doubtful) + 1) for some in combinations(doubtful, size)]
        misfits = [sum(_misfit(row, _total(numbers, sums)) for row, numbers in rows) for sums in readings]
        best, *others = sorted(misfits)
        if others and (not self._complete or others[0] <= 2 * best):
            raise InputError(
                f"{path}: the rows do not show whether {' and '.join(doubtful)} already include "
                f"{', '.join(name for name in parts if _label(name) in doubtful)}. Keep one column for each class."
            )
        return readings[misfits.index(best)]


def _label(cell_class: str) -> Label:
    return (
        cell_class.label
        if isinstance(cell_class, Subtype)
        else Label.NEUTROPHIL
        if cell_class == headings.SEGMENTED
        else Label(cell_class)
    )


def _total(numbers: Numbers, sums: Collection[Label]) -> float:
    return sum(
        number or 0
        for cell_class, number in numbers.items()
        if _label(cell_class) in LEUKOCYTES and (isinstance(cell_class, Label) or _label(cell_class) not in sums)
    )


def _round_count(total: float) -> float:
    """Return the nearest number of cells at which people stop counting."""
    return max(100, 100 * round(total / 100))


def _misfit(row: Row, total: float) -> float:
    stated = _number(row, headings.CELLS) or _number(row, headings.TOTAL)
    return min(abs(total / target - 1) for target in (1, 100, stated or _round_count(total)))


def _number(row: Row, column: str) -> float | None:
    number = row.number(column, "" if column == headings.CELLS else "%")
    if number is not None and number < 0:
        raise row.refuse(column, "is below zero. Correct it")
    return number


def _abnormal(row: Row) -> bool | None:
    answer = row.text(headings.ABNORMAL).casefold()
    if answer and answer not in _ANSWERS:
        raise row.refuse(headings.ABNORMAL, "is neither yes nor no. Type one of the two")
    return _ANSWERS.get(answer)
