"""What a method saw in one cell, before anything is decided. It is stored unchanged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Evidence:
    classes: tuple[str, ...]  # the model's own, which may be finer than the labels
    probabilities: NDArray[np.float32]  # one for each class, adding to 1, from this cell alone
    embedding: NDArray[np.float32]  # a network's features, or the measurements of a paper's method
    strangeness: float  # out-of-distribution score: above 1, the cell is unlike those that the model learnt from
