"""A specimen at any moment is the machine's count up to then, with the log replayed over it."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from leukodiff.cells import Cell, Exclusion
from leukodiff.classes import Label, Subtype
from leukodiff.errors import StoreError
from leukodiff.specimen import Details, Signature, SignedVersion, Source, Specimen, Status
from leukodiff.store import format1, worksheet
from leukodiff.store.encoding import EXCLUSIONS, decode_details, encode_details
from leukodiff.store.file import FILE_NAME, FORMAT, format_of, transaction
from leukodiff.store.log import Action, ActionKind, Change, has_work, read_actions
from leukodiff.store.read import Depth, read_cells, read_heading, read_present, read_sources, read_verdicts


def read_run_id(database: sqlite3.Connection) -> str:
    return str(database.execute("SELECT id FROM run").fetchone()[0])


class _Overruled(NamedTuple):
    """A reviewer's word on whether a cell is counted."""

    was: Exclusion | None  # the machine's, at the time
    now: Exclusion | None


class Replay:
    """Starts as the machine's first count, and moves forward through the log.

    The machine's cells and the reviewers' decisions are kept apart, because more fields can change any verdict.
    """

    def __init__(self, database: sqlite3.Connection, actions: Sequence[Action], depth: Depth) -> None:
        self.run_id, details = database.execute("SELECT id, details FROM run").fetchone()
        self._first_details = decode_details(json.loads(details))
        self._depth = depth
        self.sheet = encode_details(self._first_details)
        self.sources: tuple[Source, ...] = ()
        self.found: dict[int, Cell] = {}  # the machine's cells, before review
        self.cells: dict[int, Cell] = {}  # as they stand
        self.actions: list[Action] = []
        self.versions: list[SignedVersion] = []
        self.is_signed = False
        self.before_taken_out: dict[int, Exclusion | None] = {}
        self._overruled: dict[int, _Overruled] = {}
        self._first_signer: str | None = None  # since the film was referred to a haematologist
        self._take_count(database, -1, actions[-1].id if actions else 0)
        self._take_review(database, actions)

    @property
    def revision(self) -> int:
        return self.actions[-1].id if self.actions else 0

    @property
    def details(self) -> Details:
        return decode_details(self.sheet)

    @property
    def signatures(self) -> list[Signature]:
        return [version.signature for version in self.versions]

    @property
    def count(self) -> Specimen:
        """The machine's count so far, without any review."""
        provenance, flags, skipped = self.heading
        cells = tuple(self.found.values())
        return Specimen(self._first_details, provenance, self.sources, cells, flags, skipped, stream_state=self._stream)

    def specimen(self) -> Specimen:
        signature = self.versions[-1].signature if self.is_signed else None
        status = Status.AMENDED if self.versions else Status.PRELIMINARY
        if signature and signature.version == 1:
            status = Status.SIGNED
        return replace(
            self.count,
            details=self.details,
            cells=tuple(map(self.cells.__getitem__, sorted(self.cells))),
            status=status,
            signature=signature,
            morphology=worksheet.morphology_of(self.sheet, self.cells),
            smudge_rule=worksheet.smudge_rule_of(self.sheet),
            calls=worksheet.calls_of(self.sheet),
            consultation=worksheet.consultation_of(self.sheet),
            problems=worksheet.problems_of(self.sheet),
            versions=tuple(self.versions),
            changed_at=next((act.at for act in reversed(self.actions) if act.kind is not ActionKind.PROBLEMS), None),
        )

    def advance(self, database: sqlite3.Connection, actions: Sequence[Action]) -> None:
        if any(action.kind is ActionKind.EXTEND for action in actions):
            self._take_count(database, self.revision, actions[-1].id)
        self._take_review(database, actions)

    def _take_count(self, database: sqlite3.Connection, after: int, upto: int) -> None:
        self.heading = read_heading(database, upto)
        self.sources += read_sources(database, len(self.sources), upto, self._depth)
        self._stream = read_present(database, "stream_state") if self._depth.evidence else b""
        verdicts = read_verdicts(database, after, upto)
        for number in verdicts.keys() & self.found.keys():
            verdict, exclusion = verdicts.pop(number)
            found = replace(self.found[number], verdict=verdict, exclusion=exclusion)
            self.found[number] = replace(found, label=verdict.label, subtype=verdict.subtype)
            now = self.cells[number]
            self.cells[number] = self._reviewed(self.found[number], now.label, now.subtype, now.reviewer)
        if verdicts:
            cells = read_cells(database, min(verdicts), max(verdicts), verdicts, self._depth)
            new = {cell.id: cell for cell in cells if cell.verdict}
            self.found |= new
            self.cells |= new

    def _take_review(self, database: sqlite3.Connection, actions: Sequence[Action]) -> None:
        for action in actions:
            for change in action.changes:
                self._apply(database, change)
            self.actions.append(action)
            self._follow_signatures(database, action)

    def _apply(self, database: sqlite3.Connection, change: Change) -> None:
        number, old, new = change.cell, change.old, change.new
        if number is None:
            self.sheet |= new or {}
        elif new is None:
            del self.cells[number]
        else:
            if old is None or old["exclusion"] != new["exclusion"]:
                self._overrule(number, old, new)
            cell = self.found.get(number) or self.cells.get(number)
            cell = cell or read_cells(database, number, number, {}, self._depth)[0]
            subtype = new["subtype"] and Subtype(new["subtype"])
            self.cells[number] = self._reviewed(cell, Label(new["label"]), subtype, new["reviewer"])

    def _overrule(self, number: int, old: dict[str, Any] | None, new: dict[str, Any]) -> None:
        earlier = self._overruled.pop(number, None)
        before, now = EXCLUSIONS.decode(old["exclusion"] if old else None), EXCLUSIONS.decode(new["exclusion"])
        was = earlier.was if earlier else before
        if now is Exclusion.BY_REVIEWER:
            self.before_taken_out[number] = before
        if now is not was or number not in self.found:  # back where it was, the machine has the say again
            self._overruled[number] = _Overruled(was, now)

    def _reviewed(self, cell: Cell, label: Label, subtype: Subtype | None, reviewer: str | None) -> Cell:
        if reviewer is None:
            label, subtype = cell.label, cell.subtype
        exclusion = self._overruled[cell.id].now if cell.id in self._overruled else cell.exclusion
        return replace(cell, label=label, subtype=subtype, reviewer=reviewer, exclusion=exclusion)

    def _follow_signatures(self, database: sqlite3.Connection, action: Action) -> None:
        if action.kind.amends:
            self.is_signed = False
            return
        if action.kind is ActionKind.SIGN:
            signature = Signature(action.reviewer, action.at, len(self.versions) + 1)
            stored = database.execute("SELECT figures FROM signed WHERE action = ?", (action.id,)).fetchone()
            figures = stored[0] if stored else format1.as_signed(self.specimen())
            morphology = worksheet.morphology_of(self.sheet, self.cells)
            self.versions.append(SignedVersion(signature, self.details, morphology, figures, was_final=False))
            self.is_signed = True
        if action.kind is ActionKind.CONSULT:
            self._first_signer = None
        if self.is_signed and action.kind in (ActionKind.SIGN, ActionKind.COUNTERSIGN, ActionKind.CONSULT):
            self.versions[-1] = self._with_second_signature(self.versions[-1], action)

    def _with_second_signature(self, version: SignedVersion, action: Action) -> SignedVersion:
        """A referred film needs two names. A haematologist who amends it and signs has given the second."""
        signer = version.signature.name.casefold()
        self._first_signer = self._first_signer or signer
        awaiting = self.sheet.get("consultation") is not None and signer == self._first_signer
        if action.kind is ActionKind.COUNTERSIGN:
            second = Signature(action.reviewer, action.at, version.signature.version)
            version, awaiting = replace(version, second_signature=second), False
        return replace(version, awaiting_second_signature=awaiting, was_final=version.was_final or not awaiting)


