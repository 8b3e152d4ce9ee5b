"""Put a count's four files in place together. Everything that can fail is done in a hidden folder first."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from leukodiff.differential.result import Result, summarise
from leukodiff.errors import InputError
from leukodiff.files import keep_current, move, unwritten, write_atomically
from leukodiff.reports.folder import derived_files
from leukodiff.reports.formats import DERIVED
from leukodiff.specimen import Details, Specimen
from leukodiff.store import FILE_NAME, check_replaceable, read_specimen, write_specimen

DRAFT_PREFIX = ".leukodiff-draft-"
ABANDONED_AFTER_S = 600


def check_destination(out: Path, details: Details | None = None) -> None:
    """Refuse a folder that the result cannot go in, before the long work."""
    try:
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    except OSError as error:
        raise unwritten(out, error) from error
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that you may write in. Name another for the result.")
    check_replaceable(out)
    if details and (out / FILE_NAME).exists():
        _refuse_other_ids(out, read_specimen(out, pictures=False).details, details)


def save_specimen(specimen: Specimen, out: Path, *, same_specimen: bool = False) -> Result:
    """Write a new count in `out`. A file there that another program holds is marked: see `files.out_of_date`.

    With `same_specimen`, the caller knows that any earlier count is of this specimen, whatever ids it was given.
    """
    if not same_specimen and (out / FILE_NAME).exists():
        specimen = _in_place_of(read_specimen(out, pictures=False), specimen, out)
    result = summarise(specimen)
    is_new = not out.exists()
    draft = (out.parent if is_new else out) / f"{DRAFT_PREFIX}{os.urandom(6).hex()}"
    drafts = {name: draft / name for name in DERIVED}
    try:
        _clear_abandoned(draft.parent)
        _write_drafts(result, draft)
        if is_new:
            write_specimen(draft, specimen)
            for path in drafts.values():
                path.touch()  # a file older than the specimen file is taken to be out of date
            move(draft, out)
        else:
            # The folder may hold the user's own files, so it stays, and the store guards its review work.
            with _uninterrupted():
                write_specimen(out, specimen)
                keep_current(out, drafts)
    except OSError as error:
        raise unwritten(out, error) from error
    except InputError as error:
        if isinstance(error.__cause__, OSError):
            raise unwritten(out, error.__cause__) from error
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return result


def _write_drafts(result: Result, draft: Path) -> None:
    for name, content in derived_files(result).items():
        write_atomically(draft / name, content)


def _in_place_of(old: Specimen, new: Specimen, out: Path) -> Specimen:
    """Return `new` as it may replace `old`: a result that names its patient or specimen gives way only to the same."""
    _refuse_other_ids(out, old.details, new.details)
    before, now = _stated_ids(old.details), _stated_ids(new.details)
    if not before or before.keys() & now.keys():
        return new
    if not {source.checksum for source in old.sources} & {source.checksum for source in new.sources}:
        raise _belongs_to_another(out, before, "this count is of other pictures, and does not name the same")
    # The same pictures, counted with another option, keep whatever was said of them and is not said anew.
    unsaid = vars(Details(new.details.specimen_id, id_from_name=True))
    said = {name: value for name, value in vars(new.details).items() if value != unsaid[name]}
    if "specimen" in now:
        said["specimen_id"] = new.details.specimen_id
    if "wbc" in said:
        said["wbc_uncorrected"] = new.details.wbc_uncorrected
    return replace(new, details=replace(old.details, **said))


def _refuse_other_ids(out: Path, old: Details, new: Details) -> None:
    before = _stated_ids(old)
    for whose, name in _stated_ids(new).items():
        if before.get(whose, name) != name:
            raise _belongs_to_another(out, {whose: before[whose]}, f"this count is of {whose} {name}")


def _stated_ids(details: Details) -> dict[str, str]:
    ids = {"patient": details.patient_id, "specimen": None if details.id_from_name else details.specimen_id}
    return {whose: name for whose, name in ids.items() if name}


def _belongs_to_another(out: Path, ids: dict[str, str], instead: str) -> InputError:
    owner = ", ".join(f"{whose} {name}" for whose, name in ids.items())
    return InputError(
        f"{out} holds the result of {owner}, and {instead}. Name another folder, or delete that result if it is wrong."
    )


def _clear_abandoned(folder: Path) -> None:
    """Remove what a killed count left behind."""
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        with suppress(FileNotFoundError):  # another count may finish meanwhile
            if time.time() - draft.stat().st_mtime > ABANDONED_AFTER_S:
                shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the end. Only the main thread ever receives it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held = []
    before = signal.signal(signal.SIGINT, lambda number, frame: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if held:
        signal.raise_signal(signal.SIGINT)
