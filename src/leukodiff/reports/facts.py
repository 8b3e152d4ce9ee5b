"""The facts that head and close a report, in the words that every readable format uses."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime

from leukodiff.classes import Label
from leukodiff.differential.changes import changes_since_signed
from leukodiff.differential.lines import some
from leukodiff.differential.result import Result
from leukodiff.morphology import Lineage
from leukodiff.reports.table import WBC_UNIT, mark_letters
from leukodiff.specimen import ScaleOrigin, Signature, Specimen, Status

TITLE = "Blood film report"
PLOT_NOTE = "Dot: the percentage. Line: its interval. Green band: the usual range."

_COMMAND = re.compile(r"`|(?<!\S)--[a-z]")


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} {moment.tzname() or ''}".strip()


def without_controls(text: str) -> str:
    """Return `text` with a space for each control character but the line feed."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def without_commands(message: str) -> str:
    """Leave out the sentences that tell an operator what to type. They mean nothing to a clinician."""
    first, *others = re.split(r"(?<=\.) ", message)
    return " ".join([first.replace("`", ""), *(sentence for sentence in others if not _COMMAND.search(sentence))])


def printed(message: str, specimen: Specimen) -> str:
    """Return a flag's message, or why a file was left out, for a page. Its own letters suit every terminal."""
    return (without_commands(message) if specimen.signature else message).replace("x 10^9/L", WBC_UNIT)


def standing(specimen: Specimen) -> str:
    """Return one word. Unlike `status`, it is "signed" or "amended" only when nothing is left to sign."""
    if specimen.withdrawn:
        return "withdrawn"
    if specimen.signature is None:
        return "amended_unsigned" if specimen.status is Status.AMENDED else "preliminary"
    return "awaiting_second_signature" if specimen.awaiting_second_signature else specimen.status.value


def is_final(specimen: Specimen) -> bool:
    return standing(specimen) in ("signed", "amended") and not specimen.superseded_by


def status_text(specimen: Specimen) -> str:
    """Return a few words, for the head and foot of every page."""
    if specimen.signature is None:
        text = f"{specimen.status.capitalize()}, not signed"
    elif specimen.awaiting_second_signature:
        text = f"Version {specimen.signature.version}, awaiting a second signature"
    else:
        text = (
            f"{'Amended and signed' if specimen.earlier_versions else 'Signed'}, version {specimen.signature.version}"
        )
    return f"WITHDRAWN. {text}" if specimen.withdrawn else f"SUPERSEDED. {text}" if specimen.superseded_by else text


def superseded_text(specimen: Specimen) -> str:
    later = specimen.superseded_by
    return (
        f"Superseded: do not act on this version. Version {later.version} was signed by {_by(later)}." if later else ""
    )


def identity(specimen: Specimen) -> str:
    """Return what must stand on every printed page."""
    details = specimen.details
    patient = details.patient_id and f"patient {details.patient_id}"
    born = f"born {details.born}" if details.born else None
    return " · ".join(filter(None, (details.specimen_id, details.patient_name, patient, born, status_text(specimen))))


def patient_facts(specimen: Specimen) -> dict[str, str]:
    """What people said of the patient. What nobody said is left out."""
    details, age = specimen.details, specimen.age_years
    return _stated(
        {
            "Name": details.patient_name,
            "Patient id": details.patient_id,
            "Born": details.born.isoformat() if details.born else None,
            "Age": None if age is None else age_text(age),
            "Sex": details.sex,
            "Collected": when(details.collected) if details.collected else None,
        }
    )


def age_text(years: float) -> str:
    """Return the completed years; or for an infant, months or days."""
    if years >= 2:
        return some(int(years), "year")
    return some(int(12 * years + 0.01), "month") if years >= 1 / 6 else some(round(365.25 * years), "day")


def count_facts(result: Result) -> dict[str, str]:
    """The analyser's counts, and the size of ours."""
    details = result.specimen.details
    return _stated(
        {
            "WBC": _wbc_text(result),
            "Hb": None if details.haemoglobin is None else f"{details.haemoglobin:g} g/L",
            "Platelets": None if details.platelets is None else f"{details.platelets:g} {WBC_UNIT}",
            "Cells counted": some(result.leukocytes, "leukocyte"),
            "Awaiting review": some(result.awaiting_review, "cell") if result.awaiting_review else None,
        }
    )


def morphology_facts(specimen: Specimen) -> dict[str, str]:
    return {lineage.display_name: specimen.morphology.text(lineage) for lineage in Lineage}


def amendment(result: Result) -> tuple[str, list[str]] | None:
    """Return a heading and what has changed, where this amends a signed version."""
    earlier = result.specimen.earlier_versions
    if not earlier:
        return None
    return f"Changed since version {earlier[-1].signature.version}", changes_since_signed(result)


