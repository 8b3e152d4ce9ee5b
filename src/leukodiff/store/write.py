"""Write the machine's count to a specimen file, whole or not at all."""

import json
import os
import sqlite3
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from leukodiff.cells import Cell
from leukodiff.differential.result import summarise
from leukodiff.differential.summary import summary_of
from leukodiff.errors import StoreError
from leukodiff.morphology import Morphology
from leukodiff.specimen import Source, Specimen
from leukodiff.store.encoding import EXCLUSIONS, REFERRALS, SCALE_ORIGINS, encode_details, pack_outline, pack_polygons
from leukodiff.store.file import FILE_NAME, connect, explained, insert, names_of, run_script, transaction
from leukodiff.store.log import has_work
from leukodiff.store.summaries import encode_summary


def has_review_work(folder: Path) -> bool:
    """Whether anyone has worked on the specimen in `folder`, or added fields to it. False where there is none."""
    if not (folder / FILE_NAME).exists():
        return False
    with transaction(folder) as database:
        return has_work(database)


def check_replaceable(folder: Path) -> None:
    """Refuse a folder whose specimen holds review work, so that a count can stop before it starts."""
    if has_review_work(folder):
        raise _holds_review_work(folder)


def write_specimen(folder: Path, specimen: Specimen) -> None:
    """Store a new count in `folder`. It replaces an earlier one only if that holds no review work."""
    entered = (specimen.signature, specimen.smudge_rule, specimen.calls, specimen.consultation, specimen.problems)
    if any(entered) or specimen.morphology != Morphology() or not all(map(is_unreviewed, specimen.cells)):
        raise StoreError(f"{folder}: only a new count can be written. To copy reviewed work, copy its {FILE_NAME}.")
    if (folder / FILE_NAME).exists():
        _replace(folder, specimen)
    else:
        _create(folder, specimen)


def _create(folder: Path, specimen: Specimen) -> None:
    path, draft = folder / FILE_NAME, folder / f".{uuid.uuid4().hex}.draft"
    with explained(path):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with connect(draft) as database:
                database.execute("PRAGMA auto_vacuum = FULL")  # so that a smaller recount gives the space back
                database.execute("BEGIN")
                _fill(database, specimen)
                database.commit()
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _replace(folder: Path, specimen: Specimen) -> None:
    # In place, under the file's own lock: a reviewer's first decision cannot slip in after the check.
    with transaction(folder, write=True) as database:
        if has_work(database):
            raise _holds_review_work(folder)
        for view in names_of(database, "view", "temp"):
            database.execute(f"DROP VIEW temp.{view}")
        for table in names_of(database, "table"):
            database.execute(f"DROP TABLE {table}")
        _fill(database, specimen)


def _fill(database: sqlite3.Connection, specimen: Specimen) -> None:
    create_tables(database)
    insert(database, "run", [(uuid.uuid4().hex, json.dumps(encode_details(specimen.details)))])
    insert_heading(database, 0, specimen)
    insert_sources(database, 0, specimen.sources, first=0)
    insert_cells(database, specimen.cells)
    insert_verdicts(database, 0, specimen.cells)
    set_present(database, "stream_state", specimen.stream_state)
    set_present(database, "summary", encode_summary(summary_of(summarise(specimen))))


def create_tables(database: sqlite3.Connection) -> None:
    """Create those that are not there."""
    run_script(database, "format2.sql")
    for table in set(names_of(database, "table")) - {"present"}:
        for verb in ("UPDATE", "DELETE"):
            database.execute(
                f"CREATE TRIGGER IF NOT EXISTS never_{verb.lower()}_{table} BEFORE {verb} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'a specimen file is append-only'); END"
            )


def set_present(database: sqlite3.Connection, name: str, value: bytes) -> None:
    database.execute("INSERT OR REPLACE INTO present VALUES (?, ?)", (name, value))


