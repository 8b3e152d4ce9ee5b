"""A laboratory's standing choices, from one TOML file. `defaults.toml` shows every key."""

import math
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import tomlkit
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, TypeAdapter, ValidationError

from leukodiff.classes import CLASSES, DEBRIS, LEUKOCYTES, CellClass, Label
from leukodiff.differential.intervals import Span
from leukodiff.errors import InputError
from leukodiff.files import write_atomically
from leukodiff.specimen import SmudgeRule

DEFAULTS = Path(__file__).with_name("defaults.toml")
WBC = "wbc"  # stands beside the classes in `critical`
_TABLES_OF_RULES = ("flag_above", "critical")  # a file changes these key by key, and replaces anything else whole
_PATHS = ("model", "font")

# What a key must be, by pydantic's name for the fault.
_MUST_BE = {
    **dict.fromkeys(("float_type", "greater_than_equal"), "a number from 0 up, without quotes"),
    **dict.fromkeys(("string_type", "string_pattern_mismatch", "path_type"), "text, in quotes"),
    **dict.fromkeys(("dict_type", "dataclass_type"), "a table of names and values"),
    "bool_type": "true or false",
    "tuple_type": "a list",
    "enum": f"one of: {', '.join(SmudgeRule)}",
    "missing": "given",
}


class _UnknownKeyError(ValueError):
    """Its arguments are the key and those that are known."""


