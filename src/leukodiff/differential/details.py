"""What people type about a specimen: its names, how it is read, and what cannot be right."""

import re
from datetime import date, datetime, timedelta
from typing import Any

from leukodiff.errors import InputError
from leukodiff.specimen import DAYS_A_YEAR, Details, Sex
from leukodiff.spreadsheet import Row

MAX_WBC = 1000  # 10^9/L; a larger number is a count per microlitre
MAX_PLATELETS = 5000  # likewise
HAEMOGLOBIN_G_L = (25, 300)  # a smaller number is in g/dL
MAX_AGE_YEARS = 130

# Each field of `Details` that people give and see, in the order of a form.
DETAIL_NAMES = {
    "specimen_id": "Specimen id",
    "patient_id": "Patient id",
    "patient_name": "Patient name",
    "born": "Date of birth",
    "age_years": "Age",
    "sex": "Sex",
    "collected": "Collection time",
    "wbc": "WBC",
    "wbc_uncorrected": "WBC includes nucleated red cells",
    "haemoglobin": "Hb",
    "platelets": "Platelets",
    "clinical_details": "Clinical details",
    "comment": "Comment",
}
LONGEST_TEXT = {"specimen_id": 200, "patient_id": 200, "patient_name": 200, "clinical_details": 2000, "comment": 10_000}
_SEXES = {
    **dict.fromkeys(("f", "female", "woman"), Sex.FEMALE),
    **dict.fromkeys(("m", "male", "man"), Sex.MALE),
    **dict.fromkeys(("o", "x", "other"), Sex.OTHER),
    **dict.fromkeys(("", "-", "u", "unknown"), None),
}
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False, "": False}


class _Typed(Row):
    """One typed value, read by the rules of a table's cell."""

    def refuse(self, column: str, cause: str) -> InputError:
        return InputError(f"{DETAIL_NAMES[column]}: {self.cells[column]!r} {cause.replace('the cell', 'it')}.")


def parse_detail(name: str, text: str) -> Any:
    """Return the value of the field `name` as someone typed it. Empty text clears it. `check_details` comes after."""
    text = text.strip().encode(errors="replace").decode()  # half a character cannot be printed
    typed = _Typed("", {name: text}, {})
    match name:
        case "wbc" | "platelets" | "age_years":
            return typed.number(name)
        case "haemoglobin":
            in_g_dl = re.search(r"g/dl$", text, re.IGNORECASE)
            number = typed.number(name, "g/dl" if in_g_dl else "g/l")
            return round(10 * number, 6) if in_g_dl and number else number
        case "collected" | "born":
            moment = typed.time(name)
            if moment and not 1880 < moment.year < 3000:
                raise typed.refuse(name, "has an impossible year. Type it like 1960-03-31")
            if moment and name == "born":
                return moment.date()
            return moment and (moment if moment.tzinfo else _in_local_time(moment, typed))
        case "sex" | "wbc_uncorrected":
            choices, words = (_SEXES, "female, male or other") if name == "sex" else (_TRUTHS, "yes or no")
            if text.casefold() not in choices:
                raise typed.refuse(name, f"is not understood. Type {words}")
            return choices[text.casefold()]
        case "patient_id" | "patient_name":
            return text or None
        case "specimen_id" | "clinical_details" | "comment":
            return text
    raise InputError(f"There is no detail {name!r}. Use one of: {', '.join(DETAIL_NAMES)}.")


def shown_detail(value: object) -> str:
    """Return a field's value for a sentence that says how it changed."""
    match value:
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{value:g}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case date() | Sex():
            return str(value)
    return f"“{value}”" if value else "none"


def wbc_problem(wbc: float) -> str | None:
    """Return why `wbc` cannot be a leukocyte count in 10^9/L, if it cannot."""
    if wbc >= MAX_WBC:
        return _per_microlitre("A WBC", wbc)
    return None if wbc > 0 else f"A WBC of {wbc:g} is not possible. Give the analyser's count in 10^9/L, like 7.5."


def check_details(details: Details) -> None:
    """Refuse details that cannot be right."""
    if not details.specimen_id.strip():
        raise InputError("The specimen id is empty. Give the id on the slide's label.")
    for name, longest in LONGEST_TEXT.items():
        if len(getattr(details, name) or "") > longest and not (name == "specimen_id" and details.id_from_name):
            raise InputError(f"{DETAIL_NAMES[name]}: that text is too long. The limit is {longest:,} characters.")
    if details.wbc is not None and (problem := wbc_problem(details.wbc)):
        raise InputError(problem)
    if details.age_years is not None and not 0 <= details.age_years <= MAX_AGE_YEARS:
        raise InputError(f"An age of {details.age_years:g} is not possible. Give it in years: six months is 0.5.")
    if details.born is not None:
        _check_birth(details.born, details.collected)
    if (hb := details.haemoglobin) is not None and not HAEMOGLOBIN_G_L[0] <= hb <= HAEMOGLOBIN_G_L[1]:
        if 0 < hb < HAEMOGLOBIN_G_L[0]:
            raise InputError(f"An Hb of {hb:g} seems to be in g/dL. Give it in g/L: {hb:g} g/dL is {10 * hb:g}.")
        raise InputError(f"An Hb of {hb:g} is not possible. Give it in g/L, like 135.")
    if (platelets := details.platelets) is not None and not 0 <= platelets < MAX_PLATELETS:
        if platelets > 0:
            raise InputError(_per_microlitre("A platelet count", platelets))
        raise InputError(f"A platelet count of {platelets:g} is not possible. Give it in 10^9/L, like 250.")


def _check_birth(born: date, collected: datetime | None) -> None:
    day = collected.date() if collected else date.today()
    if born > day:
        after = f"after the collection, {day}" if collected else "in the future"
        raise InputError(f"The date of birth, {born}, is {after}. Correct it.")
    if day - born > timedelta(days=MAX_AGE_YEARS * DAYS_A_YEAR):
        raise InputError(f"The date of birth, {born}, gives an age over {MAX_AGE_YEARS}. Correct it.")


def _in_local_time(moment: datetime, typed: Row) -> datetime:
    if moment.year < 1971:  # Windows knows no local time before 1970, and this is probably a date of birth
        raise typed.refuse("collected", "is too long ago. Type it like 2025-03-31 14:05")
    return moment.astimezone()


def _per_microlitre(what: str, count: float) -> str:
    return (
        f"{what} of {count:g} seems to be in another unit, cells per µL. "
        f"Give it in 10^9/L: {count:g} per µL is {count / 1000:g}."
    )
