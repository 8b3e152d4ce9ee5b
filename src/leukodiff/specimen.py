"""The records of one counted specimen. They know nothing of file formats."""

from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, SupportsBytes

from leukodiff.cells import Cell, Polygon
from leukodiff.classes import Label
from leukodiff.morphology import Morphology

DAYS_A_YEAR = 365.25


class ScaleOrigin(StrEnum):
    USER = "given by the user"
    FILE = "stated by the file"
    RED_CELLS = "estimated from red cells"
    LEUKOCYTES = "estimated from leukocytes"


@dataclass(frozen=True)
class Scale:
    mpp: float  # micrometres a full-resolution pixel
    origin: ScaleOrigin


class SourceKind(StrEnum):
    FIELD = "field"
    CROP = "crop"
    SLIDE = "slide"
    FRAME = "frame"  # a field from a video or a camera


@dataclass(frozen=True, eq=False)
class Zone:
    """A part of a slide, in full-resolution pixels."""

    reason: str | None  # why it was left out; None for the counting area
    boundary: Polygon
    holes: tuple[Polygon, ...] = ()


@dataclass(frozen=True, eq=False)
class Source:
    """One picture, page, frame, slide or scene of the specimen. Once stored, it never changes."""

    name: str  # ends in the file's name, and is safe to export
    path: Path | None  # absolute, for the review page alone; None for an array
    kind: SourceKind
    width: int
    height: int
    scale: Scale
    checksum: str  # "<algorithm>:<hex digits>"
    overview: SupportsBytes | None = None  # JPEG of the whole source, reduced; crops have none
    zones: tuple[Zone, ...] = ()
    track: Polygon | None = None  # the open path that was walked across a slide
    origin: tuple[int, int] = (0, 0)  # the corner of a slide's scanned bounds, from which QuPath measures
    part: str = ""  # where it is in the file at `path`: a page, scene, frame or zip member, as `images` spells it
    orientation: int = 1  # the EXIF orientation that was applied, which QuPath ignores
    film: int = 1  # fields of different films cannot overlap
    picture: SupportsBytes | None = None  # the whole field as JPEG, where no file holds it; `read_field` reads it
    stream_state: SupportsBytes = b""  # what the pipeline alone needs of this source to take more fields


class Severity(StrEnum):
    URGENT = "urgent"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Flag:
    code: str  # stable, for programs
    severity: Severity
    message: str


@dataclass(frozen=True)
class Problem:
    """Something learnt after the count: the input or the patient changed, or a recount failed."""

    flag: Flag
    settled_by: dict[str, Any] = field(default_factory=dict)  # details, as stored, that put it right once all hold


WITHDRAWN = "withdrawn"  # the code of a problem that forbids signing


@dataclass(frozen=True)
class Skipped:
    """A file, page, frame, scene or part of a picture that was given, and left out."""

    name: str
    cause: str


class Sex(StrEnum):
    FEMALE = "female"
    MALE = "male"
    OTHER = "other"


@dataclass(frozen=True)
class Details:
    """What people say of the specimen; nothing here comes from the pictures."""

    specimen_id: str
    patient_id: str | None = None
    collected: datetime | None = None
    age_years: float | None = None  # as stated; `Specimen.age_years` prefers the date of birth
    wbc: float | None = None  # the analyser's count, in 10^9/L
    wbc_uncorrected: bool = False  # whether that count still includes nucleated red cells
    comment: str = ""
    patient_name: str | None = None
    born: date | None = None
    sex: Sex | None = None
    haemoglobin: float | None = None  # in g/L
    platelets: float | None = None  # the analyser's count, in 10^9/L
    clinical_details: str = ""
    id_from_name: bool = False  # nobody stated the specimen id: it is the input's name. Never shown or exported


class SmudgeRule(StrEnum):
    LEAVE_OUT = "leave_out"
    LYMPHOCYTE = "lymphocyte"
    OTHER = "other"

    @property
    def counts_as(self) -> Label:
        others = {SmudgeRule.LYMPHOCYTE: Label.LYMPHOCYTE, SmudgeRule.OTHER: Label.OTHER_LEUKOCYTE}
        return others.get(self, Label.SMUDGE)

    @property
    def description(self) -> str:
        return "left out of the 100%" if self is SmudgeRule.LEAVE_OUT else f"counted as {self.counts_as.plural}"


