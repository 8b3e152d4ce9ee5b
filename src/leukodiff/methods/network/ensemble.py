"""A model's classifiers, as a cascade: the first is asked about every cell, and the next while any doubt is left."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leukodiff.cells import Floats, RgbArray
from leukodiff.classes import DEBRIS, MACHINE_LABELS, NORMAL_LEUKOCYTES
from leukodiff.decision.verdicts import class_map
from leukodiff.evidence import Evidence
from leukodiff.methods.network.head import Head
from leukodiff.smear.runtime import Network, softmax

# No further classifier is asked once one normal class, or debris, is this likely, and a blast equivalent this unlikely.
SETTLED, UNSUSPECTED = 0.95, 0.005
UNSURE = 0.85  # under this, a cell is also seen turned, so that the way it lies does not decide
# The say that the heads as trained keep after `adapt`: enough that what they take for a blast is still referred.
TRAINED_SHARE = 0.1
FAMILIAR_SHARE = 0.995  # of the validation cells, which lie within a classifier's `furthest`
_PLAIN = np.array([np.isin(MACHINE_LABELS, group) for group in (*NORMAL_LEUKOCYTES, DEBRIS)]).T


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
        first = self.classifiers[0]
        embeddings, masks = first.network(windows)
        strange = first.head.distance(embeddings) / first.furthest
        return [
            Evidence(self.classes, self._weigh(window, embedding), embedding, float(strangeness))
            for window, embedding, strangeness in zip(windows, embeddings, strange, strict=True)
        ], masks

    def _weigh(self, window: RgbArray, embedding: Floats) -> Floats:
        classes, seen = class_map(self.classes), [embedding]
        shares = self.probabilities(seen)
        for classifier in self.classifiers[1:]:
            if (shares @ classes.fold @ _PLAIN).max() >= SETTLED and shares @ classes.blast_equivalent < UNSUSPECTED:
                return shares
            seen.append(classifier.network([window])[0][0])
            shares = self.probabilities(seen)
        if (shares @ classes.fold).max() >= UNSURE:
            return shares
        return self._turned(window, seen)

    def _turned(self, window: RgbArray, upright: Sequence[Floats]) -> Floats:
        """See it upside down, and on its two sides as well if that changes the likeliest label."""

        def turned(quarters: int) -> list[Floats]:
            return [one.network([np.rot90(window, quarters)])[0][0] for one in self.classifiers]

        views, fold = [upright, turned(2)], class_map(self.classes).fold
        if len({(self.probabilities(view) @ fold).argmax() for view in views}) > 1:
            views += [turned(1), turned(3)]
        return self.probabilities([np.mean(own, axis=0) for own in zip(*views, strict=True)])

    def probabilities(self, embeddings: Sequence[Floats]) -> Floats:
        """Pool the opinions of the classifiers that gave `embeddings`, of one cell or of many."""
        asked = list(zip(self.classifiers, embeddings, strict=False))
        total = sum(classifier.weight for classifier, _ in asked)
        now = np.sum([one.weight / total * one.head.logits(own) for one, own in asked], axis=0)
        trained = np.sum([one.weight / total * one.head.trained_logits(own) for one, own in asked], axis=0)
        return np.asarray((1 - TRAINED_SHARE) * softmax(now) + TRAINED_SHARE * softmax(trained), np.float32)
