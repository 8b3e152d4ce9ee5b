"""Everything that can be done to a stored specimen. Each method is one action, and is on disk when it returns."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from leukodiff.cells import Cell, Exclusion
from leukodiff.classes import Label, Subtype
from leukodiff.differential.details import DETAIL_NAMES, check_details
from leukodiff.differential.figures import freeze
from leukodiff.differential.result import summarise
from leukodiff.errors import InputError
from leukodiff.morphology import Finding, Lineage
from leukodiff.specimen import Consultation, CriticalCall, Problem, Signature, SmudgeRule, Specimen
from leukodiff.store import worksheet
from leukodiff.store.encoding import encode_details
from leukodiff.store.extension import next_cell_id, plan_extension
from leukodiff.store.file import insert
from leukodiff.store.log import Action, ActionKind, Change, state_of
from leukodiff.store.session import MACHINE, Author, ConflictError, Plan, Session, check_name, now
from leukodiff.store.undo import last_undoable, reversal
from leukodiff.store.write import insert_cells

Choice = tuple[Label, Subtype | None]
CLOCKS_DIFFER_BY = timedelta(minutes=5)


class Editor(Session):
    # Cells

    def classify(self, choices: Mapping[int, Choice], by: Author, *, overrule: bool = True) -> Action | None:
        """Give cells their classes. Choosing the class that a cell already has confirms it.

        Without `overrule`, a cell that someone else has decided otherwise is refused.
        """

        def decided(cell: Cell) -> Cell:
            label, subtype = choices[cell.id]
            if subtype and subtype.label is not label:
                raise InputError(f"A {subtype} counts as {subtype.label}, not as {label}.")
            if cell.reviewer and (label, subtype) == (cell.label, cell.subtype):
                return cell
            if not overrule and cell.reviewer not in (None, by.name):
                raise ConflictError(f"{cell.reviewer} has already decided cell {cell.id}: {cell.cell_class.noun}.")
            return replace(cell, label=label, subtype=subtype, reviewer=by.name)

        return self._change_cells(ActionKind.CLASSIFY, choices, decided, by)

    def take_out(self, cells: Iterable[int], by: Author) -> Action | None:
        return self._change_cells(ActionKind.TAKE_OUT, cells, lambda c: replace(c, exclusion=Exclusion.BY_REVIEWER), by)

    def put_back(self, cells: Iterable[int], by: Author) -> Action | None:
        """Return cells that were taken out to where they were, or count cells that the machine left out."""

        def restored(cell: Cell) -> Cell:
            if cell.exclusion is Exclusion.OUTSIDE_AREA:
                raise InputError(f"Cell {cell.id} is outside the counting area, so it cannot join the 100%.")
            taken_out = cell.exclusion is Exclusion.BY_REVIEWER
            return replace(cell, exclusion=self.state.before_taken_out.get(cell.id) if taken_out else None)

        return self._change_cells(ActionKind.PUT_BACK, cells, restored, by)

    def add(self, cell: Cell, by: Author) -> Action | None:
        """Add a cell that the machine missed, with its `label` and `exclusion`. It gets the next free id."""

        def plan(database: sqlite3.Connection) -> Plan:
            added = replace(cell, id=next_cell_id(database), verdict=None, reviewer=by.name, evidence=None)
            change = Change(added.id, None, state_of(added))
            return Plan(ActionKind.ADD, [change], lambda database, _: insert_cells(database, [added]))

        return self._act(by, plan)

    def extend(self, count: Specimen, by: Author | None = None) -> Action | None:
        """Store what is new in `count`: the machine's whole count so far, with further sources and cells at its end.

        Its verdicts, exclusions, flags and provenance replace the machine's earlier ones. Reviewers' decisions stand.
        """
        return self._act(by or MACHINE, lambda database: plan_extension(database, self.state, count))

    # The worksheet

    def set_details(self, changes: Mapping[str, Any], by: Author) -> Action | None:
        """Change some fields of the details, given by name."""

        def entries() -> worksheet.Entries:
            if unknown := changes.keys() - DETAIL_NAMES.keys():
                raise InputError(f"There is no detail {min(unknown)!r}.")
            details = replace(self.state.details, **changes)
            details = replace(details, id_from_name=False) if "specimen_id" in changes else details
            check_details(details)
            return encode_details(details)

        return self._enter(ActionKind.DETAILS, entries, by)

    def set_smudge_rule(self, rule: SmudgeRule | None, by: Author) -> Action | None:
        """Say how smudge cells count in this film. None leaves it to the laboratory's settings."""
        return self._enter(ActionKind.DETAILS, lambda: {"smudge_rule": rule}, by)

    def set_finding(self, finding: Finding, by: Author) -> Action | None:
        def entries() -> worksheet.Entries:
            if finding.cell is not None:
                self._cell(finding.cell)
            return worksheet.finding_entries(finding)

        return self._enter(ActionKind.MORPHOLOGY, entries, by)

    def remove_finding(self, feature: str, by: Author) -> Action | None:
        return self._enter(ActionKind.MORPHOLOGY, lambda: {f"finding.{feature}": None}, by)

    def set_normal(self, lineage: Lineage, normal: bool, by: Author) -> Action | None:
        """Say that no abnormality was seen, which clears the lineage's findings; or take that back."""
        return self._enter(ActionKind.MORPHOLOGY, lambda: worksheet.normal_entries(lineage, normal), by)

    def refer(self, question: str, by: Author) -> Action | None:
        """Refer the film to a haematologist, before or after signing it."""
        consultation = Consultation(by.name, now(), question.strip())
        return self._enter(ActionKind.CONSULT, lambda: worksheet.consultation_entries(consultation), by)

    def cancel_referral(self, by: Author) -> Action | None:
        def entries() -> worksheet.Entries:
            if self.state.is_signed and self.state.versions[-1].second_signature:
                raise InputError("The referral has been answered with a second signature, so it stays.")
            return worksheet.consultation_entries(None)

        return self._enter(ActionKind.CONSULT, entries, by)

    def record_call(self, told: str, by: Author, at: datetime | None = None, note: str = "") -> Action | None:
        """Record phoning a critical result. A signed result stays signed."""
        check_name(told.strip(), "the name of the person who took the call")
        call = CriticalCall(by.name, told.strip(), (at or now()).astimezone(), note.strip())
        if call.at > now() + CLOCKS_DIFFER_BY:
            raise InputError(f"The time of the call, {call.at:%Y-%m-%d %H:%M}, is in the future. Correct it.")
        return self._enter(ActionKind.CALL, lambda: worksheet.call_entries(self.state.sheet, call), by)

    def set_problems(self, problems: Iterable[Problem], topic: str = "input") -> Action | None:
        """Replace what is known to be wrong under one topic. This is no review work, and voids no signature."""
        return self._enter(ActionKind.PROBLEMS, lambda: worksheet.problem_entries(problems, topic), MACHINE)

    # Undoing and signing

    def undoable(self, name: str) -> Action | None:
        """Return the action that this reviewer's undo would take back."""
        return last_undoable(self.state, name.strip())

    def undo(self, by: Author) -> Action | None:
        """Take back what still stands of the reviewer's last action since the last signing."""

        def plan(_: sqlite3.Connection) -> Plan:
            if any(action.reviewer == by.name for action in self.unseen(by)):
                raise ConflictError("You have made another change since this page was updated. Look again, then undo.")
            last = self.undoable(by.name)
            if last is None:
                raise InputError("You have nothing to undo since the count or the last signing.")
            return Plan(ActionKind.UNDO, list(reversal(self.state, last)), undoes=last.id)

        return self._act(by, plan)

    def what_blocks_signing(self, name: str | None = None) -> str | None:
        """Return why this person, or anyone, cannot sign now."""
        result = self.result()
        specimen = result.specimen
        if specimen.withdrawn:
            return specimen.withdrawn.message
        if specimen.signature and not specimen.awaiting_second_signature:
            return "This version is signed already."
        if specimen.signature and specimen.signature.name.casefold() == (name or "").strip().casefold():
            return "You have signed this version. The second signature must be someone else's."
        if result.awaiting_review:
            return f"Cells still await review ({result.awaiting_review}). Decide them all before you sign."
        if result.smudge_undecided:
            return "This film has many smudge cells. Choose how they count before you sign."
        return None

    def sign(self, by: Author) -> Action | None:
        """Freeze the result as a new version, or give a referred version its second signature."""

        def plan(_: sqlite3.Connection) -> Plan:
            if unseen := [action for action in self.unseen(by) if action.kind is not ActionKind.CALL]:
                raise ConflictError(f"{unseen[-1].reviewer} has just changed this specimen. Check it again, then sign.")
            if obstacle := self.what_blocks_signing(by.name):
                raise InputError(obstacle)
            if self.state.is_signed:
                return Plan(ActionKind.COUNTERSIGN)
            signature = Signature(by.name, now(), len(self.state.versions) + 1)
            figures = freeze(summarise(replace(self.state.specimen(), signature=signature)))
            return Plan(ActionKind.SIGN, write=lambda database, action: insert(database, "signed", [(action, figures)]))

        return self._act(by, plan)

    def _change_cells(
        self, kind: ActionKind, numbers: Iterable[int], change: Callable[[Cell], Cell], by: Author
    ) -> Action | None:
        def plan(_: sqlite3.Connection) -> Plan | None:
            cells = map(self._cell, dict.fromkeys(numbers))
            changes = [Change(cell.id, state_of(cell), state_of(change(cell))) for cell in cells]
            changes = [change for change in changes if change.old != change.new]
            return Plan(kind, changes) if changes else None

        return self._act(by, plan)

    def _enter(self, kind: ActionKind, entries: Callable[[], worksheet.Entries], by: Author) -> Action | None:
        def plan(_: sqlite3.Connection) -> Plan | None:
            sheet = self.state.sheet
            new = {key: value for key, value in entries().items() if sheet.get(key) != value}
            return Plan(kind, [Change(None, {key: sheet.get(key) for key in new}, new)]) if new else None

        return self._act(by, plan)

    def _cell(self, number: int) -> Cell:
        if number not in self.state.cells:
            raise InputError(f"{self.folder} has no cell {number}.")
        return self.state.cells[number]


def append_decisions(folder: Path, choices: Mapping[int, Choice], reviewer: str) -> int:
    """Log a class for each cell id as one action, and return how many cells that changed or confirmed."""
    action = Editor(folder).classify(choices, Author(reviewer))
    return len(action.changes) if action else 0


def set_problems(folder: Path, problems: Iterable[Problem], topic: str = "input") -> bool:
    """As `Editor.set_problems`. Return whether that changed anything."""
    problems, editor = tuple(problems), Editor(folder)
    entries = worksheet.problem_entries(problems, topic)
    if all(editor.state.sheet.get(key) == value for key, value in entries.items()):
        return False  # without asking to write, which a read-only file would refuse
    return editor.set_problems(problems, topic) is not None
