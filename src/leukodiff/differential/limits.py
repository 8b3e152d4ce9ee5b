"""Judge each line of the 100% against the critical limits, the usual range, or the limits for review."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from leukodiff.classes import CellClass, Label
from leukodiff.differential.intervals import Span
from leukodiff.differential.lines import MIN_LEUKOCYTES, Line, Mark
from leukodiff.differential.settings import WBC, Settings
from leukodiff.specimen import Flag, Severity

UNIT = "x 10^9/L"
NEVER_LOW = (Label.EOSINOPHIL, Label.BASOPHIL)  # a normal film often shows none
_NO_LIMIT = Span(0, math.inf)


class Judged(NamedTuple):
    line: Line  # with its mark
    flags: list[Flag]


@dataclass(frozen=True)
class Limits:
    """Those that apply to one specimen."""

    settings: Settings
    age_years: float | None
    wbc: float | None
    leukocytes: int

    def judge_wbc(self) -> tuple[Mark | None, list[Flag]]:
        limits = self.settings.critical.get(WBC, _NO_LIMIT)
        if self.wbc is None or not (mark := _side(Span(self.wbc, self.wbc), limits, 2)):
            return None, []
        message = f"WBC critically {mark}: {self.wbc:.2f} {UNIT}, {_beyond(limits, mark)}."
        return mark, [Flag(f"wbc_{mark}", Severity.URGENT, message)]

    def judge(self, line: Line) -> Judged:
        if line.percent is None:
            return Judged(line, [])
        critical = _NO_LIMIT if self.wbc is None else self.settings.critical.get(line.label, _NO_LIMIT)
        if mark := self._mark(line, critical):
            message = f"{line.name} critically {mark}: {self._value(line)}, {_beyond(critical, mark)}."
            flag = Flag(f"{line.label}_{mark}", Severity.URGENT, message)
            return Judged(replace(line, mark=mark, critical=True), [flag])
        flags = self._may_be_critical(line, critical)
        usual, source = self._usual(line)
        if not (mark := self._mark(line, usual)):
            return Judged(line, flags)
        assert line.interval
        beyond_doubt = self._side(line.interval, usual) == mark
        limit = f"usually {usual}" if usual in (line.usual_percent, line.usual_absolute) else _beyond(usual, mark)
        message = f"{line.name} {mark}: {self._value(line)}, {limit} ({source})"
        message += "." if beyond_doubt else "; counting error could explain it."
        flag = Flag(f"{line.label}_{mark}", Severity.WARNING if beyond_doubt else Severity.NOTE, message)
        return Judged(replace(line, mark=mark), [*flags, flag])

    def _mark(self, line: Line, limits: Span) -> Mark | None:
        """A mark must hold however the smudge cells will count, and with too few cells over the whole interval."""
        assert line.percent is not None and line.interval
        spans = [line.with_smudge or Span(line.percent, line.percent)]
        spans += [line.interval] if self.leukocytes < MIN_LEUKOCYTES else []
        mark = self._side(Span(min(span.low for span in spans), max(span.high for span in spans)), limits)
        return None if mark == "low" and (line.label in NEVER_LOW or not line.assessed) else mark

    def _may_be_critical(self, line: Line, critical: Span) -> list[Flag]:
        """What `_mark` holds back is still said, where it would be critical."""
        assert line.percent is not None
        for percent in (line.percent, *(line.with_smudge or ())):
            if line.assessed and (mark := self._side(Span(percent, percent), critical)):
                remedy = "Count more cells" if percent == line.percent else "Decide how the smudge cells count"
                message = f"{line.name} may be critically {mark}, {_beyond(critical, mark)} {UNIT}. {remedy}."
                return [Flag(f"{line.label}_may_be_critical", Severity.WARNING, message)]
        return []

    def _side(self, percent: Span, limits: Span) -> Mark | None:
        return _side(percent, limits, 1) if self.wbc is None else _side(percent.times(self.wbc / 100), limits, 2)

    def _usual(self, line: Line) -> tuple[Span, str]:
        """Return the limits for a line, and what a flag calls them."""
        if self.age_years is None:
            return _NO_LIMIT if self.wbc is None else self._at_every_age(line.label), "abnormal at any age"
        ranges = self.settings.ranges_at(self.age_years)
        if ranges and (usual := line.usual_percent if self.wbc is None else line.usual_absolute):
            return usual, ranges.title
        limits = _NO_LIMIT if self.wbc is None else self._absolute_at(self.age_years, line.label)
        return limits, "the limit for review"

    def _absolute_at(self, age_years: float, cell_class: CellClass) -> Span:
        groups = (self.settings.ranges_at(age_years), self.settings.review_limits_at(age_years))
        label = cell_class.label
        return next((group.absolute[label] for group in groups if group and label in group.absolute), _NO_LIMIT)

    def _at_every_age(self, cell_class: CellClass) -> Span:
        groups = (*self.settings.ranges, *self.settings.review_limits)
        ages = {0.0, *(age for group in groups for age in (group.from_years, group.to_years))} - {math.inf}
        spans = [self._absolute_at(age, cell_class) for age in ages]
        return Span(min(span.low for span in spans), max(span.high for span in spans))

    def _value(self, line: Line) -> str:
        value = f"{line.shown}%" if self.wbc is None else f"{line.shown_absolute} {UNIT}"
        interval = line.shown_interval if self.wbc is None else line.shown_absolute_interval
        return f"{value} (95% interval {interval})" if self.leukocytes < MIN_LEUKOCYTES else value


def _side(values: Span, limits: Span, decimals: int) -> Mark | None:
    """Return the side of the limits on which all of `values` lies, as printed: 7.00 is not above 7."""
    low, high = (round(end, decimals) for end in values)
    return "high" if low > limits.high else "low" if high < limits.low else None


def _beyond(limits: Span, mark: Mark) -> str:
    return f"over {limits.high:g}" if mark == "high" else f"under {limits.low:g}"
