"""The numbers and flags of a differential. A signature freezes exactly these."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache, lru_cache

from pydantic import TypeAdapter

from leukodiff.classes import Label, Subtype
from leukodiff.differential.lines import Line, Mark
from leukodiff.differential.settings import AgeRanges
from leukodiff.specimen import Flag, SignedVersion, SmudgeRule


@dataclass(frozen=True, eq=False, kw_only=True)
class Figures:
    """Specimen files hold these under the fields' names, so a field is never renamed, and a new one has a default."""

    leukocytes: int  # the denominator
    awaiting_review: int  # counted or not
    differential: Mapping[Label, Line]  # the 100%; a class that only a reviewer can give is here once it is seen
    subtypes: Mapping[Subtype, Line]  # those seen; each is also part of its class's line
    per_hundred: Mapping[Label, Line]  # nucleated red cells and smudge cells
    not_assessed: tuple[Label, ...]
    wbc: float | None  # in 10^9/L, corrected for nucleated red cells where that was asked for
    ranges: AgeRanges | None  # the source of the lines' usual ranges; without an age they are only for orientation
    smudge_rule: SmudgeRule  # the reviewer's for this film, or else the laboratory's
    flags: tuple[Flag, ...] = ()  # in the order to read them
    wbc_mark: Mark | None = None  # only for a critical WBC
    smudge_undecided: bool = False  # there are so many smudge cells that the reviewer must say how they count
    is_critical: bool = False  # a critical count, a blast equivalent or an urgent finding: someone should phone it

    @property
    def lines(self) -> list[Line]:
        """The lines of the 100%, each followed by its subtypes."""
        return [
            line
            for label, whole in self.differential.items()
            for line in (whole, *(part for part in self.subtypes.values() if part.part_of is label))
        ]

    @property
    def example_ranges(self) -> bool:
        return bool(self.ranges and self.ranges.example)


def freeze(figures: Figures) -> str:
    alone = Figures(**{field.name: getattr(figures, field.name) for field in fields(Figures)})
    return json.dumps(asdict(alone))


@lru_cache(maxsize=32)
def thaw(text: str) -> Figures:
    return _validator().validate_python(json.loads(text))


def signed_figures(version: SignedVersion) -> Figures:
    return thaw(version.figures_json)


@cache
def _validator() -> TypeAdapter[Figures]:
    return TypeAdapter(Figures)
