"""Non-maximum suppression: one centre for each cell."""

import numpy as np

from leukodiff.cells import Floats


def suppress(places: Floats, strengths: Floats, nearest: float) -> Floats:
    """Return the (x, y) `places`, the strongest first, less each that is within `nearest` of a stronger one."""
    kept: list[int] = []
    for index in np.argsort(-strengths, kind="stable"):
        if not kept or np.hypot(*(places[kept] - places[index]).T).min() >= nearest:
            kept.append(index)
    return np.asarray(places[kept], np.float32)
