"""The order of the worklist: what should be seen to first."""

from datetime import datetime, timedelta
from enum import IntEnum, auto

from leukodiff.classes import BLAST_EQUIVALENTS
from leukodiff.differential.summary import Summary
from leukodiff.specimen import WITHDRAWN, Severity

# Found after the count: the result may be of another film or another patient, whether it is signed or not.
DOUBTS = frozenset({WITHDRAWN, "input_changed", "details_changed", "row_missing"})
CALL_DUE_FOR = timedelta(days=3)  # after signing; older results come from before anyone kept a record of calls
MANY_BLASTS = 0.05  # of the leukocytes
_ABOUT_BLASTS = tuple(f"{prefix}{name}" for name in BLAST_EQUIVALENTS for prefix in ("", "possible_"))


class Rank(IntEnum):
    MANY_BLASTS = auto()
    CRITICAL = auto()  # any other urgent flag that is not about a few blasts
    FEW_BLASTS = auto()
    IN_DOUBT = auto()
    NOT_COUNTED = auto()
    SUSPECTED_BLASTS = auto()
    WARNING = auto()
    CELLS_WAITING = auto()
    UNSIGNED = auto()
    FINISHED = auto()


def is_final(summary: Summary) -> bool:
    return summary.signature is not None and not summary.awaiting_second_signature


def is_call_due(summary: Summary, now: datetime) -> bool:
    return summary.needs_call and summary.signature is not None and now - summary.signature.signed_at < CALL_DUE_FOR


def rank_of(summary: Summary, now: datetime) -> Rank:
    in_doubt = any(flag.code in DOUBTS for flag in summary.flags)
    if is_final(summary) and not is_call_due(summary, now):
        return Rank.IN_DOUBT if in_doubt else Rank.FINISHED
    urgent = [flag.code for flag in summary.flags if flag.severity is Severity.URGENT and flag.code not in DOUBTS]
    if urgent and _blast_share(summary) >= MANY_BLASTS:
        return Rank.MANY_BLASTS
    if urgent:
        return Rank.FEW_BLASTS if all(code.startswith(_ABOUT_BLASTS) for code in urgent) else Rank.CRITICAL
    if in_doubt:
        return Rank.IN_DOUBT
    if summary.flags:
        suspected = any(flag.code.startswith(_ABOUT_BLASTS) for flag in summary.flags)
        return Rank.SUSPECTED_BLASTS if suspected else Rank.WARNING
    return Rank.CELLS_WAITING if summary.awaiting_review else Rank.UNSIGNED


def place_of(summary: Summary, now: datetime) -> tuple[Rank, float, float]:
    """Within a rank: more blasts first, then the longest wait. Finished specimens stand newest first."""
    rank, counted_at = rank_of(summary, now), summary.counted_at.timestamp()
    return (rank, 0, -counted_at) if rank is Rank.FINISHED else (rank, -_blast_share(summary), counted_at)


def _blast_share(summary: Summary) -> float:
    return summary.blast_equivalents / max(1, summary.leukocytes)
