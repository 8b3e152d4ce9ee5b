"""The one path from fields to cells: detect, drop repeats, classify, stop.

Detecting and classifying run in threads. Repeats are recognised, and rows made, in the order of the fields, so the
result does not depend on the threads, and no field waits for a later one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from leukodiff.cells import Cell, Exclusion
from leukodiff.classes import LEUKOCYTES, Label
from leukodiff.pipeline.cells import classify, repeat_of
from leukodiff.pipeline.detection import FoundCell, SearchedField, detect
from leukodiff.pipeline.fields import Step
from leukodiff.pipeline.parallel import thread_map
from leukodiff.pipeline.spool import Spool
from leukodiff.smear.edges import is_cut
from leukodiff.smear.lobes import is_same_cell
from leukodiff.smear.repeats import KnownCell, Match, Repeats
from leukodiff.smear.stage import Stage
from leukodiff.specimen import Flag, Skipped, Source

BATCH = 8  # cells that one thread classifies at a time; few, so that little is wasted when the count stops

Shown = list[tuple[FoundCell, KnownCell]]


class CountedField(NamedTuple):
    source: Source  # as the field gave it
    cells: Shown  # all that it shows, whether or not they were seen before


@dataclass(frozen=True, eq=False)
class _Entry:
    """One cell of a field or, with no cell, the end of that field."""

    field: SearchedField
    source: int | None  # None for an optional field that is not kept
    found: FoundCell | None = None
    match: Match | None = None

    @property
    def needs_class(self) -> bool:
        return self.match is not None and self.match.is_best


class Stream:
    """One specimen's sources and cells so far, and what is needed to take more."""

    def __init__(self, threads: int = 1) -> None:
        self.sources: list[Source] = []
        self.cells: list[Cell] = []
        self.flags: list[Flag] = []  # about the inputs
        self.skipped: list[Skipped] = []
        self.leukocytes = 0
        self.target: int | None = None  # the most leukocytes that were asked for
        self.reviewed: set[int] = set()  # rows that a reviewer has worked on, which a better view does not replace
        self.film = 1
        self.sealed = 0  # how many of the sources are final, and may be stored
        self.repeats, self.stage, self.spool = Repeats(), Stage(), Spool()
        self._threads = threads
        self._numbers: WeakKeyDictionary[Source, int] = WeakKeyDictionary()
        self._rowless: set[KnownCell] = set()

    def count(self, steps: Iterable[Step], target: int | None, *, sample: bool = False) -> Iterator[CountedField]:
        """Count fields until there are `target` leukocytes, and yield each field once its cells have their rows.

        Later cells keep a row outside the 100%, so that an abnormal one is still seen. But fields that are only a
        `sample` of a slide are read no further.
        """
        self.target = target or self.target
        shown: Shown = []
        try:
            with thread_map(self._threads) as mapped:
                for entries, cells in mapped(_classified, self._batches(mapped(detect, steps))):
                    for entry in entries:
                        if entry.found and entry.match:
                            self._add_row(entry, next(cells) if entry.needs_class else None, target, shown)
                            shown.append((entry.found, entry.match.cell))
                        enough = sample and target is not None and self.leukocytes >= target
                        if enough or entry.found is None:
                            yield CountedField(entry.field.source, shown)
                            shown = []
                        if enough:
                            return
        finally:
            while self._rowless:  # they were found ahead of where the count stopped
                self._rowless.pop().forgotten = True

    def number_of(self, source: Source) -> int:
        """Return the index of a source, which is added if it is new."""
        if source not in self._numbers:
            self._numbers[source] = len(self.sources)
            picture, overview = (jpeg and self.spool.keep(bytes(jpeg)) for jpeg in (source.picture, source.overview))
            self.sources.append(replace(source, picture=picture, overview=overview, film=self.film))
        return self._numbers[source]

    def exclude(self, row: int, reason: Exclusion) -> None:
        self.leukocytes -= is_counted_leukocyte(self.cells[row])
        self.cells[row] = replace(self.cells[row], exclusion=reason)

    def _batches(self, steps: Iterable[Sequence[SearchedField]]) -> Iterator[list[_Entry]]:
        for fields in steps:
            batch: list[_Entry] = []
            waiting = 0
            for entry in (entry for field in fields for entry in self._matched(field)):
                batch.append(entry)
                waiting += entry.needs_class
                if waiting == BATCH:
                    yield batch
                    batch, waiting = [], 0
            yield batch

    def _matched(self, field: SearchedField) -> list[_Entry]:
        source = field.source
        position = self.stage.locate(source.checksum, field.pattern, source.width, source.scale.mpp)
        number = self._numbers.get(source, len(self.sources))
        matches = self.repeats.match([found.view for found in field.cells], number, position, source.scale.mpp)
        self._rowless.update(match.cell for match in matches if match.cell.row is None)
        kept = self.number_of(source) if not field.optional or any(match.is_best for match in matches) else None
        entries = [_Entry(field, kept, found, match) for found, match in zip(field.cells, matches, strict=True)]
        # Repeats from earlier pictures lead, so that a new centre can be told for another lobe of one.
        entries.sort(key=lambda entry: entry.match is not None and entry.match.cell.source == number)
        return [*entries, _Entry(field, kept)]

    def _add_row(self, entry: _Entry, cell: Cell | None, target: int | None, shown: Shown) -> None:
        """The last rows are of the same field, and `shown` gives their cells."""
        assert entry.found is not None and entry.match is not None
        field, view, known = entry.field, entry.found.view, entry.match.cell.whole
        if entry.source is None:
            return
        if cell is None or known.row in self.reviewed:
            assert known.row is not None
            cell, exclusion = cell or repeat_of(self.cells[known.row], entry.found.cutout), Exclusion.DUPLICATE
        elif (twin := self._twin(cell, shown)) is known:
            exclusion = Exclusion.DUPLICATE
        else:
            if known.row is not None:
                self.exclude(known.row, Exclusion.DUPLICATE)
            known.row, exclusion = len(self.cells), None
            self._rowless.discard(known)
            if not field.in_area(view.centre) or (target is not None and self.leukocytes >= target):
                exclusion = Exclusion.OUTSIDE_AREA
            if is_cut(cell, view.margin_um, field.lighting, field.source.scale.mpp):
                exclusion = Exclusion.CUT_BY_EDGE
            if twin:
                known.lobe_of, exclusion = twin, Exclusion.DUPLICATE
        jpeg = self.spool.keep(cell.picture)
        self.cells.append(replace(cell, id=len(self.cells) + 1, source=entry.source, exclusion=exclusion, jpeg=jpeg))
        self.leukocytes += is_counted_leukocyte(self.cells[-1])

    def _twin(self, cell: Cell, shown: Shown) -> KnownCell | None:
        """Return the cell that was just found in this field, if `cell` is only another lobe of it."""
        for row, (_, known) in zip(reversed(self.cells), reversed(shown), strict=False):
            assert known.whole.row is not None
            if is_same_cell(cell, row, self.cells[known.whole.row]):
                return known.whole
        return None


def is_counted_leukocyte(cell: Cell) -> bool:
    return cell.counted and cell.label in LEUKOCYTES


def _classified(entries: list[_Entry]) -> tuple[list[_Entry], Iterator[Cell]]:
    found = [entry.found for entry in entries if entry.found and entry.needs_class]
    if not found:
        return entries, iter(())
    method = entries[0].field.method
    cells = classify([one.cutout for one in found], method)
    for index, one in enumerate(found):
        if one.neighbour and cells[index].label is Label.ARTEFACT:
            (neighbour,) = classify([one.neighbour], method)
            cells[index] = cells[index] if neighbour.label is Label.ARTEFACT else neighbour
    return entries, iter(cells)
