"""Fit either paper's classifier to labelled pictures, and write it as a model folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from leukodiff.cells import Mask
from leukodiff.classes import Label
from leukodiff.errors import InputError
from leukodiff.images.picture import open_picture
from leukodiff.learning.labelled import LabelledPicture
from leukodiff.learning.papers.examples import Example, Steps, examples
from leukodiff.learning.papers.rprop import fit_network
from leukodiff.methods.fitted import Classes, Familiarity, Groups, Reals, pack
from leukodiff.methods.mircic import MircicSteps
from leukodiff.methods.ramesh import RameshSteps
from leukodiff.methods.ramesh.discriminant import Discriminant
from leukodiff.methods.ramesh.features import with_log_sizes
from leukodiff.model_folder import check_free, write_model
from leukodiff.pipeline.picture_checks import measure_picture
from leukodiff.smear.scale import load_scale_estimator

FEWEST_CELLS = 10  # of a class; with fewer it is left out, and so "not assessed"
SCALE_ERROR = 0.1
MEASURED_PICTURES = 60  # of each set


class Table:
    """The examples of those `labels` that have enough of them, as arrays."""

    def __init__(self, found: Sequence[Example], labels: Sequence[Label]) -> None:
        counts = Counter(example.label for example in found)
        self.labels = [label for label in labels if counts[label] >= FEWEST_CELLS]
        if len(set(self.labels) - {Label.ARTEFACT}) < 2:
            names = ", ".join(label for label in labels if label != Label.ARTEFACT)
            raise InputError(f"Too few labelled cells. Give at least {FEWEST_CELLS} each of two or more of: {names}.")
        self.examples = [example for example in found if example.label in self.labels]
        self.features: Reals = np.array([example.features for example in self.examples])
        index_of: dict[Label | None, int] = {label: index for index, label in enumerate(self.labels)}
        self.classes: Classes = np.array([index_of[example.label] for example in self.examples])

    def groups(self) -> Groups:
        """Group each class by data set. A set with few cells of a class lends them to the set that has most."""
        keys = [(int(index), e.picture.dataset) for index, e in zip(self.classes, self.examples, strict=True)]
        counts = Counter(keys)
        largest = {key[0]: key for key, _ in reversed(counts.most_common())}
        keys = [key if counts[key] >= FEWEST_CELLS else largest[key[0]] for key in keys]
        group_of = {key: group for group, key in enumerate(sorted(set(keys)))}
        return Groups(np.array([group_of[key] for key in keys]), np.array([index for index, _ in group_of]))


def deal(classes: Classes, hands: int, seed: int) -> Classes:
    """Deal the cells of each class evenly into `hands` random groups, and return each cell's group."""
    order = np.lexsort((np.random.default_rng(seed).random(len(classes)), classes))
    return np.argsort(order) % hands


def validation_rows(table: Table, seed: int) -> Mask:
    """Return the `val` split, or a fifth of the cells where there is none to speak of."""
    marked = np.array([example.picture.split == "val" for example in table.examples])
    return marked if 0.03 < marked.mean() < 0.5 else deal(table.classes, 5, seed) == 0


def train_mircic(pictures: Sequence[LabelledPicture], out: Path, seed: int = 0, *, published: bool = False) -> None:
    """Fit the network. `published` keeps one fixed threshold, as in the paper."""
    steps = MircicSteps(published=published)
    table = _measure(pictures, steps, out, seed)
    layers = fit_network(table.features, table.groups(), validation_rows(table, seed), seed)
    _write(out, steps, table, {f"layer_{index}": layer for index, layer in enumerate(layers)}, seed)


def train_ramesh(pictures: Sequence[LabelledPicture], out: Path, seed: int = 0, *, published: bool = False) -> None:
    """Fit the discriminant. `published` keeps the paper's fixed thresholds."""
    steps = RameshSteps(published=published)
    table = _measure(pictures, steps, out, seed)
    table.features = with_log_sizes(table.features)
    _write(out, steps, table, vars(Discriminant.fit(table.features, table.groups())), seed)


def _measure(pictures: Sequence[LabelledPicture], steps: Steps, out: Path, seed: int) -> Table:
    check_free(out)
    useful = {*steps.traits.labels, Label.PLATELET, None}  # a field of unnamed cells, or of none, still shows dirt
    fitting = [
        picture
        for picture in pictures
        if picture.split not in ("test", "outside")
        and (not picture.cells or any(cell.label in useful for cell in picture.cells))
    ]
    return Table([example for example, _ in examples(_as_gauged(fitting, seed), steps)], steps.traits.labels)


def _as_gauged(pictures: Sequence[LabelledPicture], seed: int) -> list[LabelledPicture]:
    """Move the stated scales to where `count` would put them. It knows a scale only roughly, so add errors too."""
    estimator, rng, bias = load_scale_estimator(), np.random.default_rng(seed), {}
    for dataset in {picture.dataset for picture in pictures}:
        stated = [(one.path, one.mpp) for one in pictures if one.dataset == dataset and one.mpp]
        sample = stated[:: len(stated) // MEASURED_PICTURES + 1]
        ratios = [measure_picture(open_picture(path, str(path)), estimator).mpp / mpp for path, mpp in sample]
        bias[dataset] = float(np.median(ratios or [1]))
    return [
        replace(one, mpp=one.mpp and one.mpp * bias[one.dataset] * rng.lognormal(0, SCALE_ERROR)) for one in pictures
    ]


def _write(out: Path, steps: Steps, table: Table, arrays: dict[str, Reals], seed: int) -> None:
    cells = Counter((example.picture.dataset, example.label) for example in table.examples)
    manifest = {
        "name": out.resolve().name,
        "labels": table.labels,
        "features": steps.feature_names,
        "published_thresholds": steps.published,
        "seed": seed,
        "training_data": {name: {label: cells[name, label] for label in table.labels} for name, _ in cells},
    }
    known = Familiarity.fit(table.features, table.groups())
    write_model(out, steps.traits.name, manifest, pack(arrays | vars(known)))
