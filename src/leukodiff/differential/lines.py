"""The lines of a differential: one for each class."""

from dataclasses import dataclass
from typing import Literal

from leukodiff.classes import CellClass, Label, Subtype
from leukodiff.differential.intervals import Span, printed

NOT_ASSESSED = "not assessed"
NO_RESULT = "no result"
MIN_LEUKOCYTES = 100  # below this, a line is marked only where its whole interval is out of range

Mark = Literal["high", "low"]


@dataclass(frozen=True)
class Line:
    """One class. For a class outside the 100%, `percent` is per 100 leukocytes and can pass 100."""

    label: CellClass
    count: int
    awaiting_review: int  # of `count`
    assessed: bool  # False where the method cannot see the class; `count` is then what a reviewer has found
    shown: str  # the percentage as printed: "62.5", "<0.1", NOT_ASSESSED or NO_RESULT
    percent: float | None = None  # None where `shown` is not a number
    interval: Span | None = None  # exact 95% limits for sampling alone
    after_review: Span | None = None  # how far `percent` can move once the waiting cells are decided
    absolute: float | None = None  # in 10^9/L
    usual_percent: Span | None = None
    usual_absolute: Span | None = None
    mark: Mark | None = None  # against the usual range for the patient's age, or failing that the limits for review
    critical: bool = False  # whether the mark is also beyond a critical limit
    absolute_interval: Span | None = None
    with_smudge: Span | None = None  # how far `percent` can move once the reviewer says how smudge cells count
    part_of: Label | None = None  # for a subtype, the line that includes it

    @property
    def name(self) -> str:
        return self.label.plural.capitalize()

    @property
    def shown_interval(self) -> str:
        return _shown_span(self.interval)

    @property
    def shown_after_review(self) -> str:
        return _shown_span(self.after_review)

    @property
    def shown_with_smudge(self) -> str:
        return _shown_span(self.with_smudge)

    @property
    def shown_absolute(self) -> str:
        return "" if self.absolute is None else printed(self.absolute, 2, seen=self.count > 0)

    @property
    def shown_absolute_interval(self) -> str:
        return _shown_span(self.absolute_interval, 2)


def some(count: int, what: CellClass | str) -> str:
    """Return "1 blast" or "2 blasts"."""
    noun = what.noun if isinstance(what, Label | Subtype) else what
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _shown_span(span: Span | None, decimals: int = 1) -> str:
    return "" if span is None else f"{span.low:.{decimals}f}–{max(span.high, 10**-decimals):.{decimals}f}"
