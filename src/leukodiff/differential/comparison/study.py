"""Manual counts set against ours, specimen by specimen and then class by class."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from leukodiff.classes import LEUKOCYTES, PER_HUNDRED, REVIEWER_ONLY, Label, Subtype
from leukodiff.differential.comparison import statistics
from leukodiff.differential.comparison.manual import FULL, ManualCount, ManualTable
from leukodiff.differential.intervals import exact_interval
from leukodiff.differential.lines import MIN_LEUKOCYTES, some
from leukodiff.differential.result import Result
from leukodiff.errors import InputError

MAX_SPECIMENS = 5000  # the regression weighs every pair of specimens
FEW_SPECIMENS = 40


@dataclass(frozen=True)
class Counted:
    """One of our specimens. Its results keep no cells, so that thousands fit in memory."""

    folder: str
    before: Result
    after: Result | None  # None until its review is finished

    @property
    def name(self) -> str:
        return (self.after or self.before).specimen.details.specimen_id


@dataclass(frozen=True)
class Pair:
    specimen: str
    manual: float
    manual_cells: int
    ours: float
    our_cells: int
    per_hundred: bool

    @property
    def inside(self) -> bool:
        counts = self.manual, self.manual_cells, self.ours, self.our_cells
        return statistics.inside_envelope(*counts, per_hundred=self.per_hundred)


@dataclass(frozen=True)
class Share:
    count: int
    total: int
    percent: statistics.Estimate | None

    @classmethod
    def of(cls, outcomes: Sequence[bool]) -> "Share":
        count, total = sum(outcomes), len(outcomes)
        return cls(
            count, total, statistics.Estimate(100 * count / total, *exact_interval(count, total)) if total else None
        )


@dataclass(frozen=True)
class Agreement:
    pairs: tuple[Pair, ...]
    regression: statistics.Regression | None
    differences: statistics.Differences | None
    concordance: float | None
    inside_envelope: Share


@dataclass(frozen=True)
class Detection:
    sensitivity: Share
    specificity: Share
    missed: tuple[str, ...]
    false_alarms: tuple[str, ...]


@dataclass(frozen=True)
class Stage:
    specimens: int
    classes: Mapping[Label, Agreement]
    abnormal: Mapping[str, Detection]  # by what "abnormal" means


@dataclass(frozen=True)
class Study:
    table: str
    models: tuple[str, ...]
    stages: Mapping[str, Stage]  # before_review, and after_review once a review is finished
    only_in_table: tuple[str, ...]
    only_in_results: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def cautions(self) -> list[str]:
        unmatched = {"In the table, with no result": self.only_in_table, "Not in the table": self.only_in_results}
        return [*(f"{where}: {', '.join(names)}." for where, names in unmatched.items() if names), *self.notes]


def compare(table: ManualTable, specimens: Sequence[Counted]) -> Study:
    readings, unmatched = _match(table, specimens)
    if not readings:
        raise InputError(
            f"No specimen of {table.name} (such as {table.counts[0].specimen!r}) matches a result "
            f"(such as {specimens[0].name!r}). Use the specimen ids or the folders' names."
        )
    if len(readings) > MAX_SPECIMENS:
        raise InputError(f"{table.name} matches over {MAX_SPECIMENS:,} specimens. Compare them in parts.")
    matched = [(_pooled(specimens[index].name, counts), specimens[index]) for index, counts in readings.items()]
    matched.sort(key=lambda match: match[0].specimen)
    stages = {"before_review": _stage([(manual, ours.before) for manual, ours in matched], reviewed=False)}
    if reviewed := [(manual, ours.after) for manual, ours in matched if ours.after]:
        stages["after_review"] = _stage(reviewed, reviewed=True)

    provenances = [ours.before.specimen.provenance for _, ours in matched]
    models = sorted({f"{run.method} {run.model_name}, {run.model_checksum}" for run in provenances})
    cautions = {
        "Counted more than once by hand, and pooled": [
            specimens[i].name for i, counts in readings.items() if counts[1:]
        ],
        f"Fewer than {MIN_LEUKOCYTES} leukocytes": [
            o.name for _, o in matched if 0 < o.before.leukocytes < MIN_LEUKOCYTES
        ],
        "No result, so not compared": [ours.name for _, ours in matched if not ours.before.leukocytes],
        "Review not finished, so not under “after review”": [o.name for _, o in matched if reviewed and not o.after],
    }
    notes = [*table.notes, *(f"{caution}: {', '.join(names)}." for caution, names in cautions.items() if names)]
    notes += _not_compared(table, stages)
    notes += ["These results come from more than one model."] if models[1:] else []
    notes += [f"Only {some(len(matched), 'specimen')}: expect wide intervals."] if len(matched) < FEW_SPECIMENS else []
    left_over = tuple(specimen.name for index, specimen in enumerate(specimens) if index not in readings)
    return Study(table.name, tuple(models), stages, tuple(unmatched), left_over, tuple(notes))


def _not_compared(table: ManualTable, stages: Mapping[str, Stage]) -> list[str]:
    """Name each class that the table gives and a stage could not use."""
    typed = [label for label in Label if any(label in count.percent for count in table.counts)]
    return [
        f"Not compared {name.replace('_', ' ')}, because leukodiff had not assessed them: {', '.join(missing)}."
        for name, stage in stages.items()
        if (missing := [label.plural for label in typed if label not in stage.classes])
    ]


def _match(table: ManualTable, specimens: Sequence[Counted]) -> tuple[dict[int, list[ManualCount]], list[str]]:
    """Return the manual counts of each specimen by its index, and the names that match none."""

    def loosely(name: str) -> str:
        """Spreadsheets drop the leading zeros of a number, and people change case and spacing."""
        return re.sub(r"^0+(?=\d+$)", "", "".join(name.casefold().split()))

    ways: list[tuple[Callable[[str], str], defaultdict[str, list[int]]]] = []
    for key in (str, loosely):
        for names in ([specimen.name for specimen in specimens], [specimen.folder for specimen in specimens]):
            ways.append((key, defaultdict(list)))
            for index, name in enumerate(names):
                ways[-1][1][key(name)].append(index)
    readings, unmatched = defaultdict(list), []
    for count in table.counts:
        found = [indexes for key, by_key in ways if (indexes := by_key.get(key(count.specimen)))]
        if not found:
            unmatched.append(count.specimen)
        elif found[0][1:]:
            folders = " and ".join(specimens[index].folder for index in found[0])
            raise InputError(f"{table.name}: {count.specimen!r} matches the results in {folders}. Keep one of them.")
        else:
            readings[found[0][0]].append(count)
    return readings, unmatched


def _pooled(name: str, counts: Sequence[ManualCount]) -> ManualCount:
    """Several people's counts of one film make one larger count."""
    cells = sum(count.cells for count in counts)
    classes = [cell_class for cell_class in counts[0].percent if all(cell_class in count.percent for count in counts)]
    percent = {
        cell_class: sum(count.percent[cell_class] * count.cells for count in counts) / cells for cell_class in classes
    }
    verdicts = [count.abnormal for count in counts if count.abnormal is not None]
    return ManualCount(name, cells, percent, any(verdicts) if verdicts else None)


