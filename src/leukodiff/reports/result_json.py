"""result.json. `result_schema.py` describes every key."""

import json
from typing import Any

from leukodiff.differential.changes import changes_since_signed
from leukodiff.differential.intervals import Span
from leukodiff.differential.lines import Line
from leukodiff.differential.result import DISCLAIMER, Result
from leukodiff.morphology import Lineage
from leukodiff.reports import facts
from leukodiff.reports.result_schema import Details, ResultRecord


def render(result: Result) -> bytes:
    return json_bytes(as_dict(result), indent=2)


def json_bytes(document: object, indent: int | None = None) -> bytes:
    separators = None if indent else (",", ":")
    text = json.dumps(
        document, indent=indent, separators=separators, ensure_ascii=False, allow_nan=False, default=_isoformat
    )
    return (text + "\n").encode(errors="replace")


def as_dict(result: Result) -> dict[str, Any]:
    """Records that are passed whole give just the fields that the schema names."""
    specimen, provenance, morphology = result.specimen, result.specimen.provenance, result.specimen.morphology
    record = {
        "format": 1,
        "notice": f"{DISCLAIMER} {result.scope}".strip(),
        "status": result.status,
        "standing": facts.standing(specimen),
        "signature": specimen.signature,
        "second_signature": specimen.second_signature,
        "superseded_by": specimen.superseded_by,
        "changes": changes_since_signed(result),
        "laboratory": result.settings.laboratory,
        "specimen": {name: getattr(specimen.details, name) for name in Details.model_fields}
        | {"age_years": specimen.age_years},
        "leukocytes": result.leukocytes,
        "awaiting_review": result.awaiting_review,
        "flags": result.flags,
        "critical": result.is_critical,
        "differential": {label: _line(line) for label, line in result.differential.items()},
        "subtypes": {subtype: _line(line) for subtype, line in result.subtypes.items()},
        "per_100_leukocytes": {
            label: {"count": line.count, "per_100": _rounded(line.percent), "shown": line.shown}
            for label, line in result.per_hundred.items()
        },
        "not_assessed": result.not_assessed,
        "wbc": _rounded(result.wbc),
        "wbc_mark": result.wbc_mark,
        "ranges": result.ranges and result.ranges.name,
        "example_ranges": result.example_ranges,
        "smudge_cells": result.smudge_rule,
        "morphology": {
            lineage: {
                "assessed": morphology.is_assessed(lineage),
                "text": morphology.text(lineage),
                "findings": morphology.findings_in(lineage),
            }
            for lineage in Lineage
        },
        "consultation": specimen.consultation,
        "calls": specimen.calls,
        "provenance": {
            "counted_at": provenance.counted_at,
            "software_version": provenance.software_version,
            "method": provenance.method,
            "model_name": provenance.model_name,
            "model_checksum": provenance.model_checksum,
            "settings": provenance.settings_name,
            "options": provenance.options,
        },
        "inputs_digest": facts.inputs_digest(specimen),
        "sources": [
            {
                "name": source.name,
                "kind": source.kind,
                "width": source.width,
                "height": source.height,
                "um_per_px": _rounded(source.scale.mpp),
                "scale_origin": source.scale.origin,
                "checksum": source.checksum,
            }
            for source in specimen.sources
        ],
        "skipped": specimen.skipped,
    }
    return ResultRecord.model_validate(record).model_dump()


def _line(line: Line) -> dict[str, Any]:
    low, high = _pair(line.interval) or (None, None)
    return {
        "count": line.count,
        "percent": _rounded(line.percent),
        "low": low,
        "high": high,
        "shown": line.shown,
        "assessed": line.assessed,
        "awaiting_review": line.awaiting_review,
        "after_review": _pair(line.after_review),
        "absolute": _rounded(line.absolute),
        "usual_percent": _pair(line.usual_percent),
        "usual_absolute": _pair(line.usual_absolute),
        "mark": line.mark,
        "critical": line.critical,
        "absolute_interval": _pair(line.absolute_interval),
        "with_smudge": _pair(line.with_smudge),
    }


def _pair(span: Span | None) -> list[float | None] | None:
    return None if span is None else [_rounded(end) for end in span]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)


def _isoformat(moment: Any) -> str:
    return str(moment.isoformat())
