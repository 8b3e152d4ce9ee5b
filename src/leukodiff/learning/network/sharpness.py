"""Temperature scaling, for training and for `adapt`."""

import numpy as np

from leukodiff.cells import Floats, Mask
from leukodiff.decision.verdicts import class_map
from leukodiff.smear.runtime import softmax

WRONG_LABELS = 0.01  # without this, a few errors in public labels would make every cell seem unsure


def best_sharpness(logits: Floats, possible: Mask, classes: tuple[str, ...]) -> np.float32:
    """The factor on the logits that makes the confidences honest, judged on the labels that users see."""
    fold = class_map(classes).fold
    right = possible @ fold > 0

    def surprise(sharpness: np.float32) -> float:
        return float(-np.log(((softmax(logits * sharpness) @ fold) * right).sum(axis=1) + WRONG_LABELS).mean())

    return np.float32(min(np.geomspace(0.3, 3, 61, dtype=np.float32), key=surprise))
