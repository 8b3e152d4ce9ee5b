"""What the repeats of both papers share: their data, their scores and their tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from leukodiff.classes import LEUKOCYTES, Label
from leukodiff.learning.evaluate.text import markdown
from leukodiff.learning.labelled import LabelledPicture, read_labelled
from leukodiff.learning.papers.examples import Example
from leukodiff.methods.fitted import Classes

CROPS, FIELDS, OUTLINES = "pbc", "krd", "cvblog"  # the folders in DATA that stand in for the papers' own pictures
FITTING = ("train", "val")


def crops_of(data: Path, labels: Sequence[Label], most: int | None) -> list[LabelledPicture]:
    """Return up to `most` crops of each class. The test split is kept for the shipped models."""
    seen: Counter[Label | None] = Counter()
    chosen = []
    for picture in read_labelled(data / CROPS, FITTING):
        label = picture.cells[0].label if picture.cells else None
        seen[label] += 1
        if label in labels and (most is None or seen[label] <= most):
            chosen.append(picture)
    return chosen


def as_users_bring(folder: Path, splits: Sequence[str] | None = None) -> list[LabelledPicture]:
    """Return a set without its stated scale, so that it is measured as in `count`. Some sets mix magnifications."""
    return [replace(picture, mpp=None) for picture in read_labelled(folder, splits)]


def confusion(truth: Classes, answers: Classes) -> Classes:
    """Rows are the true classes."""
    matrix = np.zeros((max(truth.max(), answers.max()) + 1,) * 2, np.intp)
    np.add.at(matrix, (truth, answers), 1)
    return matrix[: truth.max() + 1]


@dataclass(frozen=True)
class Detections:
    cells: int
    found: int
    kept: int  # found, and not then taken for dirt
    false: int
    false_kept: int

    @classmethod
    def tally(cls, found: Sequence[Example], answers: Sequence[Label]) -> "Detections":
        kept = np.array([answer in LEUKOCYTES for answer in answers], bool)
        real = np.array([example.cell is not None for example in found], bool)
        seen = np.array([example.found for example in found], bool)
        return cls(*(int(mask.sum()) for mask in (real, real & seen, real & seen & kept, ~real, ~real & kept)))


def confusion_markdown(title: str, matrix: Classes, labels: Sequence[Label]) -> str:
    names = [label.display_name for label in labels]
    rows = [(names[index], *row, f"{row[index] / row.sum():.1%}") for index, row in enumerate(matrix)]
    return markdown(title, ["Truth", *names[: matrix.shape[1]], "Recall"], rows)
