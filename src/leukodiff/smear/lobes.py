"""Two lobes of one nucleus can each get a centre. The method then outlines the same cell twice."""

import cv2

from leukodiff.cells import Cell
from leukodiff.classes import DEBRIS, Label

# Intersection over union. In a sheet of cells with round nuclei, one's outline can spill far onto the next.
SAME_OUTLINE, SAME_WHEN_ROUND = 0.33, 0.85
ROUND = {Label.LYMPHOCYTE, Label.BLAST}


def is_same_cell(one: Cell, other: Cell) -> bool:
    """Judge two detections of one field."""
    if not (one.outline and other.outline and cv2.rectangleIntersectionArea(one.box, other.box)):
        return False
    if (one.label in DEBRIS) != (other.label in DEBRIS):  # so that no speck hides a cell
        return False
    hulls = cv2.convexHull(one.outline.cell), cv2.convexHull(other.outline.cell)
    shared = cv2.intersectConvexConvex(*hulls)[0]
    least = SAME_WHEN_ROUND if {one.label, other.label} & ROUND else SAME_OUTLINE
    return shared > least * (sum(map(cv2.contourArea, hulls)) - shared)