@dataclass(frozen=True)
class CriticalCall:
    """A record of phoning a critical result."""

    caller: str
    told: str  # who took the call
    at: datetime
    note: str = ""


@dataclass(frozen=True)
class Consultation:
    """A referral of the film to a haematologist. The result then needs a second signature."""

    referred_by: str
    at: datetime
    question: str = ""


@dataclass(frozen=True)
class Provenance:
    counted_at: datetime
    software_version: str
    method: str
    model_name: str
    model_checksum: str
    assessed: tuple[Label, ...]  # the classes that the method can give
    settings_name: str | None = None  # the laboratory's settings file
    settings_toml: str = ""  # the settings as they were, so that later reports follow the same rules
    options: dict[str, str] = field(default_factory=dict)  # those that change the count


class Status(StrEnum):
    PRELIMINARY = "preliminary"
    SIGNED = "signed"
    AMENDED = "amended"


@dataclass(frozen=True)
class Signature:
    name: str
    signed_at: datetime
    version: int  # 1 for the first signing; each amendment adds one


@dataclass(frozen=True)
class SignedVersion:
    """One version as it was signed. `differential.figures.signed_figures` reads its numbers and flags."""

    signature: Signature
    details: Details
    morphology: Morphology
    figures_json: str  # stored at signing, and never computed again
    second_signature: Signature | None = None
    awaiting_second_signature: bool = False
    was_final: bool = True  # whether it has ever stood with no signature awaited, and so may have been sent as final


@dataclass(frozen=True, eq=False)
class Specimen:
    """Everything known of a specimen at one moment. Every report derives from this."""

    details: Details
    provenance: Provenance
    sources: tuple[Source, ...]
    cells: tuple[Cell, ...]
    flags: tuple[Flag, ...] = ()  # about the film and the run; the differential adds its own
    skipped: tuple[Skipped, ...] = ()
    status: Status = Status.PRELIMINARY
    signature: Signature | None = None  # None until signed, and again while an amendment is unsigned
    morphology: Morphology = field(default_factory=Morphology)
    smudge_rule: SmudgeRule | None = None  # the reviewer's choice for this film, in place of the laboratory's
    calls: tuple[CriticalCall, ...] = ()
    consultation: Consultation | None = None
    problems: tuple[Problem, ...] = ()  # those not yet settled
    versions: tuple[SignedVersion, ...] = ()  # all that were signed, oldest first, also any later than this one
    changed_at: datetime | None = None  # when it was last worked on; None straight after the count
    stream_state: bytes = b""  # what the pipeline needs of the whole count to take more fields; opaque to the rest

    @property
    def age_years(self) -> float | None:
        """The age at collection, from the date of birth where there is one."""
        born = self.details.born
        if born is None:
            return self.details.age_years
        day = (self.details.collected or self.provenance.counted_at).date()
        birthdays = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
        # Birthdays decide the whole years, so that a range for adults starts on the day.
        return min(max(round((day - born).days / DAYS_A_YEAR, 3), birthdays, 0), max(birthdays, 0) + 0.999)

    @property
    def withdrawn(self) -> Flag | None:
        return next((problem.flag for problem in self.problems if problem.flag.code == WITHDRAWN), None)

    @property
    def signed_version(self) -> SignedVersion | None:
        """This version, if it is signed."""
        return next((version for version in self.versions if version.signature == self.signature), None)

    @property
    def earlier_versions(self) -> tuple[SignedVersion, ...]:
        """Those that this one amends."""
        return self.versions[: self.signature.version - 1] if self.signature else self.versions

    @property
    def superseded_by(self) -> Signature | None:
        """The last signature, where this is an earlier signed version."""
        is_earlier = self.signature and self.signature.version < len(self.versions)
        return self.versions[-1].signature if is_earlier else None

    @property
    def second_signature(self) -> Signature | None:
        return version.second_signature if (version := self.signed_version) else None

    @property
    def awaiting_second_signature(self) -> bool:
        version = self.signed_version
        return version.awaiting_second_signature if version else self.consultation is not None
