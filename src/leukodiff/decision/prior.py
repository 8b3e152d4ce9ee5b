"""Class priors: how common each class is in blood, and in this specimen.

Training shows a model rare classes far more often than blood holds them, so in a new stain it takes monocytes for
immature cells and lymphocytes for blasts. Bayes' rule swaps the training mix for the specimen's own, which is estimated
from all its cells by expectation-maximisation.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from leukodiff.classes import LEUKOCYTES, MODEL_CLASSES, NORMAL_LEUKOCYTES, Label

Shares = NDArray[np.float64]

# Roughly, of all that is detected in a film that reaches a laboratory. Any other class is RARE.
ORDINARY_BLOOD = {
    "segmented_neutrophil": 0.52,
    "band": 0.05,
    "lymphocyte": 0.28,
    "reactive_lymphocyte": 0.015,
    "monocyte": 0.065,
    "eosinophil": 0.03,
    "basophil": 0.007,
    "metamyelocyte": 0.002,
    "myelocyte": 0.002,
    "blast": 0.01,  # more than blood holds, so that a clear blast is called one even when it is alone
    "nucleated_red_cell": 0.002,
    "smudge": 0.01,
    "platelet": 0.01,
    "artefact": 0.02,
}
RARE = 0.001
LEAST_TRAINED = 0.04  # dividing by a smaller share would turn the noise in a rare class into evidence
ORDINARY_CELLS = 20  # the weight, in cells, that pulls a specimen's mix towards ordinary blood
MOST_ROUNDS = 50


def with_prior(evidence: Shares, witnesses: Shares, classes: Sequence[str], training_mix: Sequence[float]) -> Shares:
    """Return the (cells, classes) probabilities of `evidence` in a specimen that holds the cells `witnesses`.

    The specimen only moves probability among the leukocytes, so whether a cell is one never depends on the others.
    """
    ordinary, leukocyte, normal = _tables(tuple(classes))
    trained = np.maximum(training_mix, LEAST_TRAINED)
    # Halfway, because the model is surer of itself in a new laboratory than it should be.
    tempered = np.sqrt(ordinary / trained)
    alone = _normalised(evidence * tempered)
    witnessed = _normalised(witnesses * tempered) @ leukocyte
    mix = _specimen_mix(witnesses[:, leukocyte] / trained[leukocyte], witnessed, ordinary[leukocyte])
    shares = np.zeros_like(alone)
    shares[:, leukocyte] = _normalised(evidence[:, leukocyte] * mix / trained[leukocyte])
    # Among the normal classes the ratio stays fixed. Otherwise one systematic error would feed on itself.
    shares[:, normal] = _normalised(alone[:, normal]) * (shares @ normal)[:, None]
    return np.where(leukocyte, shares * (alone @ leukocyte)[:, None], alone)


def _specimen_mix(likelihoods: Shares, weights: Shares, ordinary: Shares) -> Shares:
    mix = ordinary = _normalised(ordinary)
    for _ in range(MOST_ROUNDS):
        last, mix = mix, _normalised(weights @ _normalised(likelihoods * mix) + ORDINARY_CELLS * ordinary)
        if np.abs(mix / last - 1).max() < 0.01:
            break
    return mix


@cache
def _tables(classes: tuple[str, ...]) -> tuple[Shares, NDArray[np.bool_], NDArray[np.bool_]]:
    labels: list[Label] = [MODEL_CLASSES[name].label for name in classes]
    ordinary = np.array([ORDINARY_BLOOD.get(name, RARE) for name in classes])
    usual = np.array([name in ORDINARY_BLOOD for name in classes])
    return ordinary, np.isin(labels, LEUKOCYTES), np.isin(labels, NORMAL_LEUKOCYTES) & usual


def _normalised(values: Shares) -> Shares:
    values = values + 1e-30
    return np.asarray(values / values.sum(axis=-1, keepdims=True))
