"""Make the classifier's confidence honest, and set the thresholds of referral, on validation cells."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from leukodiff.cells import LEUKOCYTES, PICTURE_UM, Floats, Label, Mask
from leukodiff.learning.network.cell_samples import WINDOW_PX, WINDOW_UM, CellSampler, Recipe, plain_window
from leukodiff.learning.network.scenes import Scene
from leukodiff.learning.network.targets import possible_kinds
from leukodiff.methods.network.head import Head, Thresholds, alarm
from leukodiff.methods.network.kinds import BLAST, FOLD, KINDS, PROMYELOCYTE
from leukodiff.smear.lighting import even_lighting
from leukodiff.smear.runtime import Network, softmax
from leukodiff.smear.stain import nuclear_density, stain_of

ANCHORS = 4000
# Training shows rare classes far more often than blood does. These log odds give back a part of the difference.
COMMONNESS = {
    Label.NEUTROPHIL: 0.7,
    Label.LYMPHOCYTE: 0.3,
    Label.EOSINOPHIL: -0.7,
    Label.NUCLEATED_RED_CELL: -0.5,
    Label.SMUDGE: -0.4,
}
ALARMS_CAUGHT = 0.99
LOWEST_ALARM, HIGHEST_ALARM = 0.02, 0.1  # wrong labels among the blasts must not drive the threshold to nothing
FAMILIAR_SHARE = 0.995


def calibrate(
    classifier: Network, weights: Floats, bias: Floats, train: Sequence[Scene], val: Sequence[Scene], seed: int
) -> tuple[Head, Thresholds]:
    """Each validation cell is seen twice, as it is and disguised, since users' cells will be like neither exactly."""
    rng = np.random.default_rng(seed)
    sampler = CellSampler(train, Recipe())
    anchors = [sampler(rng) for _ in range(min(ANCHORS, 4 * len(train)))]
    bias = bias + np.array([COMMONNESS.get(label, 0) for label, _ in KINDS.values()], np.float32)

    cells = [scene for scene in val if scene.name]
    windows = [plain_window(scene) for scene in cells] + [sampler.augmented(scene, rng, 1).pixels for scene in cells]
    embeddings = classifier(windows)[0]
    possible = np.array([possible_kinds(scene.name or "") for scene in cells] * 2)
    sharpness = best_sharpness(embeddings @ weights + bias, possible)
    layer = weights * sharpness, bias * sharpness
    head = Head(*layer, classifier([a.pixels for a in anchors])[0], np.array([a.possible > 0 for a in anchors]), *layer)

    alarming = (possible[:, BLAST] | possible[:, PROMYELOCYTE]) & (possible.sum(axis=1) == 1)
    alarms = alarm(head.kinds(embeddings[alarming]))
    level = np.quantile(alarms, 1 - ALARMS_CAUGHT) if len(alarms) else LOWEST_ALARM
    return head, Thresholds(
        alarming=round(float(np.clip(level, LOWEST_ALARM, HIGHEST_ALARM)), 4),
        familiar=round(float(np.quantile(head.familiarity(embeddings[: len(cells)]), 1 - FAMILIAR_SHARE)), 4),
    )


def best_sharpness(logits: Floats, possible: Mask) -> np.float32:
    """Temperature scaling, judged on the labels that users see."""
    right = possible @ FOLD > 0

    def surprise(sharpness: float) -> float:
        shares = softmax(logits * np.float32(sharpness)) @ FOLD
        return float(-np.log((shares * right).sum(axis=1) + 1e-3).mean())

    return np.float32(minimize_scalar(surprise, bounds=(0.3, 3)).x)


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