def insert_heading(database: sqlite3.Connection, action: int, count: Specimen) -> None:
    run = count.provenance
    made_by = (run.software_version, run.method, run.model_name, run.model_checksum, json.dumps(run.assessed))
    rules = (run.settings_name, run.settings_toml, json.dumps(run.options))
    insert(database, "counts", [(action, run.counted_at.isoformat(), *made_by, *rules)])
    insert(database, "flags", [(action, flag.code, flag.severity.value, flag.message) for flag in count.flags])
    insert(database, "skipped", [(action, skipped.name, skipped.cause) for skipped in count.skipped])


# Rows come from generators, because a long count's pictures do not fit in memory. Numbers go through int() and
# float(), because SQLite would store a NumPy scalar as raw bytes.
def insert_sources(database: sqlite3.Connection, action: int, sources: Sequence[Source], first: int) -> None:
    numbered = list(enumerate(sources, first))
    insert(database, "sources", (_source_row(index, action, source) for index, source in numbered))
    fields = ((index, bytes(source.picture)) for index, source in numbered if source.picture is not None)
    insert(database, "fields", fields)
    zones = ((index, zone) for index, source in numbered for zone in source.zones)
    rows = ((index, zone.reason, pack_polygons([zone.boundary, *zone.holes])) for index, zone in zones)
    insert(database, "zones", rows)


def insert_cells(database: sqlite3.Connection, cells: Sequence[Cell]) -> None:
    insert(database, "cells", (tuple(map(int, (c.id, c.source, *c.box, *c.picture_box))) for c in cells))
    insert(database, "pictures", ((int(cell.id), pack_outline(cell.outline), cell.picture) for cell in cells))
    seen = [(int(cell.id), cell.evidence) for cell in cells if cell.evidence]
    lists = {classes: _class_list(database, classes) for classes in dict.fromkeys(e.classes for _, e in seen)}
    rows = (
        (cell, lists[e.classes], float(e.strangeness), _floats(e.probabilities), _floats(e.embedding))
        for cell, e in seen
    )
    insert(database, "evidence", rows)


def insert_verdicts(database: sqlite3.Connection, action: int, cells: Iterable[Cell]) -> None:
    insert(database, "verdicts", ((action, int(cell.id), *verdict_row(cell)) for cell in cells))


def verdict_row(cell: Cell) -> tuple[Any, ...]:
    said = cell.verdict
    assert said is not None
    return (
        *(said.label, float(said.confidence), said.runner_up, said.subtype, REFERRALS.encode(said.referral)),
        *(None if said.suspicion is None else float(said.suspicion), bool(said.waived_at_edge)),
        EXCLUSIONS.encode(cell.exclusion),
    )


def is_unreviewed(cell: Cell) -> bool:
    return cell.reviewer is None and cell.verdict is not None and cell.label == cell.verdict.label


def _source_row(index: int, action: int, source: Source) -> tuple[Any, ...]:
    return (
        index,
        action,
        source.name,
        source.path and os.fsencode(source.path),
        source.part,
        source.kind.value,
        *map(int, (source.film, source.width, source.height, source.orientation)),
        float(source.scale.mpp),
        SCALE_ORIGINS.encode(source.scale.origin),
        source.checksum,
        *map(int, source.origin),
        None if source.track is None else pack_polygons([source.track]),
        source.overview and bytes(source.overview),
        bytes(source.stream_state),
    )


def _class_list(database: sqlite3.Connection, classes: tuple[str, ...]) -> int:
    names = json.dumps(classes)
    database.execute("INSERT OR IGNORE INTO class_lists (names) VALUES (?)", (names,))
    return int(database.execute("SELECT id FROM class_lists WHERE names = ?", (names,)).fetchone()[0])


def _floats(values: Any) -> bytes:
    return np.asarray(values, "<f4").tobytes()


def _holds_review_work(folder: Path) -> StoreError:
    return StoreError(f"{folder / FILE_NAME} holds review work, which a new count would lose. Name another folder.")
