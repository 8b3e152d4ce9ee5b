"""All three methods on the same cells, through the same pipeline as `count`."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from leukodiff.classes import LEUKOCYTES, NORMAL_LEUKOCYTES, Label
from leukodiff.learning.evaluate.matching import Match, are_crops, run_trial
from leukodiff.learning.evaluate.scores import Share, is_referred
from leukodiff.learning.evaluate.text import markdown
from leukodiff.learning.labelled import read_labelled
from leukodiff.learning.papers.reproduce_ramesh import PAPER_MIX
from leukodiff.learning.papers.trials import CROPS
from leukodiff.methods.mircic.method import LABELS
from leukodiff.methods.registry import METHODS
from leukodiff.pipeline.options import CountOptions

OTHER_SETS = ("jhu", "munich", "krd", "raabin", "raabin_b", "bccd", "jtsc")


def side_by_side(data: Path) -> Iterator[str]:
    """Yield Markdown tables for the shipped models, on the test and outside pictures of the sets that `data` holds."""
    runs: dict[str, list[list[Match]]] = {}
    speeds = []
    for name in [CROPS, *(name for name in OTHER_SETS if (data / name).is_dir())]:
        pictures = read_labelled(data / name, ["test", "outside"])
        for method in METHODS:
            options, start = CountOptions(method=method, crops=are_crops(pictures)), time.perf_counter()
            runs.setdefault(name, []).append(run_trial(pictures, options).matches)
            if name == CROPS:
                speeds.append(f"{len(pictures) / (time.perf_counter() - start):.0f}")

    recalls = [[_recall(matches, label) for label in NORMAL_LEUKOCYTES] for matches in runs[CROPS]]
    weightings = {
        "Mean recall, Mirčić's four classes": [label in LABELS for label in NORMAL_LEUKOCYTES],
        "Mean recall, five classes": [True] * len(NORMAL_LEUKOCYTES),
        "Accuracy at Ramesh's mix": PAPER_MIX.tolist(),
    }
    rows = [[name, *(f"{np.average(row, weights=by):.1%}" for row in recalls)] for name, by in weightings.items()]
    yield markdown(f"`{CROPS}` test", ["", *METHODS], [*rows, ["Crops a second", *speeds]])

    rows = [
        [f"`{name}`", str(len(_of(run[0], *NORMAL_LEUKOCYTES))), *map(_outcomes, run)] for name, run in runs.items()
    ]
    yield markdown("Normal cells: right / referred / wrong and not referred", ["Set", "Cells", *METHODS], rows)

    pooled = [[match for run in runs.values() for match in run[index]] for index in range(len(METHODS))]
    rows = [
        [
            label.display_name,
            *(str(Share.of(is_referred(match.found) for match in _of(matches, label))) for matches in pooled),
        ]
        for label in LEUKOCYTES
        if label not in LABELS and _of(pooled[0], label)
    ]
    yield markdown("Referred, of the classes that a paper's method does not know", ["", *METHODS], rows)


def _of(matches: list[Match], *labels: Label) -> list[Match]:
    return [match for match in matches if match.truth and match.truth.label in labels]


def _is_right(match: Match) -> bool:
    return match.found is not None and match.truth is not None and match.found.label == match.truth.label


def _recall(matches: list[Match], label: Label) -> float:
    right = Share.of(map(_is_right, _of(matches, label)))
    return right.part / max(right.whole, 1)


def _outcomes(matches: list[Match]) -> str:
    """A missed cell is wrong, and nobody is asked about it."""
    normal = _of(matches, *NORMAL_LEUKOCYTES)
    unseen = sum(not _is_right(match) and not is_referred(match.found) for match in normal)
    counts = sum(map(_is_right, normal)), sum(is_referred(match.found) for match in normal), unseen
    return " / ".join(f"{count / max(len(normal), 1):.1%}" for count in counts)
