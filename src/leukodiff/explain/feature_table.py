"""The papers' features of a counted specimen's cells, as a table."""

from typing import Any

from leukodiff.cells import PICTURE_UM, RgbArray
from leukodiff.differential.result import Result
from leukodiff.errors import InputError
from leukodiff.images.colour import resize
from leukodiff.methods.mircic import MircicSteps
from leukodiff.methods.protocol import Traits
from leukodiff.methods.ramesh import RameshSteps
from leukodiff.smear.quality import MEASURING_MPP, even_picture

STEPS: dict[str, MircicSteps | RameshSteps] = {"mircic": MircicSteps(), "ramesh": RameshSteps()}
SAMPLE = 32  # cells, from which the thresholds for the specimen are set


def features(result: Result, method: str = "ramesh") -> list[dict[str, Any]]:
    """Return a row for each counted cell: its id, source and label, then one paper's features.

    `result` comes from `leukodiff.count` or `leukodiff.read`, by any method. The cells' stored pictures are measured,
    so the slide is not needed. `pandas.DataFrame` and `csv.DictWriter` take the rows as they are.
    """
    if method not in STEPS:
        raise InputError(f"{method!r} has no features to list. Choose one of: {', '.join(STEPS)}.")
    steps, sources = STEPS[method], result.specimen.sources
    cells = [cell for cell in result.specimen.cells if cell.counted]
    pictures = [even_picture(cell, sources[cell.source]) for cell in cells[:: len(cells) // SAMPLE + 1]]
    side = round(PICTURE_UM / steps.traits.detection_mpp)
    steps = steps.for_specimen([resize(picture, (side, side)) for picture in pictures], centred=True)
    rows = []
    for cell in cells:
        window = _window(even_picture(cell, sources[cell.source]), steps.traits)
        values = zip(steps.feature_names, map(float, steps.measure(window)), strict=True)
        rows.append({"id": cell.id, "source": sources[cell.source].name, "label": cell.label.value, **dict(values)})
    return rows


def _window(picture: RgbArray, traits: Traits) -> RgbArray:
    side = round(traits.window_um / MEASURING_MPP)
    start = max(0, len(picture) - side) // 2
    return resize(picture[start : start + side, start : start + side], (traits.window_px, traits.window_px))
