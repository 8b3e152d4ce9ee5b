"""All that is entered about a specimen apart from its cells, as one flat table of JSON values.

The log records changes to single entries, so two people can fill in different ones at once. The keys are the fields of
the details, and:

    smudge_rule          the reviewer's rule for this film
    normal.LINEAGE       true for "no abnormality seen"
    finding.FEATURE      its grade and its pinned cell
    consultation         the referral to a haematologist
    call.NUMBER          a critical result that was phoned
    problems.TOPIC       a list of what a program found wrong after the count

An entry that is null is not there.
"""

from collections.abc import Container, Iterable
from datetime import datetime
from typing import Any

from leukodiff.differential.details import DETAIL_NAMES, shown_detail
from leukodiff.errors import InputError
from leukodiff.morphology import FEATURES, Finding, Grade, Lineage, Morphology
from leukodiff.specimen import Consultation, CriticalCall, Flag, Problem, Severity, SmudgeRule

Entries = dict[str, Any]


def morphology_of(sheet: Entries, cells: Container[int]) -> Morphology:
    findings = tuple(
        Finding(feature, entry["grade"] and Grade(entry["grade"]), entry["cell"] if entry["cell"] in cells else None)
        for feature in FEATURES
        if (entry := sheet.get(f"finding.{feature}"))
    )
    abnormal = {FEATURES[finding.feature].lineage for finding in findings if FEATURES[finding.feature].abnormal}
    normal = tuple(lineage for lineage in Lineage if sheet.get(f"normal.{lineage}") and lineage not in abnormal)
    return Morphology(normal, findings)


def smudge_rule_of(sheet: Entries) -> SmudgeRule | None:
    return SmudgeRule(sheet["smudge_rule"]) if sheet.get("smudge_rule") else None


def consultation_of(sheet: Entries) -> Consultation | None:
    entry = sheet.get("consultation")
    return Consultation(entry["by"], datetime.fromisoformat(entry["at"]), entry["question"]) if entry else None


def calls_of(sheet: Entries) -> tuple[CriticalCall, ...]:
    return tuple(
        CriticalCall(entry["by"], entry["told"], datetime.fromisoformat(entry["at"]), entry["note"])
        for entry in _under(sheet, "call")
    )


def problems_of(sheet: Entries) -> tuple[Problem, ...]:
    """Return those that the present details have not settled."""
    return tuple(
        Problem(Flag(entry["code"], Severity(entry["severity"]), entry["message"]), entry["settled_by"])
        for entries in _under(sheet, "problems")
        for entry in entries
        if not entry["settled_by"] or any(sheet.get(key) != value for key, value in entry["settled_by"].items())
    )


def finding_entries(finding: Finding) -> Entries:
    """Return the entries that record a finding, and clear what it contradicts."""
    if finding.feature not in FEATURES:
        raise InputError(f"There is no feature {finding.feature!r}.")
    feature = FEATURES[finding.feature]
    if finding.grade not in (feature.grades or (None,)):
        grades = " or ".join(grade.display_name for grade in feature.grades) or "no grade"
        raise InputError(f"Give {feature.name} {grades}.")
    entries: Entries = {
        f"finding.{rival.id}": None for rival in FEATURES.values() if rival.group == feature.group != ""
    }
    entries |= {f"normal.{feature.lineage}": None} if feature.abnormal else {}
    return entries | {f"finding.{feature.id}": {"grade": finding.grade and int(finding.grade), "cell": finding.cell}}


def normal_entries(lineage: Lineage, normal: bool) -> Entries:
    contradicted = [feature for feature in FEATURES.values() if normal and feature.lineage is lineage]
    entries: Entries = {f"finding.{feature.id}": None for feature in contradicted if feature.abnormal}
    return entries | {f"normal.{lineage}": normal or None}


def consultation_entries(consultation: Consultation | None) -> Entries:
    if consultation is None:
        return {"consultation": None}
    at = consultation.at.isoformat()
    return {"consultation": {"by": consultation.referred_by, "at": at, "question": consultation.question}}


def call_entries(sheet: Entries, call: CriticalCall) -> Entries:
    entry = {"by": call.caller, "told": call.told, "at": call.at.isoformat(), "note": call.note}
    return {f"call.{len(_under(sheet, 'call')) + 1}": entry}


def problem_entries(problems: Iterable[Problem], topic: str) -> Entries:
    entries = [
        {"code": flag.code, "severity": flag.severity, "message": flag.message, "settled_by": problem.settled_by}
        for problem in problems
        for flag in [problem.flag]
    ]
    return {f"problems.{topic}": entries or None}


def entry_name(key: str) -> str:
    """Return what people call an entry."""
    match key.split(".", 1):
        case ["finding", feature]:
            return f"{FEATURES[feature].lineage.display_name}, {FEATURES[feature].name}"
        case ["normal", lineage]:
            return f"{Lineage(lineage).display_name}, no abnormality seen"
        case ["call", _]:
            return "Critical result phoned"
        case ["problems", _]:
            return "Known problems"
    others = {"smudge_rule": "Smudge cells", "consultation": "Referral to a haematologist"}
    return (DETAIL_NAMES | others).get(key, key)


def entry_text(key: str, value: Any) -> str:
    """Return an entry's value in words."""
    match key.split(".")[0] if value else None:
        case "finding":
            pinned = f", shown by cell {value['cell']}" if value["cell"] else ""
            return (Grade(value["grade"]).display_name if value["grade"] else "seen") + pinned
        case "smudge_rule":
            return SmudgeRule(value).description
        case "consultation":
            return shown_detail(value["question"]) if value["question"] else "referred"
        case "call":
            return f"told {value['told']} at {shown_detail(datetime.fromisoformat(value['at']))}"
        case "problems":
            return " ".join(entry["message"] for entry in value)
        case "collected":
            return shown_detail(datetime.fromisoformat(value))
    return shown_detail(value)


def _under(sheet: Entries, heading: str) -> list[Any]:
    return [value for key, value in sheet.items() if value and key.startswith(f"{heading}.")]
