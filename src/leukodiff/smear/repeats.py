"""The duplicate rule: two views show one cell if the film around them is the same.

A view is compared with the cells at its place, where the stage was followed; then with those whose surroundings look
most like its own; then, within one image, with those that a scanner may have stitched in twice. Where too little film
shows to compare, the place alone decides. The rule needs no class and no outline, so it runs before the classifier.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Point
from leukodiff.smear import surroundings as film
from leukodiff.smear.stage import Position
from leukodiff.smear.surroundings import Pattern

SAME_CENTRE_UM = 4.0  # the centres of touching cells are at least 6 apart
SAME_CENTRE_AGAIN_UM = 5.8  # another picture may put the centre on another lobe
SAME_CUT_CENTRE_UM = 7.0  # the edge moves the apparent centre of a cell that it cuts
DRIFT_UM = 12.0  # by which the track of the stage may be off
LEAST_COMPARED_UM2 = 450.0  # the area of about eight red cells
LEAST_AGREEING = 0.8  # of the compared area. One cell gives nearly 1, and two in like clusters up to 0.66
LEAST_AGREEING_ELSEWHERE = 0.9  # for the best of many look-alikes, with no place to bear it out
STRIP_UM = 15.0, 200.0  # how far along a row or column a scanner's frames may repeat each other
LEAST_STRIP_UM2 = 3200.0  # must agree there; beyond the seam the film differs
LOOK_ALIKES = 2  # that are compared exactly
LEAST_LIKENESS = 0.3
RECENT = 1000  # cells whose surroundings are kept, so that memory and the time for each cell stay level
WHOLE_UM = 8.0  # a cell whose centre is this far from the edge is all there
SHARPER_UM = 0.12  # the gain in softness that is worth classifying a cell again


@dataclass(frozen=True, eq=False)
class View:
    """One cell as one field shows it."""

    centre: Point
    surroundings: Pattern | None = None  # a crop has none
    softness_um: float = 0.0  # 0 in a scan, which no photograph is taken to better

    @cached_property
    def margin_um(self) -> float:
        return math.inf if self.surroundings is None else film.margin_um(self.surroundings)

    @cached_property
    def spectra(self) -> NDArray[np.complex64]:
        assert self.surroundings is not None
        return film.ring_spectra(self.surroundings)


@dataclass(eq=False, slots=True)
class KnownCell:
    """One cell of the film, by its best view so far."""

    view: View
    source: int
    row: int | None = None  # the index of the row that stands for it, once that is made
    forgotten: bool = False
    lobe_of: "KnownCell | None" = None  # if its outline showed it to be a second centre in that cell

    @property
    def whole(self) -> "KnownCell":
        return self.lobe_of.whole if self.lobe_of else self


class Match(NamedTuple):
    cell: KnownCell
    is_best: bool  # the view is the cell's first, or clearly better than the earlier ones


class Repeats:
    """The cells seen so far."""

    def __init__(self) -> None:
        self._places: defaultdict[tuple[str, int, int], list[tuple[Point, KnownCell]]] = defaultdict(list)
        self._track_mpp: dict[str, float] = {}
        self._recent: list[KnownCell] = []  # a ring buffer, whose slots the arrays below share
        self._remembered = 0
        self._spectra = np.zeros((film.HARMONICS, RECENT, len(film.RINGS_UM)), np.complex64)
        self._without_spectra: dict[int, View] = {}  # a slide alone never needs them
        self._sources = np.full(RECENT, -1)
        self._centres = np.zeros((RECENT, 2))

    def match(self, views: Sequence[View], source: int, position: Position, mpp: float) -> list[Match]:
        """Return the cell that each of one field's views shows, which is a new one unless it was seen before."""
        places = [self._place(view, position, mpp) for view in views]
        pairs = [
            (apart, index, cell)
            for index, (view, place) in enumerate(zip(views, places, strict=True))
            for apart, cell in list(self._at_place(view, source, position.track, place))
            or self._look_alikes(view, source)
        ]
        paired: dict[int, KnownCell] = {}
        for _, index, cell in sorted(pairs, key=lambda pair: pair[0]):  # one to one, the nearest first
            if index not in paired and cell not in paired.values():
                paired[index] = cell
        matches = []
        for index, view in enumerate(views):
            known = paired.get(index) or self._stitched_twice(view, source, mpp)
            match = Match(known, _is_better(view, source, known)) if known else Match(KnownCell(view, source), True)
            self._mark(match.cell, position.track, places[index])
            if match.is_best:
                self._keep_view(match.cell, view, source)
            matches.append(match)
        return matches

    def remember(self, view: View, source: int, position: Position, mpp: float, row: int) -> None:
        """Take in a cell that was counted earlier."""
        cell = KnownCell(view, source, row)
        self._mark(cell, position.track, self._place(view, position, mpp))
        self._keep_view(cell, view, source)

    def recent(self) -> list[KnownCell]:
        """Return the cells that can still be recognised by their surroundings."""
        return [cell for cell in dict.fromkeys(self._recent) if not cell.forgotten]

    def _place(self, view: View, position: Position, mpp: float) -> Point:
        mpp = self._track_mpp.setdefault(position.track, mpp)
        return Point((position.x + view.centre.x) * mpp, (position.y + view.centre.y) * mpp)

    def _mark(self, cell: KnownCell, track: str, place: Point) -> None:
        self._places[track, int(place.x // DRIFT_UM), int(place.y // DRIFT_UM)].append((place, cell))

    def _keep_view(self, cell: KnownCell, view: View, source: int) -> None:
        cell.view, cell.source = view, source
        if view.surroundings is None:
            return
        slot = self._remembered % RECENT
        oldest = self._recent[slot : slot + 1]
        self._recent[slot : slot + 1] = [cell]
        if oldest and oldest[0] not in self._recent:
            oldest[0].view = replace(oldest[0].view, surroundings=None)
        self._sources[slot], self._centres[slot] = source, view.centre
        self._without_spectra[slot] = view
        self._remembered += 1

    def _at_place(self, view: View, source: int, track: str, place: Point) -> Iterator[tuple[float, KnownCell]]:
        column, row = int(place.x // DRIFT_UM), int(place.y // DRIFT_UM)
        squares = product([track], range(column - 1, column + 2), range(row - 1, row + 2))
        marks = [(math.dist(place, there), cell) for square in squares for there, cell in self._places.get(square, ())]
        nearest = {cell: apart for apart, cell in sorted(marks, key=lambda mark: -mark[0]) if apart < DRIFT_UM}
        for cell, apart in nearest.items():
            if not cell.forgotten:
                apart = apart if cell.source == source else _apart_um(cell.view, view, by_place=apart)
                if apart < _tolerance_um(cell, view, source):
                    yield apart, cell

    def _look_alikes(self, view: View, source: int) -> Iterator[tuple[float, KnownCell]]:
        others = self._sources[: len(self._recent)] != source
        if not others.any() or view.surroundings is None:
            return
        while self._without_spectra:
            slot, earlier = self._without_spectra.popitem()
            self._spectra[:, slot] = earlier.spectra
        likeness = film.likeness(self._spectra[:, : len(others)], view.spectra) * others[:, None]
        best = likeness.max(axis=1)
        # Most repeats come from the same camera, unturned, and stand out better among the unturned alone.
        trials = [(int(slot), int(likeness[slot].argmax())) for slot in np.argsort(-best)[:LOOK_ALIKES]]
        for slot, turn in dict.fromkeys([*trials, (int(likeness[:, 0].argmax()), 0)]):
            cell = self._recent[slot]
            if likeness[slot, turn] > LEAST_LIKENESS and not cell.forgotten:
                apart = _apart_um(cell.view, view, turn=float(film.TURNS[turn]))
                if apart < _tolerance_um(cell, view, source):
                    yield apart, cell

    def _stitched_twice(self, view: View, source: int, mpp: float) -> KnownCell | None:
        if view.surroundings is None:
            return None
        x, y = np.abs(self._centres - view.centre).T * mpp
        across, along = np.minimum(x, y), np.maximum(x, y)
        in_line = (self._sources == source) & (across < SAME_CENTRE_UM) & (along > STRIP_UM[0]) & (along < STRIP_UM[1])
        for slot in np.flatnonzero(in_line).tolist():
            cell = self._recent[slot]
            if cell.view.surroundings is None or cell.forgotten:
                continue
            if film.likeness_in_place(cell.view.surroundings, view.surroundings) > LEAST_LIKENESS:
                _, agreeing, apart = film.compare(cell.view.surroundings, view.surroundings)
                if agreeing >= LEAST_STRIP_UM2 and apart < SAME_CENTRE_UM:
                    return cell
        return None


def _apart_um(one: View, other: View, *, turn: float = 0.0, by_place: float = math.inf) -> float:
    """Return how far apart two views' centres lie on the film: infinite if they show different film."""
    if one.surroundings is None or other.surroundings is None:
        return by_place
    compared, agreeing, apart = film.compare(one.surroundings, other.surroundings, turn)
    if compared < LEAST_COMPARED_UM2:
        return by_place
    least = LEAST_AGREEING if by_place < math.inf else LEAST_AGREEING_ELSEWHERE
    return apart if agreeing >= least * compared else math.inf


def _tolerance_um(known: KnownCell, view: View, source: int) -> float:
    if min(known.view.margin_um, view.margin_um) < SAME_CENTRE_UM:
        return SAME_CUT_CENTRE_UM
    return SAME_CENTRE_UM if source == known.source else SAME_CENTRE_AGAIN_UM


def _is_better(view: View, source: int, known: KnownCell) -> bool:
    more_shown = min(view.margin_um, WHOLE_UM) - min(known.view.margin_um, WHOLE_UM)
    if known.view.surroundings is None:
        return False
    if abs(more_shown) > 1:
        return more_shown > 0
    if source == known.source:  # a strip: take the same copy in whatever order the image is searched
        return sum(view.centre) < sum(known.view.centre)
    return view.softness_um < known.view.softness_um - SHARPER_UM
