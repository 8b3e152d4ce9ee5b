"""The optional table that gives each specimen's patient and the analyser's figures."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from leukodiff.batch.inbox import Entry
from leukodiff.batch.records import Stated
from leukodiff.differential.details import check_details, parse_detail
from leukodiff.errors import InputError
from leukodiff.images.files import printable
from leukodiff.specimen import Details
from leukodiff.spreadsheet import BLANKS, SPECIMEN_HEADING, Row, read_table

PER_LITRE = r"( count)?( x? ?10 ?e?(9 l|3 [uμ]l)| g l| k [uμ]l)?"  # each of these is 10^9/L
HAEMOGLOBIN = r"(hb|hgb|ha?emoglobin)"
HEADINGS = {
    "specimen": SPECIMEN_HEADING.pattern,
    "patient": r"(patient|hospital) ?(id|no|nr|number|#)?|mrn|pid",
    "name": r"(patient |patient s |full )?name",
    "surname": r"surname|(last|family) ?name",
    "forename": r"forenames?|(first|given) ?names?",
    "born": r"d ?o ?b|date of birth|birth ?date|born",
    "sex": r"(patient )?(sex|gender)( m f)?",
    "age": r"(patient )?age( in)?( y| yrs?| years?)?",
    "collected": r"collected( at| on)?|(collection|sample) date( and)?( ?time)?|date( of collection| collected)",
    "clock": r"(collection|sample) time|time( of collection| collected)",
    "wbc": r"(wbc|wcc|leu[ck]ocytes|white (blood )?cells?)" + PER_LITRE,
    "haemoglobin": HAEMOGLOBIN + r"( g l)?",
    "haemoglobin in g/dL": HAEMOGLOBIN + r" g dl",
    "platelets": r"(plts?|platelets?|thrombocytes)" + PER_LITRE,
    "clinical": r"clinical( details| notes| information| info| history)?",
}
CONTROL_CODES = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f]")  # as exports from old systems leave them
CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")


@dataclass(frozen=True)
class DetailsTable:
    rows: dict[str, Stated] | None  # by specimen, in lower case; None where there is no table
    ignored: tuple[str, ...] = ()  # the headings that were not understood

    def row_of(self, entry: Entry) -> Stated | None:
        """A row may give the specimen's name with or without the file's extension."""
        if self.rows is None:
            return None
        return self.rows.get(_key(entry.path.name)) or self.rows.get(_key(entry.name), {})

    def missing(self, entries: tuple[Entry, ...]) -> list[str]:
        return [entry.name for entry in entries if self.row_of(entry) == {}]

    def unmatched(self, entries: tuple[Entry, ...]) -> list[str]:
        names = {_key(name) for entry in entries for name in (entry.name, entry.path.name)}
        return [name for name in self.rows or () if name not in names]


def read_details(path: Path | None, wbc_uncorrected: bool = False) -> DetailsTable:
    if path is None:
        return DetailsTable(None)
    table = read_table(path, _column_for, required=["specimen"])
    rows: dict[str, Stated] = {}
    for row in table.rows:
        stated = _stated(row, wbc_uncorrected)
        try:
            check_details(Details(row.text("specimen"), **stated))
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from error
        if rows.setdefault(_key(row.text("specimen")), stated) != stated:
            raise row.refuse("specimen", "has an earlier row with other values. Keep one of them")
    return DetailsTable(rows, table.ignored)


def _stated(row: Row, wbc_uncorrected: bool) -> Stated:
    name = _text(row, "name") or " ".join(filter(None, [_text(row, "forename"), _text(row, "surname")]))
    wbc, per_decilitre = row.number("wbc"), row.number("haemoglobin in g/dL")
    haemoglobin = row.number("haemoglobin") if per_decilitre is None else round(10 * per_decilitre, 3)
    fields = [  # each with the columns that can state it
        ("patient_id", _text(row, "patient") or None, {"patient"}),
        ("patient_name", name or None, {"name", "forename", "surname"}),
        ("born", _parsed(row, "born", row.text("born")), {"born"}),
        ("sex", _parsed(row, "sex", row.text("sex")), {"sex"}),
        ("age_years", row.number("age"), {"age"}),
        ("collected", _parsed(row, "collected", _collected(row)), {"collected", "clock"}),
        ("wbc", wbc, {"wbc"}),
        ("wbc_uncorrected", wbc_uncorrected and wbc is not None, {"wbc"}),
        ("haemoglobin", haemoglobin, {"haemoglobin", "haemoglobin in g/dL"}),
        ("platelets", row.number("platelets"), {"platelets"}),
        ("clinical_details", _text(row, "clinical"), {"clinical"}),
    ]
    return {field: value for field, value, columns in fields if columns & row.headings.keys()}


def _text(row: Row, column: str) -> str:
    """Only a dash means none: "Na" and "Null" are people's names."""
    text = printable(" ".join(CONTROL_CODES.sub(" ", row.text(column)).split()))
    return text if text.strip("-–—") and text.casefold() != "n/a" else ""


def _parsed(row: Row, field: str, text: str) -> object:
    try:
        return parse_detail(field, "" if text.casefold() in BLANKS else text)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from error


def _collected(row: Row) -> str:
    """The day and the time of day may stand in one column or in two."""
    day, clock = row.time("collected"), row.text("clock")
    if day and clock.casefold() not in BLANKS:
        return _at_time_of_day(day, row).isoformat()
    return row.text("collected") if day else clock


def _at_time_of_day(day: datetime, row: Row) -> datetime:
    for form in CLOCKS:
        with suppress(ValueError):
            return datetime.combine(day, datetime.strptime(row.text("clock"), form).time(), day.tzinfo)
    raise row.refuse("clock", "is not a time of day. Type it like 14:05")


def _key(name: str) -> str:
    return printable(name).casefold()


def _column_for(heading: str) -> str | None:
    return next((column for column, pattern in HEADINGS.items() if re.fullmatch(pattern, heading)), None)
