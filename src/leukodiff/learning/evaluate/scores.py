"""The figures of a trial. A missed cell is wrong, and all labels are open."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from leukodiff.cells import Box, Cell, Exclusion, Mask, Polygon
from leukodiff.classes import BLAST_EQUIVALENTS, DEBRIS, LEUKOCYTES, NORMAL_LEUKOCYTES, REVIEWER_ONLY, Label, Subtype
from leukodiff.differential.intervals import exact_interval
from leukodiff.images.inputs import open_image
from leukodiff.learning.evaluate.matching import Match

MISSED = "missed"
FEWEST_FOR_MEAN = 10
REFERRAL_RATES = (0, 5, 10, 20, 30, 50)


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    @classmethod
    def of(cls, facts: Iterable[object]) -> "Share":
        counts = Counter(map(bool, facts))
        return cls(counts[True], counts.total())

    @property
    def percent(self) -> float:
        return 100 * self.part / self.whole

    def __str__(self) -> str:
        if not self.whole:
            return "–"
        low, high = exact_interval(self.part, self.whole)
        return f"{self.percent:.1f}% ({low:.1f}–{high:.1f}; {self.part}/{self.whole})"


@dataclass(frozen=True)
class Scores:
    shares: dict[str, Share]
    mean_recall: float | None  # percent, over classes with at least FEWEST_FOR_MEAN cells
    recall: dict[str, Share]
    precision: dict[str, Share]
    subtype_recall: dict[str, Share]
    confusion: dict[str, dict[str, int]]  # truth, then answer
    error_by_referral: dict[int, Share]  # among the rest, when this percentage, the least confident, is referred
    dice: dict[str, float]
    calibration_error: float | None  # between confidence and accuracy, in percentage points, over ten bins
    differential_error: dict[str, float]  # the worst class of each group, in percentage points


@dataclass(frozen=True)
class _Answer:
    truth: Label
    subtype: Subtype | None
    cell: Cell | None
    group: str

    @property
    def said(self) -> str:
        return self.cell.label if self.cell else MISSED

    @property
    def right(self) -> bool:
        return self.said == self.truth

    @property
    def referred(self) -> bool:
        return is_referred(self.cell)


def is_referred(cell: Cell | None) -> bool:
    """A second view of a cell awaits nobody, so it is judged as if it were the only one."""
    if cell and cell.exclusion is Exclusion.DUPLICATE:
        cell = replace(cell, exclusion=None)
    return cell is not None and cell.awaiting_review


def _answers(matches: Sequence[Match]) -> list[_Answer]:
    return [
        _Answer(m.truth.label, m.truth.subtype, m.found, m.picture.group) for m in matches if m.truth and m.truth.label
    ]


def score(matches: Sequence[Match], *, crops: bool, outlines: bool = True) -> Scores:
    labelled = _answers(matches)
    answers = [answer for answer in labelled if answer.truth not in REVIEWER_ONLY]
    normal = [answer for answer in answers if answer.truth in NORMAL_LEUKOCYTES]
    alarming = [a for a in answers if (a.subtype or a.truth) in BLAST_EQUIVALENTS]
    shares = {
        **({} if crops else _finding(matches)),
        "right, all classes": Share.of(a.right for a in answers),
        "right, normal classes": Share.of(a.right for a in normal),
        "normal cells referred": Share.of(a.referred for a in normal),
        "normal cells right when not referred": Share.of(a.right for a in normal if not a.referred),
        "blasts and promyelocytes referred": Share.of(a.referred for a in alarming),
        "plasma cells referred": Share.of(a.referred for a in labelled if a.truth is Label.PLASMA_CELL),
        "lymphocytes called blast": Share.of(a.said == Label.BLAST for a in answers if a.truth is Label.LYMPHOCYTE),
    }
    labels = [label for label in Label if any(label in (a.truth, a.said) for a in answers)]
    recall = {str(label): Share.of(a.right for a in answers if a.truth is label) for label in labels}
    common = [share.percent for share in recall.values() if share.whole >= FEWEST_FOR_MEAN]
    return Scores(
        {name: share for name, share in shares.items() if share.whole},
        float(np.mean(common)) if common else None,
        recall,
        {str(label): Share.of(a.right for a in answers if a.said == label) for label in labels},
        {
            str(subtype): Share.of(a.cell and a.cell.subtype is subtype for a in answers if a.subtype is subtype)
            for subtype in Subtype
            if any(a.subtype is subtype for a in answers)
        },
        {str(label): dict(Counter(str(a.said) for a in answers if a.truth is label)) for label in labels},
        _error_by_referral(answers),
        _dice(matches) if outlines else {},
        _calibration_error(answers),
        _differential_errors(answers),
    )


def labels_unchanged(first: Sequence[Match], second: Sequence[Match]) -> Share:
    """Compare two trials of the same pictures, one of them resized or turned."""
    labels = [[m.found.label if m.found else MISSED for m in trial if m.truth] for trial in (first, second)]
    return Share.of(before == after for before, after in zip(*labels, strict=True))


def _finding(matches: Sequence[Match]) -> dict[str, Share]:
    nucleated = [m for m in matches if m.truth and m.truth.label not in DEBRIS]

    def counted(match: Match) -> bool:
        return match.found is not None and match.found.counted and match.found.label in LEUKOCYTES

    return {
        "labelled cells found": Share.of(m.found and m.found.label not in DEBRIS for m in nucleated),
        "labelled cells counted as leukocytes": Share.of(map(counted, nucleated)),
        "counted leukocytes that are not labelled": Share.of(m.truth is None for m in matches if counted(m)),
    }


def _error_by_referral(answers: Sequence[_Answer]) -> dict[int, Share]:
    # A missed cell cannot be referred, so it stays to the last.
    ranked = sorted(answers, key=lambda a: a.cell.verdict.confidence if a.cell and a.cell.verdict else 2)
    return {
        rate: Share.of(not a.right for a in ranked[len(ranked) * rate // 100 :]) for rate in REFERRAL_RATES if ranked
    }


def _calibration_error(answers: Sequence[_Answer]) -> float | None:
    said = [(a.cell.verdict.confidence, a.right) for a in answers if a.cell and a.cell.verdict]
    if not said:
        return None
    confidence, right = np.array(said).T
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    return float(100 * np.abs(gaps).sum() / len(said))


def _differential_errors(answers: Sequence[_Answer]) -> dict[str, float]:
    def percentages(labels: Iterable[str]) -> dict[str, float]:
        counts = Counter(label for label in labels if label in LEUKOCYTES)
        return {label: 100 * counts[label] / max(1, counts.total()) for label in LEUKOCYTES}

    errors = {}
    for group in sorted({a.group for a in answers if a.group}):
        truth = percentages(a.truth for a in answers if a.group == group)
        said = percentages(a.said for a in answers if a.group == group and a.cell and a.cell.counted)
        errors[group] = max(abs(truth[label] - said[label]) for label in truth)
    return errors


def _dice(matches: Sequence[Match]) -> dict[str, float]:
    """The mean overlap of outlines with masks, on pictures with one labelled cell. A missed cell scores 0."""
    overlaps = defaultdict(list)
    for match in matches:
        repeat = match.found and match.found.exclusion is Exclusion.DUPLICATE  # it is not outlined a second time
        if match.truth and not repeat and match.picture.mask and len(match.picture.cells) == 1:
            image = open_image(match.picture.mask)
            mask = image.read(Box(0, 0, image.width, image.height), (image.width, image.height))[..., 0]
            image.close()
            outline = match.found.outline if match.found else None
            overlaps["cell"].append(_overlap([outline.cell] if outline else [], mask > 64))
            if (mask > 191).any():
                overlaps["nucleus"].append(_overlap(outline.nucleus if outline else [], mask > 191))
    return {part: float(np.mean(values)) for part, values in overlaps.items()}


def _overlap(polygons: Sequence[Polygon], truth: Mask) -> float:
    fine = 5  # OpenCV also fills the pixels that an edge merely touches, so draw finer and take the middle ones
    drawn = np.zeros(np.multiply(truth.shape, fine), np.uint8)
    for polygon in polygons:
        cv2.fillPoly(drawn, [np.round(polygon * fine - 0.5).astype(np.int32)], (1,))
    inside = drawn[fine // 2 :: fine, fine // 2 :: fine] > 0
    return float(2 * (inside & truth).sum() / max(1, inside.sum() + truth.sum()))
