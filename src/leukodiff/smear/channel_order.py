"""Notice a film whose red and blue were swapped, as programs that use OpenCV often leave them.

Red cells may be pink, grey or violet, but every Romanowsky stain makes chromatin absorb more red than blue.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from leukodiff.cells import Cell, RgbArray
from leukodiff.classes import LEUKOCYTES
from leukodiff.errors import NotABloodFilmError
from leukodiff.smear.stain import FLARE

MOST_CELLS = 60
FEWEST_CELLS = 3  # with fewer, it must be sure: an eosinophil's granules can be darker than its nucleus
SWAPPED, SURELY_SWAPPED = -0.05, -0.25  # the median of `nuclear_blueness`; real stains give 0.08 to 0.6


def check_channel_order(cells: Sequence[Cell], name: str) -> None:
    """Refuse a specimen whose nuclei are red or brown, since its classes would be wrong and look sure."""
    leukocytes = [cell for cell in cells if cell.label in LEUKOCYTES and cell.picture]
    sample = leukocytes[:: len(leukocytes) // MOST_CELLS + 1]
    pictures = [cv2.imdecode(np.frombuffer(cell.picture, np.uint8), cv2.IMREAD_COLOR_RGB) for cell in sample]
    blueness = [nuclear_blueness(np.asarray(picture, np.uint8)) for picture in pictures]
    if blueness and np.median(blueness) < (SWAPPED if len(sample) >= FEWEST_CELLS else SURELY_SWAPPED):
        raise NotABloodFilmError(
            f"In {name}, red and blue look swapped: the nuclei are red or brown, not purple. It gets no differential. "
            "Export it again in RGB order; if it was read with OpenCV, convert it from BGR."
        )


def nuclear_blueness(picture: RgbArray) -> float:
    """Return how much more red than blue the nucleus in a cell's picture absorbs, as a share of the green."""
    side = len(picture)
    colours = picture.reshape(-1, 3)
    glass = colours[colours[:, 1] >= np.percentile(colours[:, 1], 95)].mean(axis=0)
    middle = picture[side // 4 : side - side // 4, side // 4 : side - side // 4].reshape(-1, 3)
    nucleus = middle[middle[:, 1] <= np.percentile(middle[:, 1], 10)].mean(axis=0)  # green is the same either way
    red, green, blue = np.log((glass + FLARE) / (nucleus + FLARE))
    return float((red - blue) / max(green, 0.2))
