"""The differential as a table. The reports, the terminal and the review page all draw this one layout."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from leukodiff.differential.figures import Figures
from leukodiff.differential.lines import Line, Mark

WBC_UNIT = "× 10⁹/L"
PER_HUNDRED_UNIT = "per 100 leukocytes"


class Column(NamedTuple):
    key: str
    heading: str
    text: Callable[[Line], str]
    main: bool = False  # a figure that a reader looks for first
    always: bool = False  # the others appear only where some line fills them


COLUMNS = (
    Column(
        "count", "Cells", lambda line: f"{line.count:,}" * bool(line.count or line.percent is not None), always=True
    ),
    Column("percent", "%", lambda line: line.shown, main=True, always=True),
    Column("interval", "95% interval", lambda line: line.shown_interval, always=True),
    Column("after_review", "After review", lambda line: line.shown_after_review),
    Column("with_smudge", "Smudge range", lambda line: line.shown_with_smudge),
    Column("usual_percent", "Usual %", lambda line: str(line.usual_percent or "")),
    Column("absolute", WBC_UNIT, lambda line: line.shown_absolute, main=True),
    Column("absolute_interval", "95% interval", lambda line: line.shown_absolute_interval),
    Column("usual_absolute", "Usual", lambda line: str(line.usual_absolute or "") * (line.absolute is not None)),
)


@dataclass(frozen=True)
class Row:
    line: Line
    texts: dict[str, str]  # by column

    @property
    def name(self) -> str:
        return f"of which {self.line.name.lower()}" if self.line.part_of else self.line.name

    @property
    def mark(self) -> str:
        return mark_letters(self.line.mark, critical=self.line.critical)

    @property
    def marked(self) -> str:
        """The column whose figure was judged, and so carries the mark."""
        return "percent" if self.line.absolute is None else "absolute"


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[Row]  # the 100%, each class followed by its subtypes
    per_hundred: list[Row]  # these fill only "count" and "percent"

    def as_text(self) -> tuple[list[str], list[list[str]]]:
        """Return the headings and rows for a terminal, in letters that every one can print."""
        named = [("  " * bool(row.line.part_of) + row.line.name, row) for row in self.rows]
        named += [(f"{row.name} per 100", row) for row in self.per_hundred if row.line.count]
        rows = [
            [name, *(f"{row.mark * (key == row.marked)} {text}".strip() for key, text in row.texts.items())]
            for name, row in named
        ]
        return ["Class", *(column.heading.replace(WBC_UNIT, "10^9/L") for column in self.columns)], rows


def lay_out(figures: Figures, keys: Collection[str] | None = None) -> Table:
    """`keys` names the columns for which there is room."""
    columns = [
        column
        for column in COLUMNS
        if (keys is None or column.key in keys) and (column.always or any(map(column.text, figures.lines)))
    ]
    rows, per_hundred = (
        [Row(line, {column.key: column.text(line) for column in columns}) for line in lines]
        for lines in (figures.lines, figures.per_hundred.values())
    )
    return Table(columns, rows, per_hundred)


def mark_letters(mark: Mark | None, *, critical: bool) -> str:
    """Return H or L, doubled for a critical value, as HL7 and FHIR also write them."""
    return (mark or "")[:1].upper() * (2 if critical else 1)
