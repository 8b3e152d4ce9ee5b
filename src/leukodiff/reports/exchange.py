"""What HL7 and FHIR tell a receiver, who may already hold any earlier state of the specimen.

A result never goes back from final to preliminary, or back in time, and nothing that was sent is left standing.
"""

import uuid
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from leukodiff.classes import CLASSES, DEBRIS
from leukodiff.differential.changes import changes_since_signed
from leukodiff.differential.lines import Line
from leukodiff.differential.result import DISCLAIMER, Result, summarise
from leukodiff.errors import InputError
from leukodiff.reports import facts
from leukodiff.reports.observations import Observation, observations, of_line
from leukodiff.specimen import SignedVersion, Specimen, Status

_NAMESPACE = uuid.UUID("6f1d3c0a-52b7-4e0c-9a43-7c1be0d2f581")


class Stage(Enum):
    PRELIMINARY = auto()
    FINAL = auto()
    CORRECTED = auto()
    NO_RESULT = auto()


@dataclass(frozen=True)
class Message:
    result: Result
    stage: Stage
    issued: datetime
    observations: list[Observation]
    removed: list[Observation]  # those of earlier final results that no longer have a value
    earlier: list[Result]  # the final results that this one corrects, oldest first
    notes: list[str]

    @property
    def observed(self) -> datetime:
        specimen = self.result.specimen
        return specimen.details.collected or specimen.provenance.counted_at


def compose(result: Result) -> Message:
    specimen = result.specimen
    if specimen.withdrawn:
        raise InputError(
            f"{specimen.details.specimen_id} is withdrawn, and cannot be sent. {specimen.withdrawn.message}"
        )
    earlier = [_as_signed(specimen, v) for v in specimen.earlier_versions if v.was_final]
    notes = [facts.superseded_text(specimen)]
    if is_held_back(specimen):
        pending = " ".join(changes_since_signed(result))
        notes.append(f"An amendment is not yet fully signed, and is not in this result. {pending}".strip())
        result = earlier.pop()
    signature = result.specimen.second_signature or result.specimen.signature
    current = [*observations(result), *_corrected_to_zero(result, earlier)]
    sent = {observation.code: observation for before in earlier for observation in observations(before)}
    codes = {observation.code for observation in current}
    return Message(
        result=result,
        stage=_stage(result, earlier),
        issued=signature.signed_at if signature else specimen.changed_at or specimen.provenance.counted_at,
        observations=current,
        removed=[observation for code, observation in sent.items() if code not in codes],
        earlier=earlier,
        notes=list(filter(None, [*notes, *_misfiled(result, earlier), *_notes(result)])),
    )


def is_held_back(specimen: Specimen) -> bool:
    """Whether the last final version goes out in place of this one, which is not yet fully signed."""
    return not _was_final(specimen) and any(version.was_final for version in specimen.earlier_versions)


def stable_id(*parts: object) -> str:
    """Return a UUID that is the same in every export, so that a receiver updates what it already has."""
    return str(uuid.uuid5(_NAMESPACE, ascii([str(part) for part in parts])))


def _was_final(specimen: Specimen) -> bool:
    """A referral after signing asks for a second opinion, and does not take the final result back."""
    return version.was_final if (version := specimen.signed_version) else specimen.signature is not None


def _misfiled(result: Result, earlier: list[Result]) -> list[str]:
    """A message corrects only what stands under its own ids."""
    now = result.specimen.details
    ids = dict.fromkeys((before.specimen.details.specimen_id, before.specimen.details.patient_id) for before in earlier)
    return [
        f"WRONG ID: an earlier version was signed as specimen {specimen}{f' of patient {patient}' * bool(patient)}. "
        "Cancel the result that stands under those ids."
        for specimen, patient in ids
        if specimen != now.specimen_id or patient not in (None, now.patient_id)
    ]


def _as_signed(specimen: Specimen, version: SignedVersion) -> Result:
    """Return the figures, details and findings of a version. Its cells and sources are not at hand."""
    status = Status.SIGNED if version.signature.version == 1 else Status.AMENDED
    signed = replace(specimen, details=version.details, morphology=version.morphology, signature=version.signature)
    consultation = specimen.consultation if version.second_signature or version.awaiting_second_signature else None
    return summarise(replace(signed, status=status, consultation=consultation, cells=(), sources=()))


def _stage(result: Result, earlier: list[Result]) -> Stage:
    specimen = result.specimen
    if earlier:
        return Stage.CORRECTED
    if not result.leukocytes and not specimen.morphology.findings:
        return Stage.NO_RESULT
    return Stage.FINAL if _was_final(specimen) else Stage.PRELIMINARY


def _corrected_to_zero(result: Result, earlier: list[Result]) -> list[Observation]:
    """A class with no cells has no line, but an earlier result, or the machine's count, may have sent one."""
    sent = {line.label for before in earlier for line in before.lines}
    sent |= {cell.verdict.cell_class for cell in result.specimen.cells if cell.verdict and cell.reviewer is not None}
    sent -= {*DEBRIS, *result.per_hundred, *(line.label for line in result.lines)}
    absolute = None if result.wbc is None else 0.0
    lines = [
        Line(cell_class, 0, 0, True, "0.0", 0.0, absolute=absolute)
        for cell_class in CLASSES.values()
        if cell_class in sent
    ]
    return [observation for line in lines if result.leukocytes for observation in of_line(line, result)]


def _notes(result: Result) -> list[str]:
    """What must travel with the numbers."""
    specimen, details = result.specimen, result.specimen.details
    heading, changes = facts.amendment(result) or ("", [])
    return [
        *(f"{flag.severity.upper()}: {facts.without_commands(flag.message)}" for flag in result.flags),
        *(f"{heading}: {change}" for change in changes),
        details.comment and f"Comment: {details.comment}",
        details.clinical_details and f"Clinical details: {details.clinical_details}",
        f"{facts.status_text(specimen)}. Cells awaiting review: {result.awaiting_review}.",
        *(f"{name}: {text}" for name, text in facts.signing_facts(result)),
        "" if specimen.age_years is None else f"Age: {facts.age_text(specimen.age_years)}. {facts.ranges_text(result)}",
        "" if details.collected else "No collection time was given, so the time of the count stands in for it.",
        f"{DISCLAIMER} {result.scope}".strip(),
    ]
