"""Read the rows of the machine's count. `state.py` lays the review over them."""

import json
import sqlite3
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from leukodiff.cells import Box, Cell, Exclusion, Outline, Verdict
from leukodiff.classes import Label, Subtype
from leukodiff.evidence import Evidence
from leukodiff.specimen import Flag, Provenance, Scale, Severity, Skipped, Source, SourceKind, Zone
from leukodiff.store.encoding import EXCLUSIONS, REFERRALS, SCALE_ORIGINS, decode_path, unpack_outline, unpack_polygons
from leukodiff.store.file import transaction

_LABELS = {label.value: label for label in Label}  # several times as quick as Label(text)

Verdicts = dict[int, tuple[Verdict, Exclusion | None]]  # by cell


class Depth(NamedTuple):
    """Which of the bulky parts to read."""

    pictures: bool  # the cells' JPEGs and outlines, and the sources' overviews
    evidence: bool  # the cells' evidence and outlines, and the state of the stream


class Heading(NamedTuple):
    """What holds of the count as a whole."""

    provenance: Provenance
    flags: tuple[Flag, ...]
    skipped: tuple[Skipped, ...]


def read_heading(database: sqlite3.Connection, upto: int) -> Heading:
    query = """SELECT action, counted_at, software_version, method, model_name, model_checksum, assessed,
        settings_name, settings_toml, options FROM counts WHERE action <= ? ORDER BY action DESC LIMIT 1"""
    row = database.execute(query, (upto,)).fetchone()
    action, at, version, method, model, checksum, assessed, name, toml, options = row
    labels = tuple(map(Label, json.loads(assessed)))
    flags = database.execute("SELECT code, severity, message FROM flags WHERE action = ?", (action,))
    skipped = database.execute("SELECT name, cause FROM skipped WHERE action = ?", (action,))
    return Heading(
        Provenance(
            datetime.fromisoformat(at), version, method, model, checksum, labels, name, toml, json.loads(options)
        ),
        tuple(Flag(code, Severity(severity), message) for code, severity, message in flags),
        tuple(Skipped(*row) for row in skipped),
    )


def read_verdicts(database: sqlite3.Connection, after: int, upto: int) -> Verdicts:
    """Return the last verdict of each cell that got one between these actions."""
    query = """SELECT cell, label, confidence, runner_up, subtype, referral, suspicion, waived_at_edge, exclusion
        FROM verdicts WHERE action > ? AND action <= ? ORDER BY action, cell"""
    last = {row[0]: row for row in database.execute(query, (after, upto))}
    return {
        cell: (
            Verdict(
                _LABELS[label],
                confidence,
                runner_up and _LABELS[runner_up],
                subtype and Subtype(subtype),
                REFERRALS.decode(referral),
                suspicion,
                bool(waived),
            ),
            EXCLUSIONS.decode(exclusion),
        )
        for cell, label, confidence, runner_up, subtype, referral, suspicion, waived, exclusion in last.values()
    }


def read_cells(database: sqlite3.Connection, first: int, last: int, verdicts: Verdicts, depth: Depth) -> list[Cell]:
    """Return the cells with these ids. One that has no verdict has no class here: the log gives it one."""
    query = f"""SELECT id, source, x, y, width, height, picture_x, picture_y, picture_width, picture_height,
        {"outline" if any(depth) else "NULL"}, {"jpeg" if depth.pictures else "x''"}
        FROM cells {"JOIN pictures ON cell = id" if any(depth) else ""} WHERE id BETWEEN ? AND ? ORDER BY id"""
    evidence = _read_evidence(database, first, last) if depth.evidence else {}
    cells = []
    for row in database.execute(query, (first, last)).fetchall():  # at once: the file is locked until the last row
        verdict, exclusion = verdicts.get(row[0], (None, None))
        cells.append(
            Cell(
                id=row[0],
                source=row[1],
                box=Box._make(row[2:6]),
                label=verdict.label if verdict else Label.OTHER_LEUKOCYTE,
                subtype=verdict.subtype if verdict else None,
                verdict=verdict,
                outline=unpack_outline(row[10]),
                jpeg=row[11],
                picture_box=Box._make(row[6:10]),
                exclusion=exclusion,
                evidence=evidence.get(row[0]),
            )
        )
    return cells


