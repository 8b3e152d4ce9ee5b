"""Work out what a longer count adds to the stored one."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace

from leukodiff.cells import Cell
from leukodiff.errors import StoreError
from leukodiff.specimen import Source, Specimen
from leukodiff.store import write
from leukodiff.store.file import FORMAT, format_of
from leukodiff.store.log import ActionKind
from leukodiff.store.read import Heading, read_present
from leukodiff.store.session import ConflictError, Plan
from leukodiff.store.state import Replay


def next_cell_id(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(id), 0) + 1 FROM cells").fetchone()[0])


def plan_extension(database: sqlite3.Connection, state: Replay, count: Specimen) -> Plan | None:
    """Cells are matched by their order, because a reviewer may have taken the next ids meanwhile."""
    if not all(map(write.is_unreviewed, count.cells)):
        raise StoreError("Only the machine's own count can be extended. Read it as version 0.")
    stored = list(state.found.values())
    if _marks(count.sources[: len(state.sources)], count.cells[: len(stored)]) != _marks(state.sources, stored):
        raise ConflictError("Other fields have been added to this specimen meanwhile. Add these again.")
    sources = count.sources[len(state.sources) :]
    new = [replace(cell, id=n) for n, cell in enumerate(count.cells[len(stored) :], next_cell_id(database))]
    changed = [
        replace(cell, id=old.id)
        for old, cell in zip(stored, count.cells, strict=False)
        if write.verdict_row(old) != write.verdict_row(cell)
    ]
    has_new_heading = Heading(count.provenance, tuple(count.flags), tuple(count.skipped)) != state.heading

    def write_rows(database: sqlite3.Connection, action: int) -> None:
        if has_new_heading:
            write.insert_heading(database, action, count)
        write.insert_sources(database, action, sources, first=len(state.sources))
        write.insert_cells(database, new)
        write.insert_verdicts(database, action, [*changed, *new])
        write.set_present(database, "stream_state", count.stream_state)

    if sources or new or changed or has_new_heading:
        return Plan(ActionKind.EXTEND, write=write_rows)
    if count.stream_state != read_present(database, "stream_state") and format_of(database) == FORMAT:
        write.set_present(database, "stream_state", count.stream_state)  # this alone changes no result
    return None


def _marks(sources: Sequence[Source], cells: Sequence[Cell]) -> object:
    """Return what tells these sources and cells from others."""
    return [(source.name, source.checksum) for source in sources], [(cell.source, cell.box) for cell in cells]
