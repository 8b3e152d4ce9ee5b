"""A specimen as plain values, so that two can be compared field by field."""

import hashlib
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from pathlib import Path

import numpy as np


def plain(value):
    if is_dataclass(value):
        names = ["picture" if field.name == "jpeg" else field.name for field in fields(value)]
        return {name: plain(getattr(value, name)) for name in names}
    match value:
        case Enum():
            return value.name
        case np.ndarray():
            return f"{value.shape} {plain(value.astype('<f4').tobytes())}"
        case bytes():
            return hashlib.sha256(value).hexdigest()[:16]
        case tuple() | list():
            return [plain(item) for item in value]
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case date():
            return value.isoformat()
        case Path():
            return value.as_posix()
    return value


def only_known(found, expected):
    """Records may gain fields in later releases, but may lose none."""
    if isinstance(expected, dict):
        return {key: only_known(found[key], value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [only_known(*pair) for pair in zip(found, expected, strict=True)]
    return found
