"""The result of a signed specimen of format 1, exactly as release 0.1 worked it out.

That release stored no result, and computed it at every reading. So this is a frozen copy of its rules, class lists and
words. Never change it, and never share its code with today's rules.
"""

import math
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from leukodiff.cells import Cell, Exclusion
from leukodiff.classes import CellClass, Label, Subtype
from leukodiff.differential.figures import Figures, freeze
from leukodiff.differential.intervals import Span, exact_interval, printed, tenths_of_percent
from leukodiff.differential.lines import Line
from leukodiff.differential.settings import AgeRanges
from leukodiff.specimen import Flag, Severity, SmudgeRule, Specimen

_ALWAYS_LISTED = ("neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil", "immature_granulocyte", "blast")
_REVIEWER_ONLY = ("plasma_cell", "abnormal_lymphocyte", "other_leukocyte")
_LEUKOCYTES = tuple(map(Label, (*_ALWAYS_LISTED, *_REVIEWER_ONLY)))
_PER_HUNDRED = (Label.NUCLEATED_RED_CELL, Label.SMUDGE)
_PARTS = {
    Subtype.BAND: Label.NEUTROPHIL,
    Subtype.METAMYELOCYTE: Label.IMMATURE_GRANULOCYTE,
    Subtype.MYELOCYTE: Label.IMMATURE_GRANULOCYTE,
    Subtype.PROMYELOCYTE: Label.IMMATURE_GRANULOCYTE,
    Subtype.REACTIVE_LYMPHOCYTE: Label.LYMPHOCYTE,
}
_URGENT = ("blast", "promyelocyte")
_ENOUGH = 100

# The shipped settings. A count stored every value in force, so these only fill what a program left out.
_FLAG_ABOVE = {"blast": 0, "promyelocyte": 0, "myelocyte": 0, "metamyelocyte": 2, "immature_granulocyte": 0}
_FLAG_ABOVE |= {"plasma_cell": 0, "abnormal_lymphocyte": 0, "reactive_lymphocyte": 5, "nucleated_red_cell": 0}
_FLAG_ABOVE |= {"smudge": 10}
# A name, the ages, then absolute counts and percentages in the order of _LEUKOCYTES.
_RANGES: tuple[tuple[str, float, float, Any, Any], ...] = (
    ("0–1 month", 0, 0.083, [(1, 20), (2, 11), (0.54, 1.8)], []),
    ("1–3 months", 0.083, 0.25, [(1, 9), (2.5, 16.5), (0.35, 1.365)], []),
    ("3–6 months", 0.25, 0.5, [(1, 8.5), (4, 13.5), (0.3, 0.875)], []),
    ("6–12 months", 0.5, 1, [(1.5, 8.5), (4, 10.5), (0.3, 0.875)], []),
    ("1–2 years", 1, 2, [(1.5, 8.5), (3, 9.5)], []),
    ("2–5 years", 2, 5, [(1.5, 8.5), (2, 8)], []),
    ("5–18 years", 5, 18, [(1.7, 7.5), (1.25, 7)], []),
    (
        "adult",
        18,
        math.inf,
        [(2, 7), (1, 3), (0.2, 1), (0.02, 0.5), (0.02, 0.1)],
        [(50, 70), (20, 45), (2, 10), (1, 5), (0, 1)],
    ),
)


def as_signed(specimen: Specimen) -> str:
    """Return the frozen figures. No cell awaited review, since that prevented signing."""
    settings = tomllib.loads(specimen.provenance.settings_toml)
    figures = _figures(specimen, settings)
    flags = [
        *_about_the_count(figures),
        *_about_abnormal_cells(specimen, _FLAG_ABOVE | settings.get("flag_above", {}), figures.leukocytes),
        *specimen.flags,
        *_about_the_wbc(specimen, figures),
        *_about_ranges(specimen, figures),
        *_about_what_is_missing(specimen, figures),
    ]
    order = (Severity.URGENT, Severity.WARNING, Severity.NOTE)
    flags.sort(key=lambda flag: (flag.code not in ("no_result", "too_few_cells"), order.index(flag.severity)))
    is_critical = any(flag.code.removesuffix("_outside_area") in _URGENT for flag in flags)
    return freeze(replace(figures, flags=tuple(flags), is_critical=is_critical))


