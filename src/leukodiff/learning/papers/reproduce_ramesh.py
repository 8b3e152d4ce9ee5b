"""Repeat the experiments of Ramesh et al., and those that they leave for the future."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from leukodiff.cells import Mask, RgbArray
from leukodiff.classes import NORMAL_LEUKOCYTES, Label
from leukodiff.learning.evaluate.scores import Share
from leukodiff.learning.evaluate.text import markdown
from leukodiff.learning.papers import trials
from leukodiff.learning.papers.examples import Example, examples
from leukodiff.learning.papers.train import Table, deal
from leukodiff.learning.papers.trials import Detections
from leukodiff.methods import masks
from leukodiff.methods.fitted import Classes, Groups, Reals
from leukodiff.methods.ramesh import RameshSteps, comparison
from leukodiff.methods.ramesh.discriminant import Discriminant

PAPER_MIX = np.array([1312, 409, 121, 69, 8])  # the rows of its Table 2, in the order of NORMAL_LEUKOCYTES
FOLDS = 10
WELL_SEGMENTED = 0.85  # Dice
OURS, COMPARISON = "Two steps, 40x", "Comparison method"
FOLLOWING, PUBLISHED = RameshSteps(), RameshSteps(published=True)
PAPER_FINDING = {
    "Cells missed": "none",
    "Cells missed or taken for noise": "",
    "False detections": "10.25%",
    "False detections after the noise class": "removed by hand",
    f"Well segmented, `{trials.FIELDS}`": "93.08%",
    f"Well segmented, `{trials.OUTLINES}`": "93.08%",
}


def reproduce_ramesh(data: Path, most: int | None = None, seed: int = 0) -> Iterator[str]:
    """Yield the results as Markdown tables."""
    crops: list[Example] = []
    variants = defaultdict(list)
    for example, window in examples(trials.crops_of(data, [*NORMAL_LEUKOCYTES, Label.PLATELET], most), FOLLOWING):
        crops.append(example)
        if example.label in NORMAL_LEUKOCYTES:
            for name, values in _variants(window, example.features).items():
                variants[name].append(values)
    classes = Table(crops, NORMAL_LEUKOCYTES).classes
    matrices = {name: cross_validate(np.array(rows), classes, seed) for name, rows in variants.items()}
    yield markdown(
        f"Ramesh: ten folds of {len(classes)} `{trials.CROPS}` cells",
        ["", "Accuracy at the paper's mix", "Mean recall"],
        [
            ("The paper (Table 2)", "93.9%", "86.7%"),
            ("The paper's comparison method (Table 1)", "88.5%", "75.1%"),
            *((name, *_accuracies(matrix)) for name, matrix in matrices.items()),
        ],
    )
    for name in (OURS, COMPARISON):
        yield trials.confusion_markdown(name, matrices[name], NORMAL_LEUKOCYTES)

    published_crops = [example for example, _ in examples([crop.picture for crop in crops], PUBLISHED)]
    here, published = _finding(data, FOLLOWING, crops), _finding(data, PUBLISHED, published_crops)
    yield markdown(
        f"Ramesh: finding on `{trials.FIELDS}` test, and cells with Dice above {WELL_SEGMENTED}",
        ["", "The paper", "Here", "Here, published thresholds"],
        zip(PAPER_FINDING, PAPER_FINDING.values(), here, published, strict=True),
    )


def _variants(window: RgbArray, features: list[float]) -> dict[str, list[float]]:
    halved = cv2.resize(window, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    as_20x = np.asarray(cv2.resize(halved, window.shape[:2], interpolation=cv2.INTER_CUBIC), np.uint8)
    return {
        OURS: features,
        "Two steps, 20x": FOLLOWING.measure(as_20x),
        "Without step one": features[:-1],
        "Published thresholds": PUBLISHED.measure(window),
        COMPARISON: comparison.measure(window, *comparison.segment(window)),
    }


def cross_validate(features: Reals, classes: Classes, seed: int) -> Classes:
    """Return the confusion matrix of ten stratified folds."""
    folds, answers = deal(classes, FOLDS, seed), np.zeros_like(classes)
    for fold in range(FOLDS):
        held = folds == fold
        discriminant = Discriminant.fit(features[~held], Groups.one_a_class(classes[~held]))
        answers[held] = discriminant.posteriors(features[held]).argmax(axis=1)
    return trials.confusion(classes, answers)


def _accuracies(matrix: Classes) -> tuple[str, str]:
    recalls = matrix.diagonal() / matrix.sum(axis=1)
    return f"{np.average(recalls, weights=PAPER_MIX):.1%}", f"{recalls.mean():.1%}"


def _finding(data: Path, steps: RameshSteps, crops: list[Example]) -> list[Share]:
    fitting = [example for example, _ in examples(trials.as_users_bring(data / trials.FIELDS, trials.FITTING), steps)]
    table = Table(crops + fitting, steps.traits.labels)
    tested = list(examples(trials.as_users_bring(data / trials.FIELDS, ["test"]), steps))
    posteriors = Discriminant.fit(table.features, table.groups()).posteriors(np.array([e.features for e, _ in tested]))
    seen = Detections.tally([e for e, _ in tested], [table.labels[index] for index in posteriors.argmax(axis=1)])
    outlined = []
    for cells in (tested, list(examples(trials.as_users_bring(data / trials.OUTLINES), steps))):
        dices = [_dice(e, steps.segment(window).cell) for e, window in cells if e.cell and e.picture.mask]
        outlined.append(Share.of(dice > WELL_SEGMENTED for dice in dices))
    return [
        Share(seen.cells - seen.found, seen.cells),
        Share(seen.cells - seen.kept, seen.cells),
        Share(seen.false, seen.found + seen.false),
        Share(seen.false_kept, seen.kept + seen.false_kept),
        *outlined,
    ]


def _dice(example: Example, cell: Mask) -> float:
    """Compare in the picture's own pixels, with the part of its mask that the outline overlaps most."""
    assert example.picture.mask
    with Image.open(example.picture.mask) as mask:
        truth = np.asarray(mask.convert("L")) > 0
        ours = Image.new("L", mask.size)
    ours.paste(Image.fromarray(cell.view(np.uint8) * 255).resize(example.box[2:]), example.box[:2])
    drawn = np.asarray(ours) > 127
    truth = masks.main_part(truth, drawn)
    return 2 * masks.area_of(truth & drawn) / max(masks.area_of(truth) + masks.area_of(drawn), 1)