def signing_facts(result: Result) -> list[tuple[str, str]]:
    """Who referred, phoned and signed."""
    specimen, facts = result.specimen, []
    if asked := specimen.consultation:
        question = f": {asked.question}" if asked.question else ""
        facts.append(("Referred", f"to a haematologist by {asked.referred_by}, {when(asked.at)}{question}"))
    for call in specimen.calls:
        facts.append(("Phoned", f"{call.caller} told {call.told}, {when(call.at)}{f': {call.note}' * bool(call.note)}"))
    if result.needs_call and not specimen.superseded_by:
        facts.append(("Phoned", "no call of this critical result is recorded"))
    if specimen.signature:
        facts.append(("Signed", _by(specimen.signature)))
    if second := specimen.second_signature:
        facts.append(("Second signature", _by(second)))
    elif specimen.awaiting_second_signature:
        facts.append(("Second signature", "awaited"))
    return facts


def run_facts(result: Result) -> dict[str, str]:
    """How the count was made."""
    specimen, provenance = result.specimen, result.specimen.provenance
    kinds = Counter(source.kind for source in specimen.sources)
    left_out = Counter(cell.exclusion for cell in specimen.cells if cell.exclusion)
    return _stated(
        {
            "Counted": when(provenance.counted_at),
            "Input": ", ".join(some(count, kind) for kind, count in kinds.items()),
            "Input digest": inputs_digest(specimen),
            "Scale": scale_text(specimen),
            "Not counted": ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()),
            "Smudge cells": result.smudge_rule.description,
            "Settings": provenance.settings_name or "as shipped",
            "Options": ", ".join(f"{name} {value}" for name, value in provenance.options.items()),
            "Software": f"leukodiff {provenance.software_version}, method {provenance.method}",
            "Model": f"{provenance.model_name}, {provenance.model_checksum}",
        }
    )


def inputs_digest(specimen: Specimen) -> str | None:
    """Return the checksum of a lone source, or else the SHA-256 of all their checksums, one a line."""
    checksums = [source.checksum for source in specimen.sources]
    if len(checksums) < 2:
        return next(iter(checksums), None)
    return "sha256:" + hashlib.sha256("".join(f"{checksum}\n" for checksum in checksums).encode()).hexdigest()


def scale_text(specimen: Specimen) -> str:
    scales: defaultdict[ScaleOrigin, list[float]] = defaultdict(list)
    for source in specimen.sources:
        scales[source.scale.origin].append(source.scale.mpp)
    return "; ".join(
        " to ".join(dict.fromkeys(f"{mpp:.3g}" for mpp in (min(mpps), max(mpps)))) + f" µm/px, {origin}"
        for origin, mpps in scales.items()
    )


def table_notes(result: Result) -> list[str]:
    """What a reader needs in order to read the table rightly."""
    notes = ["The 95% interval is exact binomial, and covers sampling alone."]
    if any(line.mark for line in result.lines):
        notes.append("H is high and L is low; HH and LL are critical.")
    if any(line.after_review for line in result.lines):
        notes.append("“After review” is how far a percentage can move once the waiting cells are decided.")
    if any(line.with_smudge for line in result.lines):
        notes.append("“Smudge range” is how far it can move once the reviewer says how smudge cells count.")
    if result.ranges:
        notes.append(ranges_text(result))
    if result.smudge_rule.counts_as is not Label.SMUDGE:
        notes.append(f"Smudge cells are {result.smudge_rule.description}.")
    lines = (*result.lines, *result.per_hundred.values())
    if partly := [line.name.lower() for line in lines if line.count and not line.assessed]:
        notes.append(f"The method cannot see {', '.join(partly)}: there may be more than the reviewer has found.")
    return notes


def ranges_text(result: Result) -> str:
    if result.ranges is None:
        return ""
    if result.specimen.age_years is None:
        return f"No age was given: the usual ranges ({result.ranges.title}) are for orientation only."
    return f"Usual ranges: {result.ranges.title}."


def _by(signature: Signature) -> str:
    return f"{signature.name}, {when(signature.signed_at)}"


def _stated(facts: Mapping[str, str | None]) -> dict[str, str]:
    return {name: text for name, text in facts.items() if text}


def _wbc_text(result: Result) -> str | None:
    details = result.specimen.details
    if result.wbc is None:
        return None
    text = f"{details.wbc:g} {WBC_UNIT}"
    if result.wbc != details.wbc:
        text = f"{result.wbc:.2f} {WBC_UNIT}, corrected from {details.wbc:g} for nucleated red cells"
    return f"{mark_letters(result.wbc_mark, critical=True)} {text}".strip()
