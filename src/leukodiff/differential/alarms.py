"""A film's alarms: blast equivalents, abnormal lymphocytes and clumps, judged on all its cells together.

A referral asks for a look at one cell, and nearly every film has some. An alarm must be rare in normal blood.
"""

from collections.abc import Iterator, Sequence

from leukodiff.cells import LOUD_REFERRALS, Cell, Exclusion, Referral
from leukodiff.classes import BLAST_EQUIVALENTS, LEUKOCYTES, CellClass
from leukodiff.differential.lines import some
from leukodiff.specimen import Flag, Severity

# The expected number of blast equivalents among the likely ones: the least, and the least for each leukocyte.
URGENT_FROM = 0.85, 0.005
WARNING_FROM = 0.4, 0.0
ODD_LYMPHOCYTES_FROM = 3, 0.05


def film_alarms(cells: Sequence[Cell], among: int | None = None) -> Iterator[Flag]:
    """`among` is the differential's denominator, where it also holds smudge cells."""
    cells = [cell for cell in cells if cell.exclusion in (None, Exclusion.OUTSIDE_AREA, Exclusion.CUT_BY_EDGE)]
    leukocytes = sum(cell.label in LEUKOCYTES for cell in cells)

    def reaches(number: float, limit: tuple[float, float]) -> bool:
        return number >= max(limit[0], limit[1] * leukocytes)

    expected = sum(_suspicion(cell) for cell in cells if cell.reviewer is None)
    # A verdict from format 1 has no suspicion, so its label stands as it did.
    certain = any(c.is_blast_equivalent and not (c.verdict and c.verdict.suspicion and not c.reviewer) for c in cells)
    severity = Severity.URGENT if certain or reaches(expected, URGENT_FROM) else Severity.WARNING
    flags = [flag for cell_class in BLAST_EQUIVALENTS for flag in _named(cell_class, cells, severity, among)]
    waiting = [cell for cell in cells if cell.awaiting_review]
    if reaches(expected, WARNING_FROM):
        flags += _suspected(waiting, Severity.WARNING if flags else severity)
    yield from flags

    odd = _referred(waiting, Referral.POSSIBLE_ABNORMAL_LYMPHOCYTE, Referral.POSSIBLE_PLASMA_CELL)
    if reaches(len(odd), ODD_LYMPHOCYTES_FROM):
        message = f"{some(len(odd), 'cell')} may be abnormal lymphocytes or plasma cells. Look through the lymphocytes."
        yield Flag("possible_abnormal_lymphocyte", Severity.WARNING, message)
    if clumps := [cell for cell in _referred(waiting, Referral.CLUMP) if cell.counted]:
        message = (
            f"{some(len(clumps), 'clump')} of cells could not be parted, so the count is short. Add them in review."
        )
        yield Flag("clumps", Severity.WARNING, message)


def _suspicion(cell: Cell) -> float:
    if cell.verdict is None or not cell.verdict.is_loud:  # a little doubt on every cell of a new stain must not add up
        return 0
    return cell.verdict.suspicion or WARNING_FROM[0]  # a verdict from format 1 has none


def _named(cell_class: CellClass, cells: Sequence[Cell], severity: Severity, among: int | None) -> Iterator[Flag]:
    """Flag the cells that now stand under this class."""
    own = [cell for cell in cells if cell.cell_class is cell_class]
    if inside := [cell for cell in own if cell.counted]:
        leukocytes = among or sum(cell.counted and cell.label in LEUKOCYTES for cell in cells)
        message = f"{some(len(inside), cell_class.noun)} among {some(leukocytes, 'leukocyte')}"
        if unconfirmed := sum(cell.reviewer is None for cell in inside):
            message += f"; {'' if unconfirmed == len(inside) else f'{unconfirmed:,} '}not confirmed by a reviewer"
        yield Flag(cell_class.value, severity, f"{message}.")
    if outside := len(own) - len(inside):
        message = (
            f"{some(outside, cell_class.noun)} outside the counting area or cut by its edge, and so not in the 100%."
        )
        yield Flag(f"{cell_class}_outside_area", severity, message)


def _suspected(waiting: Sequence[Cell], severity: Severity) -> Iterator[Flag]:
    """Flag the likely blast equivalents that stand under another class."""
    for referral in LOUD_REFERRALS:
        noun = referral.removeprefix("possible ")
        if others := sum(not cell.is_blast_equivalent for cell in _referred(waiting, referral)):
            one = f"1 cell suggested as another class may be a {noun}. Review it first."
            many = f"{others:,} cells suggested as another class may be {noun}s. Review them first."
            yield Flag(f"possible_{noun}", severity, one if others == 1 else many)


def _referred(cells: Sequence[Cell], *referrals: Referral) -> list[Cell]:
    return [cell for cell in cells if cell.verdict and cell.verdict.referral in referrals]
