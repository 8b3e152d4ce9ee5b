"""A model's classifiers. The small one is asked about every cell, and the large one about all but the plainest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leukodiff.cells import Floats, RgbArray
from leukodiff.classes import MACHINE_LABELS, Label
from leukodiff.decision.verdicts import class_map
from leukodiff.evidence import Evidence
from leukodiff.methods.network.head import Head
from leukodiff.smear.runtime import Network, softmax

SETTLED = 0.98  # the probability of a neutrophil from which no further classifier is asked
UNSURE = 0.85  # under this, a cell is also seen turned, so that the way it lies does not decide
# The say that the heads as trained keep after `adapt`: enough that what they take for a blast is still referred.
TRAINED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Classifier:
    network: Network  # gives the embedding; the first of an ensemble also gives the masks
    head: Head
    weight: float  # of its log odds in the ensemble's
    furthest: float  # the distance from the anchors beyond which a cell is strange


@dataclass(frozen=True, eq=False)
class Ensemble:
    classes: tuple[str, ...]
    classifiers: tuple[Classifier, ...]

    def look(self, windows: Sequence[RgbArray]) -> tuple[list[Evidence], Floats]:
        """Return each window's evidence, and its mask logits."""
        first, fold = self.classifiers[0], class_map(self.classes).fold
        embeddings, masks = first.network(windows)
        seen: list[list[Floats]] = [[embedding] for embedding in embeddings]  # by cell, then by classifier
        neutrophil = (softmax(first.head.logits(embeddings)) @ fold)[:, MACHINE_LABELS.index(Label.NEUTROPHIL)]
        for index in np.flatnonzero(neutrophil < SETTLED).tolist():
            window = windows[index]
            seen[index] += [classifier.network([window])[0][0] for classifier in self.classifiers[1:]]
            if (self.probabilities(seen[index]) @ fold).max() < UNSURE:
                turned = [np.rot90(window, turns) for turns in (1, 2, 3)]
                seen[index] = [
                    (embedding + classifier.network(turned)[0].sum(axis=0)) / 4
                    for embedding, classifier in zip(seen[index], self.classifiers, strict=True)
                ]
        strange = first.head.distance(np.array([own[0] for own in seen])) / first.furthest
        return [
            Evidence(self.classes, self.probabilities(own), own[0], float(strangeness))
            for own, strangeness in zip(seen, strange, strict=True)
        ], masks

    def probabilities(self, embeddings: Sequence[Floats]) -> Floats:
        """Pool the opinions of the classifiers that gave `embeddings`, of one cell or of many."""
        asked = list(zip(self.classifiers, embeddings, strict=False))
        total = sum(classifier.weight for classifier, _ in asked)
        now = np.sum([one.weight / total * one.head.logits(own) for one, own in asked], axis=0)
        trained = np.sum([one.weight / total * one.head.trained_logits(own) for one, own in asked], axis=0)
        return np.asarray((1 - TRAINED_SHARE) * softmax(now) + TRAINED_SHARE * softmax(trained), np.float32)
