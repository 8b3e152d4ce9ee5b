"""The keys of result.json. `python -m leukodiff.reports.result_schema` writes result.schema.json from them."""

import json
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from leukodiff.classes import Label, Subtype
from leukodiff.morphology import Grade, Lineage
from leukodiff.specimen import Severity, Sex, SmudgeRule, SourceKind, Status

SCHEMA_FILE = Path(__file__).with_name("result.schema.json")

Count = Annotated[int, Field(ge=0)]
Percent = Annotated[float, Field(ge=0, le=100)]
Span = Annotated[list[float], Field(min_length=2, max_length=2, description="Low, then high.")]
Shown = Annotated[str, Field(description='As reports print it: "62.5", "<0.1", "not assessed" or "no result".')]
Standing = Literal["preliminary", "awaiting_second_signature", "signed", "amended_unsigned", "amended", "withdrawn"]
Mark = Literal["high", "low"]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True, defer_build=True)


class Signature(Record):
    name: str
    signed_at: datetime
    version: int = Field(ge=1)


class Details(Record):
    """What people said of the specimen."""

    specimen_id: str
    patient_id: str | None
    collected: datetime | None = Field(description="It has no zone if it was typed without one.")
    age_years: float | None = Field(description="From the date of birth, where there is one.")
    wbc: float | None = Field(description="The analyser's count as given, in 10^9/L.")
    wbc_uncorrected: bool = Field(description="Whether that count includes nucleated red cells.")
    comment: str
    patient_name: str | None
    born: date | None
    sex: Sex | None
    haemoglobin: float | None = Field(description="The analyser's, in g/L.")
    platelets: float | None = Field(description="The analyser's count, in 10^9/L.")
    clinical_details: str


class Flag(Record):
    code: str = Field(description="Stable, for programs.")
    severity: Severity
    message: str


class Line(Record):
    """One class of the 100%, or one subtype."""

    count: Count
    percent: Percent | None = Field(description="Null when not assessed or there is no result.")
    low: Percent | None = Field(description="Of the exact binomial 95% interval.")
    high: Percent | None
    shown: Shown
    assessed: bool = Field(description="If false, count is only what a reviewer has found.")
    awaiting_review: Count
    after_review: Span | None = Field(description="How far percent can move once the waiting cells are decided.")
    absolute: float | None = Field(ge=0, description="In 10^9/L.")
    usual_percent: Span | None
    usual_absolute: Span | None
    mark: Mark | None = Field(description="Against the usual range for the age, or else the limits for review.")
    critical: bool = Field(description="Whether the mark is also beyond a critical limit: HH or LL.")
    absolute_interval: Span | None = Field(description="The 95% interval, in 10^9/L.")
    with_smudge: Span | None = Field(description="How far percent can move once the smudge rule is chosen.")


class PerHundred(Record):
    """One class outside the 100%."""

    count: Count
    per_100: float | None = Field(ge=0, description="Per 100 leukocytes; null when not assessed or there is no result.")
    shown: Shown


class Finding(Record):
    feature: str = Field(description="Stable, for programs.")
    grade: Grade | None = Field(description="1 is few, 2 is moderate, 3 is many.")
    cell: int | None = Field(description="The id of a cell that shows it.")


class Morphology(Record):
    """What a reviewer said of one lineage."""

    assessed: bool
    text: str = Field(description="As reports print it.")
    findings: list[Finding]


class Call(Record):
    """A record of phoning a critical result."""

    caller: str
    told: str
    at: datetime
    note: str


class Consultation(Record):
    """A referral to a haematologist."""

    referred_by: str
    at: datetime
    question: str


class Provenance(Record):
    """How the count was made."""

    counted_at: datetime
    software_version: str
    method: str
    model_name: str
    model_checksum: str
    settings: str | None = Field(description="The settings file's name; null for the shipped settings.")
    options: dict[str, str]


class Source(Record):
    """A picture, page, frame, scene or slide."""

    name: str
    kind: SourceKind
    width: Count = Field(description="In pixels, as is the height.")
    height: Count
    um_per_px: float
    scale_origin: str
    checksum: str = Field(description="The algorithm, a colon, and hexadecimal digits.")


class Skipped(Record):
    """Something that was given, and left out."""

    name: str
    cause: str


class ResultRecord(Record):
    """The film report of one specimen."""

    model_config = ConfigDict(title="leukodiff result.json")

    format: Literal[1] = Field(description="Rises when a key is removed or changes its meaning.")
    notice: str
    status: Status
    standing: Standing = Field(description="Unlike status, it is signed or amended only when nothing is left to sign.")
    signature: Signature | None = Field(description="Null until signed, and again while an amendment is unsigned.")
    second_signature: Signature | None
    superseded_by: Signature | None = Field(description="The last signature, where this is an earlier version.")
    changes: list[str] = Field(description="What has changed since the signed version that this one amends.")
    laboratory: str | None
    specimen: Details
    leukocytes: Count = Field(description="The denominator. 0 means no result.")
    awaiting_review: Count = Field(description="Referred cells that nobody has decided.")
    flags: list[Flag] = Field(description="In the order to read them.")
    critical: bool = Field(description="A critical count, a blast equivalent or an urgent finding.")
    differential: dict[Label, Line] = Field(
        description="The classes of the 100%. Those that only a reviewer can give appear once one is seen."
    )
    subtypes: dict[Subtype, Line] = Field(description="Those seen. Each is also included in its class.")
    per_100_leukocytes: dict[Label, PerHundred] = Field(description="Nucleated red cells and smudge cells.")
    not_assessed: list[Label] = Field(description="Classes that the method cannot see, until all cells are reviewed.")
    wbc: float | None = Field(description="The count behind the absolute values, in 10^9/L, after any correction.")
    wbc_mark: Mark | None = Field(description="Set only for a critical WBC.")
    ranges: str | None = Field(description="The name of the usual ranges. Without an age they are for orientation.")
    example_ranges: bool = Field(description="Whether those are the shipped examples, not the laboratory's own.")
    smudge_cells: SmudgeRule
    morphology: dict[Lineage, Morphology]
    consultation: Consultation | None
    calls: list[Call]
    provenance: Provenance
    inputs_digest: str | None = Field(
        description="A lone source's checksum, or the SHA-256 of all their checksums, each followed by a line feed."
    )
    sources: list[Source]
    skipped: list[Skipped]


def schema_text() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **ResultRecord.model_json_schema()}
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA_FILE.write_text(schema_text(), encoding="utf-8", newline="\n")
