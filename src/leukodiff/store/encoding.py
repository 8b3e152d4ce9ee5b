"""How values are spelled in the file. Every name here is part of the format, whatever the records call it."""

import os
import struct
from collections.abc import Sequence
from datetime import date, datetime
from enum import StrEnum
from pathlib import Path, PureWindowsPath
from typing import Any, Generic, TypeVar

import numpy as np

from leukodiff.cells import Exclusion, Outline, Polygon, Referral
from leukodiff.specimen import Details, ScaleOrigin, Sex

Member = TypeVar("Member", bound=StrEnum)


class Codes(Generic[Member]):
    """Stores members by name, because their values are sentences for people and may be reworded."""

    def __init__(self, members: type[Member]) -> None:
        self._members = members

    def encode(self, member: Member | None) -> str | None:
        return None if member is None else member.name.lower()

    def decode(self, code: str | None) -> Member | None:
        return None if code is None else self._members[code.upper()]


EXCLUSIONS = Codes(Exclusion)
REFERRALS = Codes(Referral)
SCALE_ORIGINS = Codes(ScaleOrigin)


def pack_polygons(polygons: Sequence[Polygon]) -> bytes:
    """Little-endian: their number and each one's corners as uint32, then every x, y as float32."""
    header = struct.pack(f"<{len(polygons) + 1}I", len(polygons), *map(len, polygons))
    return header + b"".join(np.asarray(polygon, "<f4").tobytes() for polygon in polygons)


def unpack_polygons(packed: bytes) -> list[Polygon]:
    (count,) = struct.unpack_from("<I", packed)
    points = np.frombuffer(packed, "<f4", offset=4 * (count + 1)).reshape(-1, 2)
    polygons, start = [], 0
    for corners in struct.unpack_from(f"<{count}I", packed, 4):
        polygons.append(points[start : start + corners])
        start += corners
    return polygons


def pack_outline(outline: Outline | None) -> bytes | None:
    return None if outline is None else pack_polygons([outline.cell, *outline.nucleus])


def unpack_outline(packed: bytes | None) -> Outline | None:
    if packed is None:
        return None
    cell, *nucleus = unpack_polygons(packed)
    return Outline(cell, tuple(nucleus))


def encode_details(details: Details) -> dict[str, Any]:
    return {
        "specimen_id": details.specimen_id,
        "patient_id": details.patient_id,
        "collected": details.collected and details.collected.isoformat(),
        "age_years": details.age_years,
        "wbc": details.wbc,
        "wbc_uncorrected": details.wbc_uncorrected,
        "comment": details.comment,
        "patient_name": details.patient_name,
        "born": details.born and details.born.isoformat(),
        "sex": details.sex,
        "haemoglobin": details.haemoglobin,
        "platelets": details.platelets,
        "clinical_details": details.clinical_details,
        "id_from_name": details.id_from_name,
    }


def decode_details(fields: dict[str, Any]) -> Details:
    """Format 1 has only those up to the comment."""
    return Details(
        specimen_id=fields["specimen_id"],
        patient_id=fields["patient_id"],
        collected=fields["collected"] and datetime.fromisoformat(fields["collected"]),
        age_years=fields["age_years"],
        wbc=fields["wbc"],
        wbc_uncorrected=fields["wbc_uncorrected"],
        comment=fields["comment"],
        patient_name=fields.get("patient_name"),
        born=date.fromisoformat(fields["born"]) if fields.get("born") else None,
        sex=Sex(fields["sex"]) if fields.get("sex") else None,
        haemoglobin=fields.get("haemoglobin"),
        platelets=fields.get("platelets"),
        clinical_details=fields.get("clinical_details", ""),
        id_from_name=fields.get("id_from_name", False),
    )


def decode_path(stored: bytes) -> Path:
    """A path from another system leads nowhere here, but keeps its parts, by which its file can be found again."""
    try:
        text = os.fsdecode(stored)
    except UnicodeDecodeError:  # Linux allows names that Windows cannot spell
        text = stored.decode(errors="replace")
    on_windows = PureWindowsPath(text)
    return Path(on_windows.as_posix() if on_windows.drive and not text.startswith("/") else text)