def _read_evidence(database: sqlite3.Connection, first: int, last: int) -> dict[int, Evidence]:
    lists = {key: tuple(json.loads(names)) for key, names in database.execute("SELECT id, names FROM class_lists")}
    query = "SELECT cell, classes, probabilities, embedding, strangeness FROM evidence WHERE cell BETWEEN ? AND ?"
    return {
        cell: Evidence(lists[classes], np.frombuffer(probabilities, "<f4"), np.frombuffer(embedding, "<f4"), score)
        for cell, classes, probabilities, embedding, score in database.execute(query, (first, last))
    }


def read_sources(database: sqlite3.Connection, first: int, upto: int, depth: Depth) -> tuple[Source, ...]:
    """Return the sources from index `first` that were there at action `upto`."""
    zones = defaultdict(list)
    query = "SELECT source, reason, shape FROM zones WHERE source >= ? ORDER BY rowid"
    for source, reason, shape in database.execute(query, (first,)):
        boundary, *holes = unpack_polygons(shape)
        zones[source].append(Zone(reason, boundary, tuple(holes)))
    query = f"""SELECT id, name, path, part, kind, film, width, height, orientation, mpp, scale_origin, checksum,
        origin_x, origin_y, track, {"overview" if depth.pictures else "NULL"} AS overview,
        {"stream_state" if depth.evidence else "x''"} AS stream_state
        FROM sources WHERE id >= ? AND action <= ? ORDER BY id"""
    rows = database.execute(query, (first, upto))
    rows.row_factory = sqlite3.Row
    return tuple(_source(row, tuple(zones[row["id"]])) for row in rows)


def _source(row: sqlite3.Row, zones: tuple[Zone, ...]) -> Source:
    scale_origin = SCALE_ORIGINS.decode(row["scale_origin"])
    assert scale_origin is not None
    return Source(
        name=row["name"],
        path=row["path"] and decode_path(row["path"]),
        kind=SourceKind(row["kind"]),
        width=row["width"],
        height=row["height"],
        scale=Scale(row["mpp"], scale_origin),
        checksum=row["checksum"],
        overview=row["overview"],
        zones=zones,
        track=row["track"] and unpack_polygons(row["track"])[0],
        origin=(row["origin_x"], row["origin_y"]),
        part=row["part"],
        orientation=row["orientation"],
        film=row["film"],
        stream_state=row["stream_state"],
    )


def read_present(database: sqlite3.Connection, name: str) -> bytes:
    row = database.execute("SELECT value FROM present WHERE name = ?", (name,)).fetchone()
    return bytes(row[0]) if row else b""


class Picture(NamedTuple):
    jpeg: bytes
    box: Box
    outline: Outline | None


def read_picture(folder: Path, cell: int) -> Picture | None:
    """Return None if there is no such cell."""
    query = """SELECT jpeg, outline, picture_x, picture_y, picture_width, picture_height
        FROM cells JOIN pictures ON cell = id WHERE id = ?"""
    row = _row(folder, query, cell)
    return None if row is None else Picture(row[0], Box(*row[2:]), unpack_outline(row[1]))


def read_overview(folder: Path, source: int) -> bytes | None:
    row = _row(folder, "SELECT overview FROM sources WHERE id = ?", source)
    return None if row is None else row[0]


def read_field(folder: Path, source: int) -> bytes | None:
    """Return the JPEG of a whole frame, or None if the file does not hold this source's."""
    row = _row(folder, "SELECT jpeg FROM fields WHERE source = ?", source)
    return None if row is None else row[0]


def _row(folder: Path, query: str, number: int) -> Any:
    with transaction(folder) as database:
        return database.execute(query, (str(number),)).fetchone()  # as text, which no number is too large for
