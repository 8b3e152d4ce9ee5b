"""Search the worklist by specimen or patient, date, flag and state."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Self

from leukodiff.errors import InputError
from leukodiff.review.listing import Uncounted
from leukodiff.review.urgency import is_final
from leukodiff.specimen import Severity
from leukodiff.store import Listed


@dataclass(frozen=True)
class Search:
    words: tuple[str, ...] = ()  # each must be in an id, a name or the date of birth
    first_day: date = date.min  # of the collection, or else of the count
    last_day: date = date.max
    flag: str = ""  # a flag's code, or a severity
    state: str = ""  # "open", "signed", or empty for both

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Self:
        try:
            first = date.fromisoformat(query["from"]) if query.get("from") else date.min
            last = date.fromisoformat(query["to"]) if query.get("to") else date.max
        except ValueError:
            raise InputError("A date in the search is not understood. Give it like 2025-03-31.") from None
        words = _plain(query.get("text", "")).replace(",", " ").split()
        return cls(tuple(words), first, last, query.get("flag", ""), query.get("state", ""))

    def finds(self, listed: Listed) -> bool:
        summary = listed.summary
        if summary is None:
            return self._finds_unknown(listed.folder.name)
        return (
            (not self.state or is_final(summary) == (self.state == "signed"))
            and (not self.flag or any(self.flag in (flag.code, flag.severity) for flag in summary.flags))
            and self._is_in_days(summary.when)
            and (
                not self.words
                or self._is_named(
                    summary.specimen_id, summary.patient_id, summary.patient_name, summary.born, listed.folder.name
                )
            )
        )

    def finds_uncounted(self, one: Uncounted) -> bool:
        return self._finds_unknown(one.name, one.patient_id) and self._is_in_days(datetime.fromisoformat(one.at))

    def _finds_unknown(self, *names: str | None) -> bool:
        """A specimen without a result is open, and might be urgent."""
        return self.state != "signed" and self.flag in ("", Severity.URGENT) and self._is_named(*names)

    def _is_in_days(self, moment: datetime) -> bool:
        return self.first_day <= moment.date() <= self.last_day

    def _is_named(self, *names: object) -> bool:
        text = _plain(" ".join(str(name) for name in names if name))
        return all(word in text for word in self.words)


@lru_cache(2**16)
def _plain(text: str) -> str:
    """So that "muller" finds "Müller"."""
    return "".join(part for part in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(part))