def _figures(specimen: Specimen, settings: dict[str, Any]) -> Figures:
    details, rule = specimen.details, SmudgeRule(settings.get("smudge_cells", "leave_out"))
    counted = [cell for cell in specimen.cells if cell.exclusion is None]
    counts: Counter[CellClass] = Counter(cell.label for cell in counted)
    counts.update(cell.subtype for cell in counted if cell.subtype and _PARTS[cell.subtype] is cell.label)
    if rule != "leave_out":
        counts[Label.LYMPHOCYTE if rule == "lymphocyte" else Label.OTHER_LEUKOCYTE] += counts[Label.SMUDGE]
    total = sum(counts[label] for label in _LEUKOCYTES)
    every_cell_seen = counted and all(cell.reviewer is not None for cell in counted)
    assessed = {*_PARTS, *(Label if every_cell_seen else specimen.provenance.assessed)}

    def per_hundred(name: CellClass) -> Line:
        line = Line(name, counts[name], 0, name in assessed, "no result")
        if not line.assessed and not line.count:
            return replace(line, shown="not assessed")
        percent = 100 * line.count / total if total else None
        return line if percent is None else replace(line, percent=percent, shown=printed(percent, 1, seen=percent > 0))

    wbc = details.wbc if details.wbc is not None and 0 < details.wbc < 1000 else None
    if wbc and details.wbc_uncorrected:
        wbc = wbc * 100 / (100 + (per_hundred(Label.NUCLEATED_RED_CELL).percent or 0))

    def share(name: CellClass, rounded: float) -> Line:
        line = per_hundred(name)
        if line.percent is None:
            return line
        return replace(
            line,
            shown=printed(rounded, 1, seen=line.count > 0),
            interval=exact_interval(line.count, total),
            absolute=wbc * line.percent / 100 if wbc and total >= _ENOUGH else None,
        )

    ranges = _ranges_at(settings, details.age_years)
    labels = [label for label in _LEUKOCYTES if label in _ALWAYS_LISTED or counts[label]]
    tenths = tenths_of_percent([counts[label] for label in labels]) if total else [0] * len(labels)
    rounded = {label: part / 10 for label, part in zip(labels, tenths, strict=True)}
    differential = {label: share(label, rounded[label]) for label in labels}
    for label, line in differential.items() if ranges else ():
        assert ranges
        line = replace(line, usual_percent=ranges.percent.get(label), usual_absolute=ranges.absolute.get(label))
        differential[label] = _marked(line) if total >= _ENOUGH and details.age_years is not None else line
    subtypes = {}
    for part, label in _PARTS.items():
        if counts[part]:
            alone = counts[part] == counts[label]
            line = share(part, rounded[label] if alone else min(rounded[label], 100 * counts[part] / total))
            subtypes[part] = replace(line, part_of=label)
    return Figures(
        leukocytes=total,
        awaiting_review=0,
        differential=differential,
        subtypes=subtypes,
        per_hundred={label: per_hundred(label) for label in _PER_HUNDRED},
        not_assessed=tuple(label for label in (*_LEUKOCYTES, *_PER_HUNDRED) if label not in assessed),
        wbc=wbc,
        ranges=ranges,
        smudge_rule=rule,
    )


def _ranges_at(settings: dict[str, Any], age: float | None) -> AgeRanges | None:
    def spans(pairs: Any) -> dict[Label, Span]:
        named = pairs.items() if isinstance(pairs, dict) else zip(_LEUKOCYTES, pairs, strict=False)
        return {Label(label): Span(*map(float, pair)) for label, pair in named}

    groups = shipped = [
        AgeRanges(name, start, end, spans(absolute), spans(percent)) for name, start, end, absolute, percent in _RANGES
    ]
    if "ranges" in settings:
        groups = [
            AgeRanges(**(group | {key: spans(group.get(key, {})) for key in ("absolute", "percent")}))
            for group in sorted(settings["ranges"], key=lambda group: group["from_years"])
        ]
    matching = [group for group in groups if age is None or group.from_years <= age < group.to_years]
    return replace(matching[-1], example=matching[-1] in shipped) if matching else None


def _marked(line: Line) -> Line:
    value, usual = (line.percent, line.usual_percent) if line.absolute is None else (line.absolute, line.usual_absolute)
    if value is None or usual is None:
        return line
    value = round(value, 1 if line.absolute is None else 2)
    return replace(line, mark="high" if value > usual.high else "low" if value < usual.low and line.assessed else None)


def _some(count: int, name: str) -> str:
    return f"{count:,} {_plural(name).removesuffix('s' if count == 1 else '')}"


def _plural(name: str) -> str:
    return "smudge cells" if name == "smudge" else f"{name.replace('_', ' ')}s"


def _about_the_count(figures: Figures) -> Iterator[Flag]:
    if not figures.leukocytes:
        yield Flag("no_result", Severity.WARNING, "No result: no leukocytes were counted.")
    elif figures.leukocytes < _ENOUGH:
        message = f"Too few cells: {_some(figures.leukocytes, 'leukocyte')} counted, and a differential needs 100."
        yield Flag("too_few_cells", Severity.WARNING, f"{message} No absolute counts or range flags are given.")


