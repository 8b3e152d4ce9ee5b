"""The files that stand beside a specimen file: three that show it as it is, and the PDF of each signed version."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from leukodiff.differential.result import Result, summarise
from leukodiff.files import keep_current, out_of_date
from leukodiff.reports.formats import DERIVED, render
from leukodiff.specimen import SignedVersion, Specimen
from leukodiff.store import FILE_NAME, has_review_work, read_specimen

LAST_WRITTEN = list(DERIVED)[-1]


def derived_files(result: Result) -> dict[str, bytes]:
    """Return cells.csv, report.html and result.json, in the order in which to write them."""
    return {name: render(result, format) for name, format in DERIVED.items()}


def signed_pdf_name(version: int) -> str:
    return f"report-version-{version}.pdf"


def update_folder(folder: Path) -> list[str]:
    """Bring every file up to date with the specimen file. Return a message for each that could not be written."""
    changed_at = (folder / FILE_NAME).stat().st_mtime_ns
    specimen = read_specimen(folder)
    files: dict[str, bytes | None] = {}
    for version in specimen.versions:
        files |= _signed_pdf(folder, version, specimen)
    if specimen.withdrawn and not has_review_work(folder):
        files |= dict.fromkeys(DERIVED)  # a specimen that failed has no result
    else:
        files |= derived_files(summarise(specimen))
    faults = keep_current(folder, files)
    # Dated as the state that it shows, so that a decision made meanwhile leaves it stale, even across a crash.
    with suppress(OSError):
        os.utime(folder / LAST_WRITTEN, ns=(changed_at, changed_at))
    return faults


def is_stale(folder: Path) -> bool:
    last = folder / LAST_WRITTEN
    if not last.exists() or out_of_date(folder):
        return True
    return last.stat().st_mtime_ns < (folder / FILE_NAME).stat().st_mtime_ns


def _signed_pdf(folder: Path, version: SignedVersion, specimen: Specimen) -> dict[str, bytes]:
    """A signed PDF is left as it is, until it must show something that came after the signature."""
    number = version.signature.version
    name = signed_pdf_name(number)
    afterwards = (len(specimen.versions), specimen.consultation, specimen.calls, specimen.problems)
    stamp = hashlib.sha256(repr((version.signature, version.second_signature, afterwards)).encode()).hexdigest()
    with suppress(OSError):
        if stamp.encode() in (folder / name).read_bytes() and name not in out_of_date(folder):
            return {}
    from leukodiff.reports.pdf_report import typeset

    return {name: typeset(summarise(read_specimen(folder, number)), keywords=stamp)[0]}
