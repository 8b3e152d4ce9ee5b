"""Make the classifiers' confidence honest, and set the thresholds of referral, on validation cells."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from leukodiff.cells import PICTURE_UM, Floats, Mask, RgbArray
from leukodiff.classes import LEUKOCYTES
from leukodiff.decision.verdicts import class_map
from leukodiff.learning.network.cell_samples import WINDOW_PX, WINDOW_UM, CellSampler, plain_window
from leukodiff.learning.network.scenes import Scene
from leukodiff.learning.network.sharpness import best_sharpness
from leukodiff.learning.network.targets import TRAINED_CLASSES, possible_classes
from leukodiff.learning.network.workers import in_processes
from leukodiff.methods.network.ensemble import FAMILIAR_SHARE, Classifier, Ensemble
from leukodiff.methods.network.head import Head
from leukodiff.smear.lighting import even_lighting
from leukodiff.smear.runtime import Network
from leukodiff.smear.stain import nuclear_density, stain_of

ANCHORS = 4000
BLASTS_CAUGHT = 0.98
RULE_OUT_RANGE = 0.02, 0.1  # wrong labels among the blasts must not drive the threshold to nothing


class Trained(NamedTuple):
    network: Network
    weights: Floats  # (embedding, classes)
    bias: Floats
    weight: float  # in the ensemble


def calibrate(
    trained: Sequence[Trained], sampler: CellSampler, val: Sequence[Scene], seed: int
) -> tuple[Ensemble, dict[str, Any]]:
    """Return the ensemble, and what the manifest says of it.

    Each validation cell is seen twice, as it is and augmented, since users' cells will be like neither exactly.
    """
    classes, cells = class_map(TRAINED_CLASSES), [scene for scene in val if scene.name]

    def embedded(window: RgbArray) -> list[Floats]:
        return [one.network([window])[0][0] for one in trained]

    def anchor(number: int) -> tuple[Mask, list[Floats]]:
        sample = sampler(np.random.default_rng([seed, 0, number]))
        return sample.possible > 0, embedded(sample.pixels)

    def views(number: int) -> list[list[Floats]]:
        augmented = sampler.augmented(cells[number], np.random.default_rng([seed, 1, number]), 1)
        return [embedded(plain_window(cells[number])), embedded(augmented.pixels)]

    anchor_classes, anchors = zip(
        *in_processes(anchor, range(min(ANCHORS, 4 * len(sampler.cells.scenes)))), strict=True
    )
    embeddings = list(np.concatenate(list(in_processes(views, range(len(cells))))).swapaxes(0, 1))  # by classifier
    possible = np.repeat([possible_classes(scene.name or "") for scene in cells], 2, axis=0)
    logits = [own @ one.weights + one.bias for one, own in zip(trained, embeddings, strict=True)]
    pooled = np.average(logits, axis=0, weights=[one.weight for one in trained])
    sharpness, classifiers = best_sharpness(pooled, possible, TRAINED_CLASSES), []
    for (network, weights, bias, weight), own, known in zip(
        trained, embeddings, np.swapaxes(anchors, 0, 1), strict=True
    ):
        layer = weights * sharpness, bias * sharpness
        head = Head(*layer, known, np.array(anchor_classes), *layer)
        furthest = round(float(np.quantile(head.distance(own), FAMILIAR_SHARE)), 4)
        classifiers.append(Classifier(network, head, weight, furthest))
    ensemble = Ensemble(TRAINED_CLASSES, tuple(classifiers))

    blasts = ~(possible & ~classes.blast_equivalent).any(axis=1)
    suspicions = ensemble.probabilities(embeddings)[blasts] @ classes.blast_equivalent
    rule_out = np.clip(np.quantile(suspicions, 1 - BLASTS_CAUGHT) if blasts.any() else 0, *RULE_OUT_RANGE)
    mix = ensemble.probabilities([classifier.head.anchors for classifier in classifiers]).mean(axis=0)
    return ensemble, {
        "training_mix": [round(share, 5) for share in mix.tolist()],
        "rules": {"rule_out": round(float(rule_out), 4)},
    }


def known_stains(scenes: Sequence[Scene]) -> list[tuple[float, ...]]:
    """The stain of each training specimen, or of each set that names no specimens."""
    specimens: dict[tuple[str, str], list[Floats]] = defaultdict(list)
    mpp = WINDOW_UM / WINDOW_PX
    for scene in scenes:
        densities = specimens[scene.dataset, scene.group]
        if scene.label in LEUKOCYTES and len(densities) < 60:
            picture = plain_window(scene, round(PICTURE_UM / mpp))  # lit on its own, as a stored picture will be
            densities.append(nuclear_density(even_lighting(picture, mpp), mpp))
    return [stain_of(densities) for densities in specimens.values() if len(densities) >= 10]