def read_specimen(
    folder: Path, version: int | None = None, *, pictures: bool = True, evidence: bool | None = None
) -> Specimen:
    """Return the specimen as it stands; or as it was signed in `version`; or, for version 0, without any review.

    Without `pictures` it is much quicker, but has no JPEGs. It then has no outlines or evidence either, unless
    `evidence` asks for those.
    """
    depth = Depth(pictures, pictures if evidence is None else evidence)
    with transaction(folder) as database:
        actions = read_actions(database)
        if format_of(database) == FORMAT and has_work(database):
            database.commit()  # these rows can never change, so the next decision need not wait while they are read
        if not version:
            replay = Replay(database, actions, depth)
            return replay.specimen() if version is None else replay.count
        signings = [action.id for action in actions if action.kind is ActionKind.SIGN]
        if not 0 < version <= len(signings):
            known = f"Its last is version {len(signings)}." if signings else "It has not been signed yet."
            raise StoreError(f"{folder / FILE_NAME} has no signed version {version}. {known}")
        signed = Replay(database, _up_to_signing(actions, signings[version - 1]), depth).specimen()
        if version < len(signings):
            signed = replace(signed, versions=tuple(Replay(database, actions, Depth(False, False)).versions))
        return replace(signed, stream_state=b"")  # that belongs to the present


def _up_to_signing(actions: list[Action], signing: int) -> list[Action]:
    """A second signature and a call belong to the version that they follow."""
    later = actions[signing:]
    end = next((index for index, action in enumerate(later) if action.kind.amends), len(later))
    return [*actions[:signing], *(action for action in later[:end] if action.kind is not ActionKind.PROBLEMS)]


def read_log(folder: Path) -> list[Action]:
    with transaction(folder) as database:
        return read_actions(database)


def read_details(folder: Path) -> Details:
    """Return the details as they stand, without reading any cell."""
    with transaction(folder) as database:
        sheet = json.loads(database.execute("SELECT details FROM run").fetchone()[0])
        for (entries,) in database.execute("SELECT new FROM changes WHERE cell IS NULL ORDER BY rowid"):
            sheet |= json.loads(entries)
    return decode_details(sheet)
