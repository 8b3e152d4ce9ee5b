"""Which cells a report shows. A report stays small however many were counted; the review page shows them all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from leukodiff.cells import Cell, Exclusion, queue_order
from leukodiff.classes import DEBRIS, NORMAL_LEUKOCYTES, Label
from leukodiff.morphology import Finding
from leukodiff.specimen import Specimen

EVERYDAY = (*NORMAL_LEUKOCYTES, *DEBRIS)


@dataclass(frozen=True)
class Gallery:
    key: str
    title: str
    label: Label | None  # None where classes are mixed
    total: int
    cells: Sequence[Cell]

    @property
    def extent(self) -> str:
        return f"{self.total:,}" if len(self.cells) == self.total else f"{len(self.cells):,} of {self.total:,} shown"


def is_notable(cell: Cell) -> bool:
    return cell.awaiting_review or cell.label not in EVERYDAY


def notable_first(cell: Cell) -> tuple[float, ...]:
    """A sort key: the cells that are blast equivalents now, then the other notable ones in the queue's order."""
    return (not cell.is_blast_equivalent, not is_notable(cell), *queue_order(cell))


def pinned_cells(specimen: Specimen) -> list[tuple[Finding, Cell]]:
    cells = {cell.id: cell for cell in specimen.cells}
    return [(finding, cells[finding.cell]) for finding in specimen.morphology.findings if finding.cell in cells]


def choose_galleries(specimen: Specimen, most: int) -> list[Gallery]:
    """Return the galleries in reading order, with up to `most` cells each, and thrice that where cells are abnormal."""
    by_label: defaultdict[Label, list[Cell]] = defaultdict(list)
    for cell in specimen.cells:
        if cell.counted:
            by_label[cell.label].append(cell)
    waiting = [cell for cell in specimen.cells if cell.awaiting_review]
    outside = [cell for cell in specimen.cells if cell.exclusion is Exclusion.OUTSIDE_AREA and is_notable(cell)]
    abnormal_first = sorted(Label, key=lambda label: (not label.row.blast_equivalent, label in EVERYDAY))
    galleries = [
        Gallery("waiting", "Awaiting review", None, len(waiting), sorted(waiting, key=queue_order)[: 3 * most]),
        Gallery(
            "outside", "Outside the counting area", None, len(outside), sorted(outside, key=notable_first)[: 3 * most]
        ),
    ]
    for label in abnormal_first:
        cells = by_label[label]
        shown = _spread(cells, most if label in EVERYDAY else 3 * most)
        galleries.append(Gallery(label, label.plural.capitalize(), label, len(cells), shown))
    return [gallery for gallery in galleries if gallery.total]


def caption(cell: Cell) -> str:
    """Say in one line what is known of a cell."""
    parts = [f"Cell {cell.id}: {cell.cell_class.noun}"]
    if cell.reviewer is not None:
        parts.append(f"decided by {cell.reviewer}")
    elif cell.verdict:
        parts.append(f"confidence {cell.verdict.confidence:.2f}")
        parts += [f"referred: {cell.verdict.referral}"] if cell.verdict.referral else []
    parts += [f"not counted: {cell.exclusion}"] if cell.exclusion else []
    return ", ".join(parts)


def _spread(cells: list[Cell], most: int) -> list[Cell]:
    """Take cells evenly through the count, never by confidence, so that the gallery is a fair sample."""
    return cells if len(cells) <= most else [cells[index * len(cells) // most] for index in range(most)]
