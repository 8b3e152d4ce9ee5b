"""Step two's measurements: the paper's 19 features and the answer of step one. Sizes are in micrometres."""

from typing import NamedTuple

import cv2
import numpy as np

from leukodiff.cells import Mask, RgbArray
from leukodiff.methods import masks
from leukodiff.methods.fitted import Reals
from leukodiff.methods.ramesh.lobes import is_segmented, perimeter_of
from leukodiff.methods.ramesh.segmentation import MPP, PUBLISHED_RED_MINUS_BLUE, Segmentation, red_minus_blue


class Shape(NamedTuple):
    area: float = 0
    perimeter: float = 0
    convex_area: float = 0
    solidity: float = 0
    orientation: float = 0  # degrees from the x axis to the long axis
    eccentricity: float = 0


FEATURES = (
    *(f"{part}_{measure}" for part in ("nucleus", "cell") for measure in Shape._fields),
    "nucleus_circularity",
    "nucleus_to_cytoplasm",
    "nucleus_to_cell",
    "cytoplasm_entropy",
    "cytoplasm_red",
    "cytoplasm_green",
    "cytoplasm_blue",
    "segmented",
)
IS_SIZE = np.array([name.endswith(("area", "perimeter", "to_cytoplasm")) for name in FEATURES])


def with_log_sizes(values: Reals) -> Reals:
    """Take the logarithms of the sizes, so that an error in the scale moves large and small cells alike."""
    return np.where(IS_SIZE, np.log(np.abs(values) + 0.1), values)


def ellipse(mask: Mask) -> tuple[float, float, float]:
    """Return the long axis, orientation and eccentricity of the ellipse with the same second moments."""
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    xx, xy, yy = (moments[name] / max(moments["m00"], 1) for name in ("mu20", "mu11", "mu02"))
    spread = float(np.hypot(xx - yy, 2 * xy))
    long = (xx + yy + spread) / 2 + 1 / 12  # a pixel's own variance
    return 4 * long**0.5 * MPP, float(np.degrees(np.arctan2(2 * xy, xx - yy))) / 2, (spread / long) ** 0.5


def measure_shape(mask: Mask) -> Shape:
    if not (boundaries := masks.contours(mask)):
        return Shape()
    area, convex_area = masks.area_of(mask) * MPP**2, masks.area_of(masks.hull_of(boundaries, mask.shape)) * MPP**2
    perimeter = sum(map(perimeter_of, boundaries)) * MPP
    return Shape(area, perimeter, convex_area, area / convex_area, *ellipse(mask)[1:])


def circularity(mask: Mask, perimeter: float) -> float:
    """Return the perimeter of the tightest bounding circle over the mask's own."""
    if not perimeter:
        return 0
    _, radius = cv2.minEnclosingCircle(np.vstack(masks.contours(mask)))
    return 2 * np.pi * (radius + 0.5) * MPP / perimeter


def entropy(levels: masks.Grey) -> float:
    """Return the entropy of grey levels, in bits."""
    counts = np.bincount(levels)
    shares = counts[counts > 0] / len(levels)
    return float(-(shares * np.log2(shares)).sum())


def pink_share(window: RgbArray, cell: Mask) -> float:
    near = masks.around(cell, 4)  # as far as the smoothing reaches
    pink = red_minus_blue(window[near]) > PUBLISHED_RED_MINUS_BLUE
    return masks.area_of(cell[near] & pink) / max(masks.area_of(cell), 1)


def measure(window: RgbArray, parts: Segmentation) -> list[float]:
    """Return the values of FEATURES."""
    nucleus, cell = measure_shape(parts.nucleus), measure_shape(parts.cell)
    cytoplasm = parts.cytoplasm if parts.cytoplasm.any() else parts.cell
    return [
        *nucleus,
        *cell,
        circularity(parts.nucleus, nucleus.perimeter),
        nucleus.area / max(cell.area - nucleus.area, 1),
        nucleus.area / max(cell.area, 1),
        entropy(masks.luminance(window)[cytoplasm]),
        *cv2.mean(window, cytoplasm.view(np.uint8))[:3],
        float(is_segmented(parts.nucleus, pink_share(window, parts.cell))[0]),
    ]
