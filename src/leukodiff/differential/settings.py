"""A laboratory's standing choices, from one TOML file. `defaults.toml` shows every key."""

import json
import math
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from leukodiff.cells import LEUKOCYTES, Label, Subtype
from leukodiff.differential.intervals import Span
from leukodiff.errors import InputError
from leukodiff.specimen import SmudgeRule

DEFAULTS = Path(__file__).with_name("defaults.toml")
_RULE_KINDS: dict[str, Label | Subtype] = {
    kind.value: kind for kind in (*LEUKOCYTES, *Subtype, Label.NUCLEATED_RED_CELL, Label.SMUDGE)
}


@dataclass(frozen=True)
class AgeRanges:
    """The usual counts at one age."""

    name: str
    from_years: float
    to_years: float  # not included
    absolute: Mapping[Label, Span]  # in 10^9/L
    percent: Mapping[Label, Span]


@dataclass(frozen=True)
class Settings:
    name: str | None  # the file's name; None for the shipped settings
    laboratory: str | None
    model: Path | None
    font: Path | None
    smudge: SmudgeRule
    flag_above: Mapping[Label | Subtype, float]  # per 100 leukocytes
    ranges: tuple[AgeRanges, ...]  # youngest first

    def ranges_at(self, age_years: float) -> AgeRanges | None:
        return next((ranges for ranges in self.ranges if ranges.from_years <= age_years < ranges.to_years), None)

    @property
    def toml(self) -> str:
        """Every value in force, so that a stored specimen keeps its rules when the shipped ones change."""
        texts = {"laboratory": self.laboratory, "model": self.model, "font": self.font, "smudge_cells": self.smudge}
        lines = [f"{key} = {_quoted(str(text))}" for key, text in texts.items() if text]
        lines += [f"flag_above.{kind} = {limit}" for kind, limit in self.flag_above.items()]
        lines += [] if self.ranges else ["ranges = []"]
        for ranges in self.ranges:
            lines += ["[[ranges]]", f"name = {_quoted(ranges.name)}"]
            lines += [f"from_years = {ranges.from_years}", f"to_years = {ranges.to_years}"]
            lines += [f"absolute.{label} = {list(span)}" for label, span in ranges.absolute.items()]
            lines += [f"percent.{label} = {list(span)}" for label, span in ranges.percent.items()]
        return "\n".join(lines) + "\n"


def standing_file() -> Path | None:
    """Return the settings file that applies when none is named."""
    if named := os.environ.get("LEUKODIFF_SETTINGS"):
        return Path(named)
    config = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA") or Path.home() / ".config"
    path = Path(config) / "leukodiff" / "settings.toml"
    return path if path.exists() else None


def load_settings(path: Path | None = None) -> Settings:
    """Return the settings in `path`, else those in the standing file, else the shipped ones."""
    path = path or standing_file()
    if path is None:
        return parse_settings("")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a settings file that can be read.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    settings = parse_settings(text, path.absolute())
    if settings.font and not settings.font.is_file():
        raise InputError(f"{path}: font names {settings.font}, which is not there. Name a TrueType file.")
    return settings


@lru_cache(maxsize=16)
def parse_settings(toml_text: str, path: Path | None = None) -> Settings:
    """Return the shipped settings with the changes in `toml_text`, which came from the file `path`."""
    defaults = tomllib.loads(DEFAULTS.read_text(encoding="utf-8"))
    try:
        given = _table(tomllib.loads(toml_text), "", {*defaults, "laboratory", "model", "font"})
        values = defaults | given
        rules = defaults["flag_above"] | _table(values["flag_above"], "flag_above", _RULE_KINDS)
        if values["smudge_cells"] not in list(SmudgeRule):
            raise ValueError(f"smudge_cells must be one of: {', '.join(SmudgeRule)}")
        texts = {key: _text(given[key], key) for key in ("laboratory", "model", "font") if key in given}
        folder = path.parent if path else Path()
        paths = {key: folder / Path(texts[key]).expanduser() for key in ("model", "font") if key in texts}
        return Settings(
            name=path.name if path else None,
            laboratory=texts.get("laboratory"),
            model=paths.get("model"),
            font=paths.get("font"),
            smudge=SmudgeRule(values["smudge_cells"]),
            flag_above={_RULE_KINDS[key]: _number(limit, f"flag_above.{key}") for key, limit in rules.items()},
            ranges=_all_ranges(values["ranges"]),
        )
    except ValueError as error:
        raise InputError(f"{path or 'Settings'}: {error}.") from error


def _all_ranges(value: Any) -> tuple[AgeRanges, ...]:
    if not isinstance(value, list):
        raise ValueError("ranges must be a list: start each one with [[ranges]], in double brackets")
    ranges = [_ranges(table, f"ranges[{number}]") for number, table in enumerate(value, 1)]
    ranges.sort(key=lambda ranges: ranges.from_years)
    for younger, older in pairwise(ranges):
        if older.from_years < younger.to_years:
            raise ValueError(f"ranges {younger.name!r} and {older.name!r} overlap: correct to_years or from_years")
    return tuple(ranges)


def _ranges(value: Any, key: str) -> AgeRanges:
    table = _table(value, key, {"name", "from_years", "to_years", "absolute", "percent"})
    from_years = _number(table.get("from_years"), f"{key}.from_years")
    to_years = _number(table.get("to_years", math.inf), f"{key}.to_years")
    if to_years <= from_years:
        raise ValueError(f"{key}.to_years must be above from_years")
    absolute = _spans(table.get("absolute", {}), f"{key}.absolute", 1000, "10^9/L")
    percent = _spans(table.get("percent", {}), f"{key}.percent", 100, "percent")
    return AgeRanges(_text(table.get("name"), f"{key}.name"), from_years, to_years, absolute, percent)


def _spans(value: Any, key: str, most: float, unit: str) -> dict[Label, Span]:
    spans = {}
    for label, pair in _table(value, key, LEUKOCYTES).items():
        ends = [_number(end, f"{key}.{label}") for end in pair] if isinstance(pair, list) else []
        if len(ends) != 2 or not ends[0] <= ends[1] <= most:
            raise ValueError(f"{key}.{label} must be [low, high] in {unit}, like [2.0, 7.0]")
        spans[Label(label)] = Span(*ends)
    return spans


def _table(value: Any, key: str, known: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{key} must be a table of names and values")
    for name in value:
        if name not in known:
            unknown = f"{key}.{name}".removeprefix(".")
            raise ValueError(f"there is no key {unknown!r}. Use one of: {', '.join(sorted(known))}")
    return value


def _number(value: Any, key: str) -> float:
    if type(value) not in (int, float) or not value >= 0:
        raise ValueError(f"{key} must be a number from 0 up, without quotes")
    return float(value)


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{key} must be text, in quotes")
    return value


def _quoted(text: str) -> str:
    """TOML's strings are JSON's, but for the delete character."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
