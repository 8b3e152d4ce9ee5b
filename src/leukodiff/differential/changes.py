"""What an amendment changed, in sentences for its report."""

from collections.abc import Iterator

from leukodiff.classes import CellClass
from leukodiff.differential.details import DETAIL_NAMES, shown_detail
from leukodiff.differential.figures import Figures, signed_figures
from leukodiff.differential.lines import Line
from leukodiff.differential.result import Result
from leukodiff.morphology import Lineage
from leukodiff.specimen import Severity


def changes_since_signed(result: Result) -> list[str]:
    """Return how the result differs from the signed version before it. Empty where it amends none."""
    specimen = result.specimen
    if not specimen.earlier_versions:
        return []
    earlier = specimen.earlier_versions[-1]
    before = signed_figures(earlier)
    pairs = [
        *(
            (title, shown_detail(getattr(earlier.details, name)), shown_detail(getattr(specimen.details, name)))
            for name, title in DETAIL_NAMES.items()
        ),
        ("Leukocytes counted", f"{before.leukocytes:,}", f"{result.leukocytes:,}"),
        *_lines(before, result),
        ("Smudge cells", before.smudge_rule.description, result.smudge_rule.description),
        *((part.display_name, earlier.morphology.text(part), specimen.morphology.text(part)) for part in Lineage),
    ]
    changes = [f"{title}: was {old}, now {new}." for title, old, new in pairs if old != new]
    signed = specimen.signed_version
    after = signed_figures(signed) if signed else result  # without the problems that came to light since
    for lead, having, lacking in (("No longer urgent", before, after), ("Newly urgent", after, before)):
        known = {flag.code for flag in lacking.flags if flag.severity is Severity.URGENT}
        urgent = [flag for flag in having.flags if flag.severity is Severity.URGENT and flag.code not in known]
        changes += [f"{lead}: {flag.message}" for flag in urgent]
    return changes or ["No count, detail or finding has changed."]


def _lines(before: Figures, after: Figures) -> Iterator[tuple[str, str, str]]:
    """Only lines whose cells changed: a new denominator moves every percentage a little."""
    old, new = _by_class(before), _by_class(after)
    for cell_class, line in (new | old).items():
        was, now = old.get(cell_class), new.get(cell_class)
        if _substance(was) != _substance(now):
            unit = " per 100 leukocytes" if cell_class in after.per_hundred else "%"
            yield line.name, _shown(was, unit), _shown(now, unit)


def _by_class(figures: Figures) -> dict[CellClass, Line]:
    return {line.label: line for line in (*figures.lines, *figures.per_hundred.values())}


def _substance(line: Line | None) -> tuple[int, bool]:
    return (line.count, line.percent is not None) if line else (0, True)


def _shown(line: Line | None, unit: str) -> str:
    if line is None:
        return "0"
    return line.shown if line.percent is None else f"{line.count:,} ({line.shown}{unit})"
