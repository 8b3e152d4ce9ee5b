"""Lay cells out on glass and photograph them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from leukodiff.cells import Box, Floats, Mask, Point, RgbArray
from leukodiff.classes import NORMAL_LEUKOCYTES, Label
from leukodiff.demo.nucleated import draw_nucleated
from leukodiff.demo.red_cells import RED_CELL_UM, draw_platelet, draw_red_cell
from leukodiff.demo.sketch import SKETCH_MPP
from leukodiff.errors import InputError

GLASS_COLOUR = (246, 241, 238)
CELL_SPACING_UM = 24.0
EDGE_MARGIN_UM = 12.0


@dataclass(frozen=True, eq=False)
class DrawnCell:
    label: Label
    centre: Point
    box: Box
    cell_mask: Mask  # these two have the size of `box`
    nucleus_mask: Mask


@dataclass(frozen=True, eq=False)
class DrawnSmear:
    pixels: RgbArray
    mask: NDArray[np.uint8]  # 0 background, 128 cytoplasm, 255 nucleus
    mpp: float
    cells: tuple[DrawnCell, ...]  # in the order of the labels asked for


def draw_smear(
    seed: int | Generator = 0,
    size: tuple[int, int] = (800, 600),
    mpp: float = 0.2,
    labels: Sequence[Label] = NORMAL_LEUKOCYTES,
    *,
    centres: Sequence[tuple[float, float]] | None = None,
    crowding: float = 1.0,
) -> DrawnSmear:
    """Draw a field of `size` (width, height) pixels with one nucleated cell for each of `labels`.

    The cells lie apart and clear of the edge, unless `centres` places them. `crowding` scales the number of red cells:
    0 is bare glass, 1 a monolayer, and from about 1.5 they pile up.
    """
    rng = np.random.default_rng(seed)
    if centres is None:
        centres = _scatter(rng, size, mpp, len(labels))
    stain = np.zeros((size[1], size[0], 3), np.float32)
    mask = np.zeros(stain.shape[:2], np.uint8)
    placed = [
        _add_nucleated(stain, mask, label, Point(*centre), rng, mpp)
        for label, centre in zip(labels, centres, strict=True)
    ]
    _add_red_cells_and_platelets(stain, mask, rng, mpp, crowding)
    return DrawnSmear(_photograph(stain, rng, mpp), mask, mpp, tuple(placed))


def draw_cell(
    label: Label, rng: int | Generator = 0, mpp: float = 0.2, side_um: float = 36.0
) -> tuple[RgbArray, NDArray[np.uint8]]:
    """Return a crop with one cell in its middle among red cells, and its mask (0, 128 cytoplasm, 255 nucleus)."""
    side = round(side_um / mpp)
    smear = draw_smear(rng, (side, side), mpp, [label], centres=[(side / 2, side / 2)])
    return smear.pixels, smear.mask


def _scatter(rng: Generator, size: tuple[int, int], mpp: float, count: int) -> list[tuple[float, float]]:
    room = np.maximum(np.array(size) - 2 * EDGE_MARGIN_UM / mpp, 0)
    centres: list[tuple[float, float]] = []
    for x, y in (rng.random((200 * count, 2)) - 0.5) * room + np.array(size) / 2:
        if all(np.hypot(x - other[0], y - other[1]) * mpp > CELL_SPACING_UM for other in centres):
            centres.append((float(x), float(y)))
        if len(centres) == count:
            break
    if len(centres) < count:
        raise InputError(f"{count} cells do not fit in {size[0]} x {size[1]} pixels. Draw a larger field.")
    return centres


def _rescale(sketched: Floats, mpp: float) -> Floats:
    side = max(1, round(len(sketched) * SKETCH_MPP / mpp))
    how = cv2.INTER_AREA if mpp >= SKETCH_MPP else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(sketched, (side, side), interpolation=how), np.float32)


def _overlap(box: Box, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """Return the part that `box` shares with a field, as slices of the field and of the box."""
    top, bottom = (min(max(y, 0), shape[0]) for y in (box.y, box.y + box.height))
    left, right = (min(max(x, 0), shape[1]) for x in (box.x, box.x + box.width))
    return np.s_[top:bottom, left:right], np.s_[top - box.y : bottom - box.y, left - box.x : right - box.x]


def _add_nucleated(
    stain: Floats, mask: NDArray[np.uint8], label: Label, centre: Point, rng: Generator, mpp: float
) -> DrawnCell:
    figure = draw_nucleated(label, rng)
    cell, nucleus = _rescale(figure.cell, mpp) > 0.5, _rescale(figure.nucleus, mpp) > 0.5
    square = Box.around(centre, len(cell))
    in_field, in_square = _overlap(square, mask.shape)
    stain[in_field] += _rescale(figure.stain, mpp)[in_square]
    mask[in_field] = np.maximum(mask[in_field], np.where(nucleus, 255, 128 * cell)[in_square])
    x, y, width, height = cv2.boundingRect(cell.astype(np.uint8))
    tight = np.s_[y : y + height, x : x + width]
    return DrawnCell(label, centre, Box(square.x + x, square.y + y, width, height), cell[tight], nucleus[tight])


def _add_red_cells_and_platelets(
    stain: Floats, mask: NDArray[np.uint8], rng: Generator, mpp: float, crowding: float
) -> None:
    """Drop cells at random, keeping those that land on free glass. A few sketches, turned over, serve for all."""
    height, width = mask.shape
    area_um2 = width * height * mpp**2
    room = cv2.distanceTransform((mask == 0).astype(np.uint8), cv2.DIST_L2, 3) * mpp
    red_cell_gap = 0.96 * RED_CELL_UM / max(1, crowding)
    platelet_room = room.copy()
    places = []
    free = (room > 0.45 * RED_CELL_UM).astype(np.uint8)
    for x, y in rng.integers((width, height), size=(round(area_um2 / 14 * crowding**2), 2)).tolist():
        if free[y, x]:
            places.append(Point(x, y))
            cv2.circle(free, (x, y), round(red_cell_gap / mpp), 0, cv2.FILLED)
            cv2.circle(platelet_room, (x, y), round(0.62 * RED_CELL_UM / mpp), 0, cv2.FILLED)
    _stamp(stain, [_rescale(draw_red_cell(rng), mpp) for _ in places[:40]], places, rng)

    tries = rng.integers((width, height), size=(rng.poisson(area_um2 / 350 * min(crowding, 1)), 2)).tolist()
    places = [Point(x, y) for x, y in tries if platelet_room[y, x] > 3]
    _stamp(stain, [_rescale(draw_platelet(rng), mpp) for _ in places[:12]], places, rng)


def _stamp(stain: Floats, figures: Sequence[Floats], places: Sequence[Point], rng: Generator) -> None:
    for index, (place, turns) in enumerate(zip(places, rng.integers(4, size=len(places)), strict=True)):
        figure = np.rot90(figures[index % len(figures)], turns)
        in_field, in_square = _overlap(Box.around(place, len(figure)), stain.shape)
        stain[in_field] += figure[in_square]


def _photograph(stain: Floats, rng: Generator, mpp: float) -> RgbArray:
    """Shine the lamp through the stain, soften it as an oil objective does, and add the camera's noise."""
    light = cv2.GaussianBlur(np.exp(-stain) * np.array(GLASS_COLOUR, np.float32), (0, 0), max(0.08 / mpp, 0.3))
    grain = 1.2 * rng.standard_normal((*stain.shape[:2], 1), np.float32)
    return np.asarray(np.clip(light + grain + 0.5, 0, 255), np.uint8)
