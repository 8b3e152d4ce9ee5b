"""A FHIR R4 bundle. People's text goes only where FHIR takes a plain string, never where it takes Markdown."""

from datetime import datetime
from typing import Any

from leukodiff.differential.lines import NOT_ASSESSED
from leukodiff.differential.result import Result
from leukodiff.reports import facts
from leukodiff.reports.exchange import Stage, compose, stable_id
from leukodiff.reports.observations import PANEL, PANEL_NAME, Observation
from leukodiff.reports.result_json import json_bytes
from leukodiff.specimen import CriticalCall, Details

STATUS = {
    Stage.PRELIMINARY: "preliminary",
    Stage.FINAL: "final",
    Stage.CORRECTED: "amended",
    Stage.NO_RESULT: "cancelled",
}
LOINC = "http://loinc.org"
UCUM = "http://unitsofmeasure.org"
TERMS = "http://terminology.hl7.org/CodeSystem/"

Resource = dict[str, Any]


def render(result: Result) -> bytes:
    message = compose(result)
    result = message.result
    specimen, details = result.specimen, result.specimen.details
    first = (*message.earlier, result)[0].specimen.details  # a corrected specimen id must not make a second report
    entries = []

    def add(resource_type: str, fields: Resource, key: str = "") -> Resource:
        """Put a resource in the bundle, and return a reference to it."""
        uuid = stable_id(first.specimen_id, specimen.provenance.counted_at.timestamp(), resource_type, key)
        entries.append(
            {"fullUrl": f"urn:uuid:{uuid}", "resource": {"resourceType": resource_type, "id": uuid, **fields}}
        )
        return {"reference": f"urn:uuid:{uuid}"}

    known = _pruned(_patient(details))
    patient = known and add("Patient", known, details.patient_id or "")
    film = add("Specimen", _specimen(result) | {"subject": patient})
    device = add("Device", _device(result))
    laboratory = result.settings.laboratory and add("Organization", {"name": result.settings.laboratory})
    shared = {
        "status": STATUS[message.stage],
        "subject": patient,
        "effectiveDateTime": _time(message.observed),
        "issued": _time(message.issued),
        "performer": [laboratory],
    }
    made = shared | {"specimen": film, "device": device}
    values = [add("Observation", made | _observation(value), value.code) for value in message.observations]
    for value in message.removed:
        add("Observation", made | _removed(value), value.code)
    signatures = specimen.signature, specimen.second_signature
    report = {
        "identifier": [{"value": details.specimen_id}],
        "category": [_concept(TERMS + "v2-0074", "HM")],
        "code": _concept(LOINC, PANEL, PANEL_NAME),
        "resultsInterpreter": [{"display": signature.name} for signature in signatures if signature],
        "specimen": [film],
        "result": values,
        "conclusion": "\n".join(message.notes),
    }
    about = add("DiagnosticReport", shared | report)
    entries.insert(0, entries.pop())  # readers expect the report first
    for call in specimen.calls:
        add("Communication", _call(call) | {"subject": patient, "about": [about]}, f"{call.at.timestamp()} {call.told}")
    bundle = {"resourceType": "Bundle", "type": "collection", "timestamp": _time(datetime.now()), "entry": entries}
    return json_bytes(_pruned(bundle), indent=2)


def _patient(details: Details) -> Resource:
    return {
        "identifier": [{"value": details.patient_id}],
        "name": [{"text": details.patient_name}],
        "gender": details.sex,
        "birthDate": details.born and details.born.isoformat(),
    }


def _call(call: CriticalCall) -> Resource:
    return {
        "status": "completed",
        "sent": _time(call.at),
        "sender": {"display": call.caller},
        "recipient": [{"display": call.told}],
        "payload": [{"contentString": call.note}],
    }


def _specimen(result: Result) -> Resource:
    details = result.specimen.details
    return {
        "identifier": [{"value": details.specimen_id}],
        "type": _concept(TERMS + "v2-0487", "BLD", "Blood film"),
        "collection": {"collectedDateTime": _time(details.collected)},
    }


def _device(result: Result) -> Resource:
    provenance = result.specimen.provenance
    versions = {"software": provenance.software_version, "model": provenance.model_checksum}
    return {
        "deviceName": [{"name": "leukodiff", "type": "model-name"}],
        "version": [{"type": {"text": name}, "value": value} for name, value in versions.items()],
        "property": [
            {"type": {"text": name}, "valueCode": [{"text": text}]} for name, text in facts.run_facts(result).items()
        ],
    }


def _observation(number: Observation) -> Resource:
    def quantity(value: float) -> Resource:
        return {"value": value, "unit": number.unit, "system": UCUM, "code": number.unit}

    fields: Resource = {
        "category": [_concept(TERMS + "observation-category", "laboratory")],
        "code": _concept(LOINC, number.code, number.name),
        "note": [{"text": number.note}],
    }
    if number.value is None:
        reason = "not-performed" if number.note == NOT_ASSESSED else "not-applicable"
        return fields | {"dataAbsentReason": _concept(TERMS + "data-absent-reason", reason, number.note)}
    if number.interpretation:
        fields["interpretation"] = [_concept(TERMS + "v3-ObservationInterpretation", number.interpretation)]
    if number.unit is None:
        return fields | {"valueString": number.value}
    digits = number.value.removeprefix("<")
    fields["valueQuantity"] = quantity(int(digits) if digits.isdigit() else float(digits))
    fields["valueQuantity"]["comparator"] = number.value.removesuffix(digits)
    if number.usual:
        fields["referenceRange"] = [{"low": quantity(number.usual.low), "high": quantity(number.usual.high)}]
    return fields


def _removed(observation: Observation) -> Resource:
    return {
        "status": "entered-in-error",
        "code": _concept(LOINC, observation.code, observation.name),
        "dataAbsentReason": _concept(TERMS + "data-absent-reason", "error", "Removed by an amendment"),
    }


def _concept(system: str, code: str, text: str | None = None) -> Resource:
    return {"coding": [{"system": system, "code": code}], "text": text}


def _time(moment: datetime | None) -> str | None:
    """FHIR demands a time zone, so a time that was typed without one is taken as local."""
    return (moment if moment.tzinfo else moment.astimezone()).isoformat(timespec="seconds") if moment else None


def _pruned(value: Any) -> Any:
    """Return `value` without what FHIR forbids: nulls, empty strings, lists and objects, and control characters."""
    empty: tuple[object, ...] = (None, "", [], {})
    if isinstance(value, dict):
        return {key: kept for key, part in value.items() if (kept := _pruned(part)) not in empty}
    if isinstance(value, list):
        return [kept for part in value if (kept := _pruned(part)) not in empty]
    return facts.without_controls(value).strip() if isinstance(value, str) else value
