"""The little that a worklist and a patient's history need of a result."""

from dataclasses import dataclass
from datetime import date, datetime

from leukodiff.classes import Label
from leukodiff.differential.result import Result
from leukodiff.specimen import Flag, Severity, Signature, Status


@dataclass(frozen=True, slots=True)
class Summary:
    specimen_id: str
    patient_id: str | None
    patient_name: str | None
    born: date | None
    collected: datetime | None
    counted_at: datetime
    status: Status
    signature: Signature | None
    awaiting_second_signature: bool
    awaiting_review: int
    needs_call: bool
    withdrawn: bool
    leukocytes: int
    wbc: float | None
    counts: dict[Label, int]  # of the lines of the 100% that have a percentage
    blast_equivalents: int  # counted, whether confirmed or not
    flags: tuple[Flag, ...]  # without the notes

    @property
    def when(self) -> datetime:
        """The time that places it in a patient's history."""
        moment = self.collected or self.counted_at
        return moment if moment.tzinfo else moment.astimezone()


def summary_of(result: Result) -> Summary:
    specimen, details = result.specimen, result.specimen.details
    return Summary(
        specimen_id=details.specimen_id,
        patient_id=details.patient_id,
        patient_name=details.patient_name,
        born=details.born,
        collected=details.collected,
        counted_at=specimen.provenance.counted_at,
        status=specimen.status,
        signature=specimen.signature,
        awaiting_second_signature=specimen.awaiting_second_signature,
        awaiting_review=result.awaiting_review,
        needs_call=result.needs_call,
        withdrawn=specimen.withdrawn is not None,
        leukocytes=result.leukocytes,
        wbc=result.wbc,
        counts={label: line.count for label, line in result.differential.items() if line.percent is not None},
        blast_equivalents=sum(line.count for line in result.lines if line.label.row.blast_equivalent),
        flags=tuple(flag for flag in result.flags if flag.severity is not Severity.NOTE),
    )
