"""The specimens of a cohort, one at a time, and what is left of each without its identifiers."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from leukodiff.differential.result import Result, summarise
from leukodiff.errors import InputError, StoreError
from leukodiff.specimen import Details, Specimen
from leukodiff.store import find_specimens, read_specimen

OLDEST_STATED = 90  # so few people are older that an age could name one


@dataclass(frozen=True)
class Member:
    name: str  # unique in the cohort, which a specimen id need not be
    result: Result
    folder: Path | None = None
    anonymous: bool = False


class Codes:
    """What stands for the ids of one cohort."""

    def __init__(self) -> None:
        self.patients: dict[str, str] = {}
        self._used: Counter[str] = Counter()

    def of_specimen(self, specimen: Specimen) -> str:
        """The same in every export. It comes from the pixels and the moment of the count, never from an id."""
        facts = [specimen.provenance.counted_at.isoformat(), *(source.checksum for source in specimen.sources[:1])]
        code = hashlib.sha256(" ".join(facts).encode()).hexdigest()[:12]
        self._used[code] += 1
        return code if self._used[code] == 1 else f"{code}-{self._used[code]}"  # a copied folder


def read_members(root: Path, notes: list[str], *, anonymous: bool, pictures: bool = False) -> Iterator[Member]:
    """Yield the specimens at or under `root`. Those that cannot be used are named in `notes`."""
    codes = Codes()
    found = False
    for folder in find_specimens(root):
        name = folder.relative_to(root).as_posix() if folder != root else root.resolve().name
        try:
            specimen = read_specimen(folder, pictures=pictures, evidence=True)
        except StoreError as error:
            notes.append(f"{name} is left out. {error}")
            continue
        if specimen.withdrawn:
            notes.append(f"{name} is left out. {specimen.withdrawn.message}")
            continue
        found, member = True, Member(name, summarise(specimen), folder)
        yield without_identifiers(member, codes) if anonymous else member
    if not found:
        raise InputError(
            " ".join([f"{root} holds no readable specimens. Name a folder that leukodiff wrote.", *notes[:3]])
        )


def without_identifiers(member: Member, codes: Codes) -> Member:
    """Keep only the details that are known to name nobody."""
    specimen, details = member.result.specimen, member.result.specimen.details
    code, age = codes.of_specimen(specimen), specimen.age_years
    kept = Details(
        specimen_id=f"specimen-{code}",
        patient_id=details.patient_id and codes.patients.setdefault(details.patient_id, f"patient-{code}"),
        age_years=None if age is None else min(int(age), OLDEST_STATED),
        sex=details.sex,
        wbc=details.wbc,
        haemoglobin=details.haemoglobin,
        platelets=details.platelets,
    )
    sources = tuple(replace(source, name=f"source {number}") for number, source in enumerate(specimen.sources, 1))
    cells = tuple(cell if cell.reviewer is None else replace(cell, reviewer="reviewer") for cell in specimen.cells)
    result = replace(member.result, specimen=replace(specimen, details=kept, sources=sources, cells=cells))
    return Member(kept.specimen_id, result, member.folder, anonymous=True)
