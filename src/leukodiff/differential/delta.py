"""The delta check: compare a result with the same patient's last one."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from leukodiff.classes import REVIEWER_ONLY, Label
from leukodiff.differential.intervals import Span, exact_interval, printed
from leukodiff.differential.limits import UNIT
from leukodiff.differential.summary import Summary
from leukodiff.specimen import Details, Flag, Severity


class History(NamedTuple):
    earlier: list[Summary]  # the patient's results before this one, oldest first
    flags: list[Flag]  # for ids that clash, and for real changes since the last result


def patient_history(now: Summary, others: Iterable[Summary]) -> History:
    """`others` are any other specimens. One with this patient id but another name or birth is never merged."""
    same_id = [other for other in others if has_same_id(now, other) and not other.withdrawn]
    strangers = [other for other in same_id if is_someone_else(now, other)]
    earlier = [other for other in same_id if other.when < now.when and other.leukocytes and other not in strangers]
    flags = []
    if strangers:
        names = ", ".join(other.specimen_id for other in strangers[:3]) + (", ..." if strangers[3:] else "")
        message = f"This patient id also has another name or date of birth, in {names}. Check who the patient is."
        flags.append(Flag("patient_mismatch", Severity.WARNING, message))
    elif any(is_someone_else(one, other) for one in earlier for other in earlier):
        message = "Earlier specimens with this patient id are of different people. Give the name and date of birth."
        return History([], [Flag("patient_mismatch", Severity.WARNING, message)])
    earlier.sort(key=lambda other: other.when)
    return History(earlier, [*flags, *(delta_flags(now, earlier[-1]) if earlier else [])])


def has_same_id(one: Summary | Details, other: Summary) -> bool:
    return bool(one.patient_id and other.patient_id) and _plain(one.patient_id) == _plain(other.patient_id)


def is_someone_else(one: Summary | Details, other: Summary) -> bool:
    """Whether the names or dates of birth differ. "Müller, Anna" is "ANNA MÜLLER"."""
    names = [sorted(re.findall(r"\w+", _plain(summary.patient_name))) for summary in (one, other)]
    return bool((all(names) and names[0] != names[1]) or (one.born and other.born and one.born != other.born))


def delta_flags(now: Summary, earlier: Summary) -> list[Flag]:
    """Flag each class whose two 95% intervals do not overlap: as absolute counts where both results have a WBC."""
    absolute = now.wbc is not None and earlier.wbc is not None
    flags = []
    for label in Label:
        old, new = (_measure(summary, label, absolute) for summary in (earlier, now))
        if old and new and (new.interval.low > old.interval.high or new.interval.high < old.interval.low):
            way = "risen" if new.interval.low > old.interval.high else "fallen"
            last = f"{earlier.specimen_id} of {earlier.when:%Y-%m-%d}{'' if earlier.signature else ', not signed'}"
            message = (
                f"{label.plural.capitalize()} have {way} from {old.shown} ({last}) to {new.shown}, "
                "which is more than counting error."
            )
            flags.append(Flag(f"{label}_changed", Severity.WARNING, message))
    return flags


class _Measure(NamedTuple):
    shown: str
    interval: Span


def _measure(summary: Summary, label: Label, absolute: bool) -> _Measure | None:
    count = summary.counts.get(label, 0 if label in REVIEWER_ONLY and summary.signature else None)
    if count is None or not summary.leukocytes:
        return None
    percent, interval = 100 * count / summary.leukocytes, exact_interval(count, summary.leukocytes)
    if not (absolute and summary.wbc):
        return _Measure(f"{printed(percent, 1, seen=count > 0)}%", interval)
    factor = summary.wbc / 100
    return _Measure(f"{printed(percent * factor, 2, seen=count > 0)} {UNIT}", interval.times(factor))


def _plain(text: str | None) -> str:
    return unicodedata.normalize("NFKC", text or "").strip().casefold()
