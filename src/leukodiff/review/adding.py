"""Add a cell that the machine missed, or one of a clump, without counting any cell twice."""

import math
from dataclasses import replace

import cv2

from leukodiff.cells import Box, Cell, Exclusion, Point, Referral
from leukodiff.classes import DEBRIS, Label
from leukodiff.errors import InputError
from leukodiff.morphology import Lineage
from leukodiff.review.originals import Original, Originals, original_of
from leukodiff.specimen import Source
from leukodiff.store import Editor
from leukodiff.store.read import read_picture

RIM_UM = 1.5  # a cross this close to a cell's outline is on that cell; the centre of a touching cell is further off
APART_UM = 4.0  # no two leukocytes' centres are closer, even in a clump


def cell_at_cross(editor: Editor, originals: Originals, number: int, cross: Point) -> Cell:
    """Return the new cell, outlined by the shipped network if that sees one there and no other."""
    original = _original_under(editor, number, cross)
    cells = editor.state.cells.values()
    in_clump = any(cell.source == number and is_clump(cell) and _holds(cell.box, cross) for cell in cells)
    if listed := listed_cell_at(editor, number, cross, in_clump=in_clump):
        raise InputError(f"That is cell {listed.id}, which is listed already. Change its class instead.")
    cell = originals.cell_at(original, cross, outlined=not in_clump)
    if cell.outline and (not _holds(cell.box, cross) or listed_cell_at(editor, number, cell.box.centre)):
        cell = originals.cell_at(original, cross, outlined=False)  # the network took a neighbour
    exclusion = None if in_counting_area(original.source, cross) else Exclusion.OUTSIDE_AREA
    return replace(cell, source=number, exclusion=exclusion)


def example_at(editor: Editor, originals: Originals, number: int, point: Point, lineage: Lineage) -> Cell:
    """Return a record for a red cell or platelet that shows a feature. It is debris, so no count changes."""
    if lineage is Lineage.WHITE_CELLS:
        raise InputError("No white cell is listed there. Click a listed one, or add this one on the film first.")
    cell = originals.cell_at(_original_under(editor, number, point), point, outlined=False)
    return replace(cell, source=number, label=Label.PLATELET if lineage is Lineage.PLATELETS else Label.ARTEFACT)


def listed_cell_at(editor: Editor, number: int, point: Point, *, in_clump: bool = False) -> Cell | None:
    """Clumps, and what a reviewer has found to be debris, count as no cell, so one may be added on top of them."""
    mpp = editor.state.sources[number].scale.mpp
    for cell in editor.state.cells.values():
        if cell.source != number or not _holds(cell.box, point, RIM_UM / mpp):
            continue
        if cell.label in DEBRIS and (cell.reviewer or is_clump(cell)):
            continue
        stored = read_picture(editor.folder, cell.id)
        if stored and stored.outline:
            is_on_it = cv2.pointPolygonTest(stored.outline.cell, point, True) >= -RIM_UM / mpp
        else:
            is_on_it = math.dist(point, cell.box.centre) < (APART_UM / mpp if in_clump else cell.box.width / 2)
        if is_on_it:
            return cell
    return None


def is_clump(cell: Cell) -> bool:
    return cell.verdict is not None and cell.verdict.referral is Referral.CLUMP


def check_not_parted(editor: Editor, clump: Cell) -> None:
    """Refuse to count a clump as one more cell once its own cells have been added."""
    added = (
        cell
        for cell in editor.state.cells.values()
        if cell.verdict is None and cell.counted and cell.source == clump.source
    )
    if any(_holds(clump.box, cell.box.centre) for cell in added):
        raise InputError(f"The cells of clump {clump.id} are counted already. Accept the clump as it is.")


def in_counting_area(source: Source, point: Point) -> bool:
    """A picture has no zones, and all of it counts."""
    rings = [ring for zone in source.zones if zone.reason is None for ring in (zone.boundary, *zone.holes)]
    return not source.zones or sum(cv2.pointPolygonTest(ring, point, False) >= 0 for ring in rings) % 2 == 1


def _original_under(editor: Editor, number: int, point: Point) -> Original:
    original = original_of(editor, number)
    if not (0 <= point.x < original.source.width and 0 <= point.y < original.source.height):
        raise InputError(f"That place is outside {original.source.name}. Put the cross on the cell.")
    return original


def _holds(box: Box, point: Point, margin: float = 0) -> bool:
    return (
        abs(point.x - box.centre.x) <= box.width / 2 + margin and abs(point.y - box.centre.y) <= box.height / 2 + margin
    )
