"""The classes that a new model learns, and what a cell's label says about them."""

from functools import cache

import numpy as np

from leukodiff.cells import Mask
from leukodiff.classes import LEUKOCYTES, MODEL_CLASSES, Label
from leukodiff.learning.labelled import NAMES

_WHOLLY_DIVIDED = (Label.NEUTROPHIL, Label.IMMATURE_GRANULOCYTE, Label.OTHER_LEUKOCYTE)  # among finer classes
TRAINED_CLASSES = tuple(str(name) for name in MODEL_CLASSES if name not in _WHOLLY_DIVIDED)


@cache
def possible_classes(name: str, classes: tuple[str, ...] = TRAINED_CLASSES) -> Mask:
    """Mark each of `classes` that a cell labelled `name` may be: a "neutrophil" is a band or a segmented one."""
    if name in classes:
        return np.isin(classes, name)
    label, subtype = NAMES[name]
    if subtype and subtype in classes:
        return np.isin(classes, subtype)
    # A class that the model lacks says only that the cell is a leukocyte.
    for labels in ((label,), LEUKOCYTES):
        if (possible := np.array([MODEL_CLASSES[own].label in labels for own in classes])).any():
            break
    return possible
