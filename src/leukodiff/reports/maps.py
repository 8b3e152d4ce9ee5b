"""The fields and slides that a report shows, with their marks as SVG paths in full-resolution pixels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from leukodiff.cells import Cell, Polygon
from leukodiff.classes import DEBRIS, Label
from leukodiff.reports.galleries import is_notable, notable_first
from leukodiff.reports.palette import COUNTING_AREA_COLOUR, LEFT_OUT_COLOURS
from leukodiff.specimen import Source, Specimen


class Area(NamedTuple):
    """The counting area, or all that was left out for one reason."""

    name: str
    counted: bool
    colour: str
    rings: list[Polygon]  # filled by the even-odd rule

    @property
    def path(self) -> str:
        return _path(self.rings, "z")


@dataclass(frozen=True)
class Map:
    source: Source
    cells: Sequence[Cell]

    @property
    def bar_um(self) -> int:
        """A round length for the scale bar: at most a quarter of the width."""
        lengths = (step * 10**power for power in range(5) for step in (1, 2, 5))
        return max((um for um in lengths if um <= self.source.width * self.source.scale.mpp / 4), default=1)

    @property
    def areas(self) -> list[Area]:
        rings: defaultdict[str | None, list[Polygon]] = defaultdict(list)
        for zone in sorted(self.source.zones, key=lambda zone: zone.reason is not None):
            rings[zone.reason] += [zone.boundary, *zone.holes]
        colours = cycle(LEFT_OUT_COLOURS)
        return [
            Area(f"left out: {reason}", False, next(colours), polygons)
            if reason
            else Area("counting area", True, COUNTING_AREA_COLOUR, polygons)
            for reason, polygons in rings.items()
        ]

    @property
    def track(self) -> str:
        return "" if self.source.track is None else _path([self.source.track], "")

    @property
    def marked(self) -> list[Cell]:
        """The cells that get a dot, the most urgent last and so on top."""
        cells = sorted(self.cells, key=notable_first, reverse=True)
        return [cell for cell in cells if cell.label not in DEBRIS and (cell.counted or is_notable(cell))]

    @property
    def dots(self) -> dict[Label, str]:
        """One path for each class, with a dot on each cell: thousands of elements would make the page slow."""
        moves: defaultdict[Label, list[str]] = defaultdict(list)
        for cell in self.marked:
            x, y = cell.box.centre
            moves[cell.label].append(f"M{x:.0f} {y:.0f}h0")
        return {label: "".join(path) for label, path in moves.items()}


def choose_maps(specimen: Specimen, most: int) -> list[Map]:
    """Return up to `most` sources in their own order, preferring those whose cells most deserve a look."""
    cells: defaultdict[int, list[Cell]] = defaultdict(list)
    for cell in specimen.cells:
        cells[cell.source].append(cell)
    pictured = [index for index, source in enumerate(specimen.sources) if source.overview]
    pictured.sort(
        key=lambda index: min(map(notable_first, filter(is_notable, cells[index])), default=(2, not cells[index]))
    )
    return [Map(specimen.sources[index], cells[index]) for index in sorted(pictured[:most])]


def _path(polygons: Iterable[Polygon], end: str) -> str:
    return "".join("M" + " ".join(f"{x:.0f} {y:.0f}" for x, y in polygon.tolist()) + end for polygon in polygons)
