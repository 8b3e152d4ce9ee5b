"""The laboratory's settings as a form shows them, and back. `save_settings` alone judges whether they are right."""

import math
import re
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.routing import Route

from leukodiff.app.routing import get, post
from leukodiff.classes import CLASSES, LEUKOCYTES, Role
from leukodiff.differential.intervals import Span
from leukodiff.differential.settings import WBC, AgeRanges, Settings, load_settings, save_settings, usual_file
from leukodiff.errors import InputError
from leukodiff.images.inputs import printable
from leukodiff.review.messages import Message

NUMBER = r"\d+(?:[.,]\d+)?|[.,]\d+"
RANGE = re.compile(rf"({NUMBER})\s*(?:[-–—]|to)\s*({NUMBER})?")


class TypedAge(BaseModel):
    name: str
    from_years: str
    to_years: str
    absolute: dict[str, str]
    percent: dict[str, str]
    is_own: bool


class Changes(BaseModel):
    """Only what is sent is changed."""

    laboratory: str | None = None
    smudge_cells: str | None = None
    stock_comments: str | None = None  # one a line
    ranges: list[TypedAge] | None = None
    critical: dict[str, str] | None = None


def settings_routes() -> list[Route]:
    return [get("/settings", lambda _: _as_form(load_settings())), post("/settings", Changes, _save)]


def _as_form(settings: Settings) -> Message:
    with_ranges = {label for group in settings.ranges for label in (*group.absolute, *group.percent)}
    return {
        "file": printable(str(usual_file())),
        "classes": [label for label in LEUKOCYTES if label.row.role is Role.NORMAL or label in with_ranges],
        "laboratory": settings.laboratory or "",
        "smudge_cells": settings.smudge_cells,
        "stock_comments": "\n".join(" ".join(comment.split()) for comment in settings.stock_comments),
        "ranges": [_typed_age(group).model_dump() for group in settings.ranges],
        "critical": {name: _typed_range(span) for name, span in settings.critical.items()},
    }


def _typed_age(group: AgeRanges) -> TypedAge:
    return TypedAge(
        name=group.name,
        from_years=_typed_number(group.from_years),
        to_years=_typed_number(group.to_years),
        absolute={label: _typed_range(span) for label, span in group.absolute.items()},
        percent={label: _typed_range(span) for label, span in group.percent.items()},
        is_own=not group.example,
    )


def _typed_number(number: float) -> str:
    return "" if number == math.inf else f"{number:g}"


def _typed_range(span: Span) -> str:
    return f"{span.low:g}–{_typed_number(span.high)}"


def _save(_: Request, sent: Changes) -> Message:
    changes: dict[str, Any] = {}
    if sent.laboratory is not None:
        changes["laboratory"] = sent.laboratory.strip() or None
    if sent.smudge_cells is not None:
        changes["smudge_cells"] = sent.smudge_cells
    if sent.stock_comments is not None:
        changes["stock_comments"] = [line.strip() for line in sent.stock_comments.splitlines() if line.strip()]
    if sent.ranges is not None:
        changes["ranges"] = [_age(group) for group in sent.ranges]
    if sent.critical is not None:
        changes["critical"] = _ranges(sent.critical, "Critical limits")
    return _as_form(save_settings(usual_file(), **changes))


def _age(group: TypedAge) -> dict[str, Any]:
    if not (name := group.name.strip()):
        raise InputError("An age group has no name. Give it one, like adult.")
    return {
        "name": name,
        "from_years": _years(group.from_years, name),
        "to_years": _years(group.to_years, name) if group.to_years.strip() else None,
        "absolute": _ranges(group.absolute, name),
        "percent": _ranges(group.percent, name),
        "example": False if group.is_own else None,
    }


def _years(text: str, group: str) -> float:
    if not re.fullmatch(NUMBER, text.strip()):
        raise InputError(f"{group}: {text!r} is not an age. Give it in years: six months is 0.5.")
    return float(text.replace(",", "."))


def _ranges(typed: dict[str, str], where: str) -> dict[str, list[float]]:
    ranges = {}
    for name, text in typed.items():
        if not text.strip():
            continue
        found = RANGE.fullmatch(text.strip())
        ends = [float(end.replace(",", ".")) if end else math.inf for end in found.groups()] if found else []
        if not ends or ends[0] > ends[1]:
            what = CLASSES[name].plural if name in CLASSES else WBC.upper()
            raise InputError(
                f"{where}, {what}: {text!r} is not a range. Type the low end, then the high, like 2.0-7.0."
            )
        ranges[name] = ends
    return ranges