def _only_keys(known: Collection[str]) -> BeforeValidator:
    def check(table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                raise _UnknownKeyError(key, known)
        return table

    return BeforeValidator(check)


def _low_and_high(most: float, unit: str) -> BeforeValidator:
    def check(pair: Any) -> Any:
        is_pair = isinstance(pair, list) and len(pair) == 2 and all(type(end) in (int, float) for end in pair)
        if not (is_pair and 0 <= pair[0] <= min(pair[1], most) and (pair[1] <= most or pair[1] == math.inf)):
            raise ValueError(f"must be [low, high] in {unit}, like [2.0, 7.0]")
        return pair

    return BeforeValidator(check)


Number = Annotated[float, Field(strict=True, ge=0)]
Text = Annotated[str, StringConstraints(pattern=r"\S")]
Absolute = Annotated[Span, _low_and_high(1000, "10^9/L")]
Percent = Annotated[Span, _low_and_high(100, "percent")]


@dataclass(frozen=True)
class AgeRanges:
    """The usual counts at one age."""

    name: Text
    from_years: Number
    to_years: Number = math.inf  # not included
    absolute: Annotated[dict[Label, Absolute], _only_keys(LEUKOCYTES)] = field(default_factory=dict)  # in 10^9/L
    percent: Annotated[dict[Label, Percent], _only_keys(LEUKOCYTES)] = field(default_factory=dict)
    example: Annotated[bool, Field(strict=True)] | None = None  # unless the file says: whether they are as shipped

    def __post_init__(self) -> None:
        if self.to_years <= self.from_years:
            raise ValueError(".to_years must be above from_years")

    @property
    def title(self) -> str:
        """What reports call these ranges."""
        return f"{self.name}, example ranges" if self.example else self.name


def _youngest_first(groups: tuple[AgeRanges, ...]) -> tuple[AgeRanges, ...]:
    groups = tuple(sorted(groups, key=lambda group: group.from_years))
    for younger, older in pairwise(groups):
        if older.from_years < younger.to_years:
            raise ValueError(f"{younger.name!r} and {older.name!r} overlap: correct to_years or from_years")
    return groups


AgeGroups = Annotated[
    tuple[Annotated[AgeRanges, _only_keys([key.name for key in fields(AgeRanges)])], ...],
    AfterValidator(_youngest_first),
]
_FLAGGABLE = [name for name, cell_class in CLASSES.items() if cell_class not in DEBRIS]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field but `name` is a key of the file."""

    name: str | None = None  # the file's name; None for the shipped settings
    laboratory: Text | None = None
    model: Path | None = None
    font: Path | None = None
    smudge_cells: SmudgeRule
    stock_comments: tuple[Text, ...]
    flag_above: Annotated[dict[CellClass, Number], _only_keys(_FLAGGABLE)]  # per 100 leukocytes
    critical: Annotated[dict[str, Absolute], _only_keys((WBC, *LEUKOCYTES))]  # outside these, at any age
    review_limits: AgeGroups  # serve where `ranges` has none for a class
    ranges: AgeGroups

    def ranges_at(self, age_years: float) -> AgeRanges | None:
        return _group_at(self.ranges, age_years)

    def review_limits_at(self, age_years: float) -> AgeRanges | None:
        return _group_at(self.review_limits, age_years)

    @property
    def values(self) -> dict[str, Any]:
        """Every value in force, as the file would give it."""
        return {key: _plain(value) for key, value in asdict(self).items() if key in _KEYS and value is not None}

    @property
    def toml(self) -> str:
        """Stored with each specimen, so that it keeps its rules when the file or the shipped ones change."""
        return tomlkit.dumps(self.values)


_KEYS = [key.name for key in fields(Settings) if key.name != "name"]


def usual_file() -> Path:
    """Return where the standing settings are, or would be."""
    if named := os.environ.get("LEUKODIFF_SETTINGS"):
        return Path(named)
    config = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA") or Path.home() / ".config"
    return Path(config) / "leukodiff" / "settings.toml"


def standing_file() -> Path | None:
    """Return the settings file that applies when none is named."""
    path = usual_file()
    return path if os.environ.get("LEUKODIFF_SETTINGS") or path.exists() else None


def load_settings(path: Path | None = None) -> Settings:
    """Return the settings in `path`, else those in the standing file, else the shipped ones."""
    path = path or standing_file()
    return parse_settings("") if path is None else _of_file(_read(path), path)


def save_settings(path: Path, **changes: Any) -> Settings:
    """Change keys of the file, which need not exist yet, and keep its comments. None gives a key its default.

    Values are those of `Settings`, or of `Settings.values`. Nothing is written unless the whole file is then right.
    """
    text = _read(path) if path.exists() else ""
    parse_settings(text, path.absolute())
    document = tomlkit.parse(text)
    for key, value in changes.items():
        value = _plain(value)
        for group in value if key in ("ranges", "review_limits") and isinstance(value, list) else ():
            if isinstance(group, dict) and group.get("example"):  # it may have been edited since
                del group["example"]
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    text = tomlkit.dumps(document)
    settings = _of_file(text, path)
    write_atomically(path, text.encode())
    return settings


@lru_cache(maxsize=16)
def parse_settings(toml_text: str, path: Path | None = None) -> Settings:
    """Return the shipped settings with the changes in `toml_text`, which came from the file `path`."""
    try:
        given = tomllib.loads(toml_text)
        settings = _validated(given)
        paths = {key: _full_path(key, given[key], path) for key in _PATHS if key in given}
    except ValidationError as error:
        raise InputError(f"{path or 'Settings'}: {_in_words(error)}.") from error
    except ValueError as error:
        hint = " Write a path with / in place of \\." if re.search("Unescaped|hex value", str(error)) else ""
        raise InputError(f"{path or 'Settings'}: {error}.{hint}") from error
    examples = [(group.absolute, group.percent) for group in _validated({}).ranges]
    ranges = tuple(
        replace(group, example=(group.absolute, group.percent) in examples) if group.example is None else group
        for group in settings.ranges
    )
    return replace(settings, name=path.name if path else None, ranges=ranges, **paths)  # type: ignore[arg-type]


def _validated(given: dict[str, Any]) -> Settings:
    shipped = tomllib.loads(DEFAULTS.read_text(encoding="utf-8"))
    merged = {key: shipped[key] | given[key] for key in _TABLES_OF_RULES if isinstance(given.get(key), dict)}
    return _validator().validate_python(shipped | given | merged)


@cache
def _validator() -> TypeAdapter[Settings]:
    return TypeAdapter(Annotated[Settings, _only_keys(_KEYS)])


def _in_words(error: ValidationError) -> str:
    fault = error.errors()[0]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, _UnknownKeyError):
        unknown, known = cause.args
        return f"there is no key {f'{key}.{unknown}'.lstrip('.')!r}. Use one of: {', '.join(sorted(known))}"
    if cause:
        return f"{key}{'' if str(cause).startswith('.') else ' '}{cause}"
    if key in ("ranges", "review_limits"):
        return f"{key} must be a list: start each one with [[{key}]], in double brackets"
    return f"{key} must be {_MUST_BE[fault['type']]}" if fault["type"] in _MUST_BE else f"{key}: {fault['msg']}"


def _full_path(key: str, text: str, file: Path | None) -> Path:
    if not text.strip():
        raise ValueError(f"{key} must name a {'folder' if key == 'model' else 'file'}")
    named = Path(text)
    try:
        return (file.parent if file else Path()) / named.expanduser()
    except RuntimeError:
        raise ValueError(f"{key} starts with {named.parts[0]}, which is nobody's home folder. Yours is ~/") from None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a settings file that can be read.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


def _of_file(text: str, path: Path) -> Settings:
    settings = parse_settings(text, path.absolute())
    if settings.font and not settings.font.is_file():
        raise InputError(f"{path}: font names {settings.font}, which is not there. Name a TrueType file.")
    return settings


def _group_at(groups: tuple[AgeRanges, ...], age_years: float) -> AgeRanges | None:
    return next((group for group in groups if group.from_years <= age_years < group.to_years), None)


def _plain(value: Any) -> Any:
    """Return `value` in TOML's own types, which have no None."""
    match value:
        case AgeRanges():
            return _plain(asdict(value))
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items() if item is not None}
        case tuple() | list():
            return [_plain(item) for item in value]
        case Path() | str():
            return str(value)
    return value
