"""Count a specimen's cells by class, in one pass, and turn the counts into lines."""

from collections import Counter
from dataclasses import replace

from leukodiff.cells import Exclusion
from leukodiff.classes import LEUKOCYTES, CellClass, Label, Subtype
from leukodiff.differential.intervals import Span, exact_interval, printed
from leukodiff.differential.lines import NO_RESULT, NOT_ASSESSED, Line
from leukodiff.differential.settings import Settings
from leukodiff.specimen import SmudgeRule, Specimen


class Tally:
    def __init__(self, specimen: Specimen, settings: Settings) -> None:
        # Each of these four has a cell under its finest class alone.
        self.counted: Counter[CellClass] = Counter()
        self.unconfirmed: Counter[CellClass] = Counter()  # of the counted
        self.outside: Counter[CellClass] = Counter()  # the counting area
        waiting: Counter[CellClass] = Counter()  # of the counted
        self.awaiting_review = 0
        alike = Counter(
            (cell.subtype or cell.label, cell.exclusion, cell.reviewer is None, cell.awaiting_review)
            for cell in specimen.cells
        )
        for (cell_class, exclusion, unconfirmed, awaiting), count in alike.items():
            self.awaiting_review += count * awaiting
            if exclusion is None:
                self.counted[cell_class] += count
                self.unconfirmed[cell_class] += count * unconfirmed
                waiting[cell_class] += count * awaiting
            elif exclusion is Exclusion.OUTSIDE_AREA:
                self.outside[cell_class] += count

        self.smudge_rule = specimen.smudge_rule or settings.smudge_cells
        self.counts = _by_line(self.counted, self.smudge_rule)
        self.waiting = _by_line(waiting, self.smudge_rule)
        self.leukocytes = _leukocytes(self.counts)
        self.undecided = waiting.total()
        self.decided = self.leukocytes - _leukocytes(self.waiting)
        many_smudges = self.is_above(self.counted[Label.SMUDGE], settings.flag_above[Label.SMUDGE])
        self.smudge_undecided = many_smudges and specimen.smudge_rule is None
        every_cell_seen = self.counted and not self.unconfirmed.total()
        self.assessed = set(Label) if every_cell_seen else set(specimen.provenance.assessed)

    def is_above(self, count: int, per_hundred: float) -> bool:
        return 100 * count > per_hundred * self.leukocytes

    def share(self, cell_class: CellClass, rounded: float) -> Line:
        line = self.per_hundred(cell_class)
        if line.percent is None:
            return line
        after_review = None
        if self.undecided:
            # The extremes: every waiting cell turns out to be a leukocyte, and none or all are of this class.
            sure, most = line.count - line.awaiting_review, self.decided + self.undecided
            after_review = Span(100 * sure / most, 100 * (sure + self.undecided) / most)
        return replace(
            line,
            shown=printed(rounded, 1, seen=line.count > 0),
            interval=exact_interval(line.count, self.leukocytes),
            after_review=after_review,
            with_smudge=self._over_smudge_rules(cell_class) if self.smudge_undecided else None,
        )

    def part(self, subtype: Subtype, whole: float) -> Line:
        """A subtype never shows as more than its class, which is rounded to `whole` so that the lines add to 100."""
        alone = self.counts[subtype] == self.counts[subtype.label]
        line = self.share(subtype, whole if alone else min(whole, 100 * self.counts[subtype] / self.leukocytes))
        return replace(line, part_of=subtype.label)

    def per_hundred(self, cell_class: CellClass) -> Line:
        count = self.counts[cell_class]
        assessed = isinstance(cell_class, Subtype) or cell_class in self.assessed
        line = Line(cell_class, count, self.waiting[cell_class], assessed, NO_RESULT)
        if not assessed and not count:
            return replace(line, shown=NOT_ASSESSED)
        if not self.leukocytes:
            return line
        percent = 100 * count / self.leukocytes
        return replace(line, percent=percent, shown=printed(percent, 1, seen=count > 0))

    def _over_smudge_rules(self, cell_class: CellClass) -> Span:
        tallies = [_by_line(self.counted, rule) for rule in SmudgeRule]
        shares = [100 * counts[cell_class] / _leukocytes(counts) for counts in tallies if _leukocytes(counts)]
        return Span(min(shares), max(shares))


def _by_line(finest: Counter[CellClass], rule: SmudgeRule) -> Counter[CellClass]:
    """Add each subtype to its label, and the smudge cells to the label that they count as."""
    counts = finest.copy()
    for subtype in Subtype:
        counts[subtype.label] += finest[subtype]
    if rule.counts_as is not Label.SMUDGE:
        counts[rule.counts_as] += finest[Label.SMUDGE]
    return counts


def _leukocytes(counts: Counter[CellClass]) -> int:
    return sum(counts[label] for label in LEUKOCYTES)