def _stage(matched: Sequence[tuple[ManualCount, Result]], *, reviewed: bool) -> Stage:
    matched = [(manual, result) for manual, result in matched if result.leukocytes]
    classes = {}
    for label in (*LEUKOCYTES, *PER_HUNDRED):
        outside = label in PER_HUNDRED
        pairs = [
            Pair(manual.specimen, round(manual.percent[label], 9), manual.cells, ours, result.leukocytes, outside)
            for manual, result in matched
            if label in manual.percent and (ours := _our_percent(result, label, reviewed=reviewed)) is not None
        ]
        if pairs:
            x, y = np.array([(pair.manual, pair.ours) for pair in pairs]).T
            fits = statistics.passing_bablok(x, y), statistics.bland_altman(x, y), statistics.concordance(x, y)
            classes[label] = Agreement(tuple(pairs), *fits, Share.of([pair.inside for pair in pairs]))
    verdicts: defaultdict[str, dict[str, tuple[bool, bool]]] = defaultdict(dict)
    for manual, result in matched:
        for meaning, both in _verdicts(manual, result).items():
            verdicts[meaning][manual.specimen] = both
    return Stage(len(matched), classes, {meaning: _detection(verdicts[meaning]) for meaning in sorted(verdicts)})


def _our_percent(result: Result, label: Label, *, reviewed: bool = False) -> float | None:
    if line := result.differential.get(label) or result.per_hundred.get(label):
        return line.percent
    # A finished review that found none of a reviewer's own classes has reported none.
    return 0.0 if (reviewed and label in REVIEWER_ONLY) or label not in result.not_assessed else None


def _verdicts(manual: ManualCount, result: Result) -> dict[str, tuple[bool, bool]]:
    """Return, for each meaning of "abnormal" that the table allows, whether the manual count is and whether ours is."""
    verdicts = {}
    staged = [cell_class for cell_class in Subtype if cell_class.label is Label.IMMATURE_GRANULOCYTE]
    percent = dict(manual.percent)
    if sum(percent.get(label, 0) for label in LEUKOCYTES) >= FULL and not percent.get(Label.OTHER_LEUKOCYTE):
        percent = dict.fromkeys(LEUKOCYTES, 0.0) | percent  # no room is left for a class without a column
    if Label.IMMATURE_GRANULOCYTE in percent:  # as in our own flags, its rule is for cells of unknown stage
        percent[Label.IMMATURE_GRANULOCYTE] -= sum(percent.get(cell_class, 0) for cell_class in staged)
    rules = result.settings.flag_above
    flagged = {flag.code for flag in result.flags} & set(rules)
    if looked_for := {cell_class for cell_class in rules if cell_class in percent}:
        theirs = any(round(percent[cell_class], 6) > rules[cell_class] for cell_class in looked_for)
        looked_for |= set(staged) if Label.IMMATURE_GRANULOCYTE in looked_for else set()
        verdicts["abnormal_cells"] = theirs, bool(flagged & looked_for)
    usual = {
        label: span for label, span in (result.ranges.percent if result.ranges else {}).items() if label in percent
    }
    if usual:
        ours = {label: value for label in usual if (value := _our_percent(result, label)) is not None}
        verdicts["abnormal_distribution"] = (
            any(not span.low <= round(percent[label], 6) <= span.high for label, span in usual.items()),
            any(not usual[label].low <= value <= usual[label].high for label, value in ours.items()),
        )
    if manual.abnormal is not None:
        ours_is = bool(flagged) or verdicts.get("abnormal_distribution", (False, False))[1]
        verdicts["abnormal"] = manual.abnormal, ours_is
    elif verdicts:
        verdicts["abnormal"] = any(theirs for theirs, _ in verdicts.values()), any(we for _, we in verdicts.values())
    return verdicts


def _detection(verdicts: Mapping[str, tuple[bool, bool]]) -> Detection:
    return Detection(
        sensitivity=Share.of([ours for theirs, ours in verdicts.values() if theirs]),
        specificity=Share.of([not ours for theirs, ours in verdicts.values() if not theirs]),
        missed=tuple(name for name, (theirs, ours) in verdicts.items() if theirs and not ours),
        false_alarms=tuple(name for name, (theirs, ours) in verdicts.items() if ours and not theirs),
    )
