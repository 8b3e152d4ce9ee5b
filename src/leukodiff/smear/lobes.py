"""Two lobes of one nucleus can each get a centre. The method then outlines the same cell twice."""

import cv2
import numpy as np

from leukodiff.cells import Cell
from leukodiff.classes import DEBRIS, Label

# Intersection over union. In a sheet of cells with round nuclei, one's outline can spill far onto the next.
SAME_OUTLINE, SAME_WHEN_ROUND = 0.33, 0.85
MOSTLY_WITHIN = 0.6  # from the end of a stretched or cut cell, only that end is outlined
ROUND = {Label.LYMPHOCYTE, Label.BLAST}


def is_same_cell(one: Cell, other: Cell, best_view: Cell) -> bool:
    """Judge two detections of one field. If `other` is a repeat, it has no outline but that of its `best_view`."""
    outlined = other if other.outline else best_view
    if not (one.outline and outlined.outline and cv2.rectangleIntersectionArea(one.box, other.box)):
        return False
    if (one.label in DEBRIS) != (other.label in DEBRIS):  # so that no speck hides a cell
        return False
    zoom = other.picture_box.width / outlined.picture_box.width
    moved = (outlined.outline.cell - outlined.picture_box.centre) * zoom + other.picture_box.centre
    hulls = cv2.convexHull(one.outline.cell), cv2.convexHull(moved.astype(np.float32))
    shared = cv2.intersectConvexConvex(*hulls)[0]
    areas = [cv2.contourArea(hull) for hull in hulls]
    if {one.label, other.label} & ROUND:
        return shared > SAME_WHEN_ROUND * (sum(areas) - shared)
    is_part = one.label is other.label and shared > MOSTLY_WITHIN * min(areas)
    return is_part or shared > SAME_OUTLINE * (sum(areas) - shared)
