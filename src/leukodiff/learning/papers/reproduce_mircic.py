"""Repeat the experiments of Mirčić and Jorgovanović."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from leukodiff.classes import Label
from leukodiff.learning.evaluate.scores import Share
from leukodiff.learning.evaluate.text import markdown
from leukodiff.learning.papers import trials
from leukodiff.learning.papers.examples import Example, examples
from leukodiff.learning.papers.rprop import fit_network
from leukodiff.learning.papers.train import Table, deal
from leukodiff.learning.papers.trials import Detections
from leukodiff.methods.fitted import Classes, Reals
from leukodiff.methods.mircic import MircicSteps, network
from leukodiff.methods.mircic.method import LABELS

PAPER_CELLS = 100  # of each class, half of them to train
PAPER = {
    "Four balanced classes, half to train: accuracy": "86%",
    "The same with the paper's 100 cells a class": "86%",
    "Referred by the outputs' rule": "",
    "Accuracy on the rest": "",
    "Cells found": "99%",
    "Cells found and not then taken for dirt": "",
    "False detections taken for a cell": "about 4%",
}


def reproduce_mircic(data: Path, most: int | None = None, seed: int = 0) -> Iterator[str]:
    """Yield the results as Markdown tables."""
    following, matrix = _experiments(data, MircicSteps(), most, seed)
    fixed, _ = _experiments(data, MircicSteps(published=True), most, seed)
    header = ["", "The paper", "Here", "Here, one fixed threshold"]
    title = f"Mirčić: classes on `{trials.CROPS}`, finding on `{trials.FIELDS}` test"
    yield markdown(title, header, zip(PAPER, PAPER.values(), following, fixed, strict=True))
    yield trials.confusion_markdown("Mirčić: the test half", matrix, LABELS)


def _experiments(data: Path, steps: MircicSteps, most: int | None, seed: int) -> tuple[list[Share], Classes]:
    crops = Table([e for e, _ in examples(trials.crops_of(data, [*LABELS, Label.PLATELET], most), steps)], LABELS)
    truth, outputs = _halves(crops, None, seed)
    few_truth, few_outputs = _halves(crops, PAPER_CELLS, seed)
    right, few_right = outputs.argmax(axis=1) == truth, few_outputs.argmax(axis=1) == few_truth
    sure = np.array([network.is_sure(row) for row in outputs])
    seen = _detections(data, steps, seed)
    shares = [
        *map(Share.of, (right, few_right, ~sure, right[sure])),
        Share(seen.found, seen.cells),
        Share(seen.kept, seen.cells),
        Share(seen.false_kept, seen.false),
    ]
    return shares, trials.confusion(truth, outputs.argmax(axis=1))


def _outputs(training: Table, tested: list[Example], seed: int) -> Reals:
    layers = fit_network(training.features, training.groups(), deal(training.classes, 5, seed) == 0, seed)
    return network.activations(layers, np.array([example.features for example in tested]))[-1]


def _halves(crops: Table, most: int | None, seed: int) -> tuple[Classes, Reals]:
    """Balance the classes, train on one half, and return the true classes and the outputs of the other's cells."""
    rng = np.random.default_rng(seed)
    each = min(*np.bincount(crops.classes)[: len(LABELS) - 1], most or len(crops.classes))
    training: list[int] = []
    tested: list[int] = []
    for index, label in enumerate(crops.labels):
        rows = rng.permutation(np.flatnonzero(crops.classes == index))[:each]
        training += rows[::2].tolist()
        tested += [] if label == Label.ARTEFACT else rows[1::2].tolist()
    table = Table([crops.examples[row] for row in training], LABELS)
    return crops.classes[tested], _outputs(table, [crops.examples[row] for row in tested], seed)


def _detections(data: Path, steps: MircicSteps, seed: int) -> Detections:
    """As in the paper, the network that rejects dirt learns from fields of the same laboratory."""
    training, tested = (
        [example for example, _ in examples(trials.as_users_bring(data / trials.FIELDS, splits), steps)]
        for splits in (trials.FITTING, ["test"])
    )
    table = Table(training, LABELS)
    return Detections.tally(tested, [table.labels[i] for i in _outputs(table, tested, seed).argmax(axis=1)])
