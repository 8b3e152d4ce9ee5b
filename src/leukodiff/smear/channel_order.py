"""Notice a film whose red and blue were swapped, as programs that use OpenCV often leave them.

Red cells may be pink, grey or violet, but every Romanowsky stain makes chromatin absorb more red than blue.
"""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from leukodiff.cells import Cell, Floats, RgbArray
from leukodiff.classes import LEUKOCYTES
from leukodiff.errors import NotABloodFilmError
from leukodiff.smear.stain import FLARE
from leukodiff.specimen import Source, SourceKind

T = TypeVar("T")

MOST_PICTURES = 60
FEWEST_CELLS = 3  # with fewer, it must be sure: an eosinophil's granules can be darker than its nucleus
# The blueness of nuclei. Real stains give 0.08 to 0.6, and the margin is for redder ones that have not been met.
SWAPPED, SURELY_SWAPPED = -0.15, -0.25
BLACK = 2.3  # the density of a surround, which no nucleus reaches
CLEARLY = 0.12  # by which the darkest spots of a view must be redder than neutral, and than its red cells


def check_channel_order(cells: Sequence[Cell], name: str, sources: Sequence[Source] = ()) -> None:
    """Refuse a specimen whose nuclei are red or brown, since its classes would be wrong and look sure.

    Such nuclei may not be found at all. Then the fields are judged, or whatever else was found on a slide.
    """
    leukocytes = [cell for cell in cells if cell.label in LEUKOCYTES]
    blueness = [nuclear_blueness(_decoded(cell.picture)) for cell in _some(leukocytes) if cell.picture]
    if blueness and np.median(blueness) < (SWAPPED if len(blueness) >= FEWEST_CELLS else SURELY_SWAPPED):
        raise _swapped(name)
    if len(blueness) < FEWEST_CELLS and not any(value > 0 for value in blueness):
        overviews = [source.overview for source in sources if source.overview and source.kind is not SourceKind.SLIDE]
        others = (cell.picture for cell in _some(cells))
        _check_views([_decoded(bytes(jpeg)) for jpeg in _some(overviews) or others if jpeg], name)


def _check_views(views: Sequence[RgbArray], name: str) -> None:
    """Refuse views of a film in which the darkest spots are red or brown, and the red cells bluer than they are."""
    excesses = []
    for view in views:
        density = _density(view[:: len(view) // 300 + 1, :: len(view) // 300 + 1])
        density = density[density[:, 1] < BLACK]
        if len(stained := density[density[:, 1] > 0.1]):
            darkest = _blueness(density[density[:, 1] >= np.percentile(density[:, 1], 99.7)])
            red_cells = _blueness(stained[stained[:, 1] <= np.median(stained[:, 1])])
            excesses.append(max(darkest, darkest - red_cells))
    if excesses and np.median(excesses) < -CLEARLY:
        raise _swapped(name)


def nuclear_blueness(picture: RgbArray) -> float:
    """Return the blueness of the nucleus in a cell's picture: its darkest part in green, which no swap changes."""
    margin = min(picture.shape[:2]) // 4
    middle = _density(picture).reshape(picture.shape)[margin:, margin:][: 2 * margin + 1, : 2 * margin + 1]
    return _blueness(middle[middle[..., 1] >= np.percentile(middle[..., 1], 90)])


def _density(picture: RgbArray) -> Floats:
    colours = picture.reshape(-1, 3).astype(np.float32) + FLARE
    glass = colours[colours[:, 1] >= np.percentile(colours[:, 1], 95)].mean(axis=0)
    return np.asarray(np.log(glass / colours), np.float32)


def _blueness(densities: Floats) -> float:
    """How much more red than blue is absorbed, as a share of the green."""
    red, green, blue = densities.mean(axis=0)
    return float((red - blue) / max(green, 0.2))


def _some(things: Sequence[T]) -> Sequence[T]:
    return things[:: len(things) // MOST_PICTURES + 1]


def _decoded(jpeg: bytes) -> RgbArray:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)


def _swapped(name: str) -> NotABloodFilmError:
    return NotABloodFilmError(
        f"In {name}, red and blue look swapped: the nuclei are red or brown, not purple. It gets no differential. "
        "Export it again in RGB order; if it was read with OpenCV, convert it from BGR."
    )
