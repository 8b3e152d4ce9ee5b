"""The records of one cell.

Pixels are `(rows, columns, 3)` uint8 RGB. A position is `(x, y)`: x to the right and y down, with (0, 0) at the
top-left corner of the top-left pixel.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, SupportsBytes

import numpy as np
from numpy.typing import NDArray

from leukodiff.classes import (
    BLAST_EQUIVALENTS,
    DEBRIS,
    CellClass,
    Label,
    Subtype,
)
from leukodiff.evidence import Evidence

RgbArray = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
Polygon = Floats  # (corners, 2) as x, y; the last corner joins the first


class Referral(StrEnum):
    """Why a cell needs an expert, in the words that the expert reads. The most pressing come first."""

    POSSIBLE_BLAST = "possible blast"
    POSSIBLE_PROMYELOCYTE = "possible promyelocyte"
    RULE_OUT_BLAST = "rule out a blast"  # quiet: the cell's own evidence cannot exclude one
    POSSIBLE_ABNORMAL_LYMPHOCYTE = "possible abnormal lymphocyte"
    POSSIBLE_PLASMA_CELL = "possible plasma cell"
    CLUMP = "cells too close to part"
    UNFAMILIAR = "unlike the known classes"
    DOUBTFUL = "doubtful class"


LOUD_REFERRALS = (Referral.POSSIBLE_BLAST, Referral.POSSIBLE_PROMYELOCYTE)


class Exclusion(StrEnum):
    """Why a cell keeps its row but is not counted."""

    DUPLICATE = "duplicate"
    DUST = "dust on the camera"
    CUT_BY_EDGE = "cut by the edge"
    OUTSIDE_AREA = "outside the counting area"
    BY_REVIEWER = "taken out by the reviewer"


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    """Top-left corner and size, in full-resolution pixels."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, centre: Point, side_px: float) -> "Box":
        side = max(1, round(side_px))
        return cls(round(centre.x - side / 2), round(centre.y - side / 2), side, side)

    @property
    def centre(self) -> Point:
        return Point(self.x + self.width / 2, self.y + self.height / 2)


@dataclass(frozen=True)
class Verdict:
    """What the machine said of a cell. Review never changes it."""

    label: Label
    confidence: float  # 0 to 1
    runner_up: Label | None = None
    subtype: Subtype | None = None
    referral: Referral | None = None
    suspicion: float | None = None  # the probability, given the whole specimen, that it is a blast equivalent
    waived_at_edge: bool = False  # in format 1, most referrals did not hold while the cell was cut by the edge

    @property
    def cell_class(self) -> CellClass:
        return self.subtype or self.label

    @property
    def is_loud(self) -> bool:
        """Whether the machine suggests a blast equivalent, or thinks one likely."""
        return self.cell_class in BLAST_EQUIVALENTS or self.referral in LOUD_REFERRALS


@dataclass(frozen=True, eq=False)
class Outline:
    cell: Polygon
    nucleus: tuple[Polygon, ...]  # one for each separate lobe; empty where there is no nucleus


PICTURE_UM = 32.0  # the side of every cell's stored picture, so that galleries share one scale
PICTURE_PX = 160  # at most; a coarser source is stored at its own resolution


@dataclass(frozen=True, eq=False)
class Cell:
    """One cell as it stands now. `label` and `subtype` are the machine's until a reviewer decides."""

    id: int  # from 1
    source: int  # index into `Specimen.sources`
    box: Box
    label: Label
    subtype: Subtype | None
    verdict: Verdict | None  # None for a cell that a reviewer added
    outline: Outline | None  # in the source's full-resolution pixels
    jpeg: SupportsBytes  # of `picture_box`, in the source's own colours; a long count keeps it on disk
    picture_box: Box  # the square of PICTURE_UM around the cell
    exclusion: Exclusion | None = None
    reviewer: str | None = None  # who decided its class, if anyone has
    evidence: Evidence | None = None  # None for a cell that was added in review, or counted in format 1

    @property
    def picture(self) -> bytes:
        return bytes(self.jpeg)

    @property
    def cell_class(self) -> CellClass:
        return self.subtype or self.label

    @property
    def is_blast_equivalent(self) -> bool:
        return self.cell_class in BLAST_EQUIVALENTS

    @property
    def counted(self) -> bool:
        return self.exclusion is None

    @property
    def awaiting_review(self) -> bool:
        if self.verdict is None or self.verdict.referral is None or self.reviewer is not None:
            return False
        if self.exclusion is Exclusion.CUT_BY_EDGE:
            return not self.verdict.waived_at_edge
        return self.exclusion in (None, Exclusion.OUTSIDE_AREA)


_REFERRAL_RANKS = {referral: rank for rank, referral in enumerate((*Referral, None), 1)}


def queue_order(cell: Cell) -> tuple[float, ...]:
    """The sort key of the review queue: likely blast equivalents, then each reason for referral in turn.

    Within each, the most suspicious cell leads and likely debris comes last. Review does not change a cell's key.
    """
    said = cell.verdict
    if said is None:
        return (len(_REFERRAL_RANKS) + 1, 0, 0, 0, 0, cell.id)
    rank = 0 if said.is_loud else _REFERRAL_RANKS[said.referral]
    suggested = said.cell_class in BLAST_EQUIVALENTS
    return (rank, said.label in DEBRIS, -(said.suspicion or 0), not suggested, said.confidence, cell.id)