def _about_abnormal_cells(specimen: Specimen, rules: dict[str, Any], total: int) -> Iterator[Flag]:
    def by_rule(cells: list[Cell]) -> Counter[str]:
        counts: Counter[str] = Counter(cell.subtype for cell in cells if cell.subtype)
        counts.update(cell.label for cell in cells if not (cell.subtype and cell.label == "immature_granulocyte"))
        return counts

    counted = [cell for cell in specimen.cells if cell.exclusion is None]
    inside, unconfirmed = by_rule(counted), by_rule([cell for cell in counted if cell.reviewer is None])
    outside = by_rule([cell for cell in specimen.cells if cell.exclusion is Exclusion.OUTSIDE_AREA])
    for name, limit in rules.items():
        severity = Severity.URGENT if name in _URGENT else Severity.WARNING
        stage = " of unknown stage" if name == "immature_granulocyte" else ""
        if 100 * inside[name] > limit * total:
            message = f"{_some(inside[name], name)}{stage} among {_some(total, 'leukocyte')}"
            message += f", more than {limit:g} per 100" if limit else ""
            if unconfirmed[name]:
                part = "" if unconfirmed[name] == inside[name] else f"{unconfirmed[name]:,} "
                message += f"; {part}not confirmed by a reviewer"
            yield Flag(name, severity, f"{message}.")
        if outside[name] and not limit:
            message = f"{_some(outside[name], name)}{stage} outside the counting area, and so not in the 100%."
            yield Flag(f"{name}_outside_area", severity, message)


def _about_the_wbc(specimen: Specimen, figures: Figures) -> Iterator[Flag]:
    wbc = specimen.details.wbc
    if wbc is None:
        return
    if figures.wbc is None:
        problem = f"A WBC of {wbc:g} is not possible. Give the analyser's count in 10^9/L, like 7.5."
        if wbc >= 1000:
            problem = f"A WBC of {wbc:g} seems to be in another unit, cells per µL. "
            problem += f"Give it in 10^9/L: {wbc:g} per µL is {wbc / 1000:g}."
        yield Flag("wbc_unit", Severity.WARNING, f"{problem} No absolute counts are given.")
    elif wbc >= 200:
        message = f"The WBC was given as {wbc:g} x 10^9/L. Check that it is not in another unit, cells per µL."
        yield Flag("wbc_unit", Severity.WARNING, message)
    if specimen.details.wbc_uncorrected and Label.NUCLEATED_RED_CELL in figures.not_assessed:
        message = "The WBC is not fully corrected, because this method cannot see nucleated red cells."
        yield Flag("wbc_not_corrected", Severity.WARNING, message)


def _about_ranges(specimen: Specimen, figures: Figures) -> Iterator[Flag]:
    ranges, age, wbc = figures.ranges, specimen.details.age_years, figures.wbc
    if figures.leukocytes < _ENOUGH:
        return
    if age is None:
        yield Flag("no_age", Severity.NOTE, "No age was given, so nothing is flagged against a usual range.")
    elif ranges is None:
        yield Flag("no_ranges", Severity.NOTE, f"The settings have no usual ranges for an age of {age:g} years.")
    elif wbc is None and not ranges.percent:
        yield Flag("no_ranges", Severity.NOTE, f"The usual ranges ({ranges.name}) are absolute, and need the WBC.")
    else:
        yield from (_range_flag(line, ranges.name, wbc) for line in figures.differential.values() if line.mark)


def _range_flag(line: Line, ages: str, wbc: float | None) -> Flag:
    if wbc is None:
        value, usual, factor = f"{line.shown}%", line.usual_percent, 1.0
    else:
        value, usual, factor = f"{line.shown_absolute} x 10^9/L", line.usual_absolute, wbc / 100
    assert usual and line.interval
    beyond_doubt = line.interval.low * factor > usual.high or line.interval.high * factor < usual.low
    message = f"{_plural(line.label).capitalize()} {line.mark}: {value}, usually {usual.low:g}–{usual.high:g} ({ages})"
    message += "." if beyond_doubt else "; counting error could explain it."
    return Flag(f"{line.label}_{line.mark}", Severity.WARNING if beyond_doubt else Severity.NOTE, message)


def _about_what_is_missing(specimen: Specimen, figures: Figures) -> Iterator[Flag]:
    if unseen := [_plural(label) for label in figures.not_assessed if label not in _REVIEWER_ONLY]:
        message = f"Not assessed until a reviewer has seen every cell: {', '.join(unseen)}."
        if Label.BLAST in figures.not_assessed:
            message = f"This method has no blast class, so it cannot tell leukaemia from normal blood. {message}"
        yield Flag("not_assessed", Severity.WARNING, message)
    if skipped := specimen.skipped:
        names = ", ".join(file.name for file in skipped[:3]) + (", ..." if skipped[3:] else "")
        yield Flag("skipped_files", Severity.WARNING, f"{_some(len(skipped), 'file')} skipped: {names}.")
