"""Judge a specimen as a whole. Where the machine is out of its depth, say why."""

from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np

from leukodiff.cells import Cell, Referral, RgbArray, Verdict
from leukodiff.classes import LEUKOCYTES
from leukodiff.smear.lighting import even_lighting
from leukodiff.smear.stain import nuclear_density, stain_of
from leukodiff.specimen import Flag, Severity, Source

SAMPLE = 24  # cells
MEASURING_MPP = 0.25
FURTHEST_STAIN = 0.08  # from the nearest stain of training, as `stain_of` measures them
WIDEST_EDGE_UM = 2.0  # films in focus measure 0.9 to 1.4
COARSEST_MPP = 0.62  # a 20x scan is 0.5
MOST_UNSURE, UNSURE_BELOW = 0.3, 0.8
SHEET_UM, SHEET_NEIGHBOURS = 12.0, 5  # a cell with so many others this near is hemmed in


class Model(Protocol):
    """The part of a method's traits that is needed here."""

    @property
    def known_stains(self) -> Sequence[Sequence[float]]: ...
    @property
    def outdated(self) -> bool: ...


def quality_flags(cells: Sequence[Cell], sources: Sequence[Source], traits: Model) -> list[Flag]:
    """`cells` have their verdicts."""
    flags = []
    if traits.outdated:
        message = "The model descends from leukodiff-1. Adapting the model that now ships would do better."
        flags.append(Flag("outdated_model", Severity.NOTE, message))
    leukocytes = [cell for cell in cells if cell.counted and cell.label in LEUKOCYTES]
    if not leukocytes:
        return flags
    windows = [even_picture(cell, sources[cell.source]) for cell in leukocytes[:: -(-len(leukocytes) // SAMPLE)]]
    mpp = float(np.median([sources[cell.source].scale.mpp for cell in leukocytes]))
    unsure = sum(cell.verdict is not None and _is_unsure(cell.verdict) for cell in leukocytes)
    if mpp > COARSEST_MPP:
        message = f"At {mpp:.2f} µm a pixel, the cells show too little detail. Magnify more."
        flags.append(Flag("too_few_pixels", Severity.WARNING, message))
    elif np.median([edge_width_um(window) for window in windows]) > WIDEST_EDGE_UM:
        flags.append(Flag("poor_focus", Severity.WARNING, "The cells are blurred. Focus again if you can."))
    elif unsure > max(3, MOST_UNSURE * len(leukocytes)):
        message = "The model is unsure of many cells. Look through those that it did not refer, too."
        flags.append(Flag("unfamiliar_cells", Severity.WARNING, message))
    if _has_sheet(leukocytes, sources):
        message = "Leukocytes lie packed in a sheet, where a few can be missed. Look at the field, and add any."
        flags.append(Flag("cell_sheet", Severity.WARNING, message))
    if traits.known_stains and stain_distance(stain_in(windows), traits.known_stains) > FURTHEST_STAIN:
        message = "The stain is unlike those that the model learnt. Adapting the model can teach it."
        flags.append(Flag("unfamiliar_stain", Severity.NOTE, message))
    return flags


def _has_sheet(cells: Sequence[Cell], sources: Sequence[Source]) -> bool:
    places = np.array([[*cell.picture_box.centre, cell.source] for cell in cells])
    places[:, :2] *= [[sources[cell.source].scale.mpp] for cell in cells]
    x, y, source = places[np.lexsort((places[:, 0], places[:, 2]))].T
    neighbours = np.zeros(len(cells), int)
    for step in range(1, len(cells)):  # in this order, only the next few cells can be near
        across = np.where(source[step:] == source[:-step], x[step:] - x[:-step], np.inf)
        if across.min() >= SHEET_UM:
            break
        near = np.hypot(across, y[step:] - y[:-step]) < SHEET_UM
        neighbours[step:] += near
        neighbours[:-step] += near
    return bool(neighbours.max() >= SHEET_NEIGHBOURS)


def _is_unsure(verdict: Verdict) -> bool:
    return verdict.referral is Referral.UNFAMILIAR or verdict.confidence < UNSURE_BELOW


def even_picture(cell: Cell, source: Source) -> RgbArray:
    """Return the cell's stored picture, evenly lit, at MEASURING_MPP."""
    side = max(8, round(cell.picture_box.width * source.scale.mpp / MEASURING_MPP))
    picture = np.asarray(cv2.imdecode(np.frombuffer(cell.picture, np.uint8), cv2.IMREAD_COLOR_RGB))
    pixels = cv2.resize(picture, (side, side), interpolation=cv2.INTER_CUBIC)
    return even_lighting(np.asarray(pixels, np.uint8), MEASURING_MPP)


def stain_in(windows: Sequence[RgbArray]) -> tuple[float, ...]:
    return stain_of([nuclear_density(window, MEASURING_MPP) for window in windows])


def stain_distance(stain: Sequence[float], known_stains: Sequence[Sequence[float]]) -> float:
    return float(np.linalg.norm(np.array(known_stains) - stain, axis=1).min())


def edge_width_um(window: RgbArray) -> float:
    """The cell's contrast over its steepest slopes: how far an edge takes to get from light to dark."""
    margin = max(0, len(window) // 2 - round(7 / MEASURING_MPP))
    green = cv2.GaussianBlur(window[..., 1].astype(np.float32), (0, 0), 0.7)[
        margin : -margin or None, margin : -margin or None
    ]
    darkest, lightest = np.percentile(green, [3, 97])
    steepest = np.percentile(np.hypot(*np.gradient(green)), 98)
    return float((lightest - darkest) / (steepest + 1e-3) * MEASURING_MPP)
