"""An HL7 2.5.1 ORU^R01 message."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from leukodiff.differential.result import Result
from leukodiff.reports import facts
from leukodiff.reports.exchange import Message, Stage, compose
from leukodiff.reports.observations import PANEL, PANEL_NAME, Observation
from leukodiff.specimen import Details, Signature

STATUS = {Stage.PRELIMINARY: "P", Stage.FINAL: "F", Stage.CORRECTED: "C", Stage.NO_RESULT: "X"}
DELETED = "D"
_ESCAPES = {"|": "F", "^": "S", "&": "T", "~": "R", "\\": "E"}


def render(result: Result) -> bytes:
    return "".join(f"{segment}\r" for segment in _segments(compose(result))).encode(errors="replace")


def escape(text: str) -> str:
    """Return `text` such that it cannot end a component, a field, a segment or the message."""
    return re.sub(
        r"[|^&~\\\x00-\x1f\x7f-\x9f\u2028\u2029]",
        lambda match: "\\" + _ESCAPES.get(match[0], "X" + match[0].encode().hex().upper()) + "\\",
        text,
    )


def _segments(message: Message) -> Iterator[str]:
    result, details = message.result, message.result.specimen.details
    header = {3: "leukodiff", 4: escape(result.settings.laboratory or ""), 7: _time(datetime.now().astimezone())}
    header |= {9: "ORU^R01^ORU_R01", 10: os.urandom(10).hex(), 11: "P", 12: "2.5.1", 18: "UNICODE UTF-8"}
    yield _segment("MSH|^~\\&", header, first=3)
    if details.patient_id or details.patient_name or details.born or details.sex:
        yield _patient(details)
    specimen_id, observed, status = escape(details.specimen_id), _time(message.observed), STATUS[message.stage]
    order = {1: "1", 3: specimen_id, 4: f"{PANEL}^{PANEL_NAME}^LN", 7: observed, 22: _time(message.issued), 24: "HM"}
    order |= {25: status, 32: _name(result.specimen.signature), 33: _name(result.specimen.second_signature)}
    yield _segment("OBR", order)
    yield from _notes([*message.notes, *(f"{name}: {text}" for name, text in facts.run_facts(result).items())])
    values = [(observation, status if observation.value else "X") for observation in message.observations]
    values += [(Observation(old.code, old.name, old.unit, None), DELETED) for old in message.removed]
    for number, (observation, its_status) in enumerate(values, 1):
        yield _observation(number, observation, its_status, observed)
        yield from _notes([observation.note])
    yield _segment("SPM", {1: "1", 2: f"^{specimen_id}", 4: "BLD^Whole blood^HL70487", 17: _time(details.collected)})


def _patient(details: Details) -> str:
    """The id and the name are required, so each has its way of saying "unknown"."""
    family_then_given = (escape(part.strip()) for part in (details.patient_name or "").split(",", 1))
    fields = {
        1: "1",
        3: escape(details.patient_id) if details.patient_id else '""',
        5: "^".join(family_then_given) or "^^^^^^U",
        7: details.born.isoformat().replace("-", "") if details.born else "",
        8: details.sex[0].upper() if details.sex else "",
    }
    return _segment("PID", fields)


def _observation(number: int, observation: Observation, status: str, observed: str) -> str:
    value, usual = observation.value or "", observation.usual
    fields = {
        1: str(number),
        2: "TX" if observation.unit is None else "SN" if value.startswith("<") else "NM",
        3: f"{observation.code}^{observation.name}^LN",
        5: value.replace("<", "<^") if observation.unit else escape(value),
        6: f"{observation.unit}^^UCUM" if observation.unit else "",
        7: f"{usual.low:g}-{usual.high:g}" if usual else "",
        8: observation.interpretation,
        11: status,
        14: observed,
    }
    return _segment("OBX", fields)


def _name(signature: Signature | None) -> str:
    return f"&{escape(signature.name)}" if signature else ""


def _notes(texts: Iterable[str]) -> Iterator[str]:
    lines = (line for text in texts for line in text.splitlines() if line.strip())
    return (_segment("NTE", {1: str(number), 2: "L", 3: escape(line)}) for number, line in enumerate(lines, 1))


def _segment(start: str, fields: dict[int, str], first: int = 1) -> str:
    return "|".join([start, *(fields.get(number, "") for number in range(first, max(fields) + 1))]).rstrip("|")


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y%m%d%H%M%S%z}" if moment else ""
