"""Compare a job with the result that is in its folder already, and record there whatever no longer agrees."""

from contextlib import suppress
from dataclasses import replace

from leukodiff.batch.inbox import checksums, digest, stamp
from leukodiff.batch.records import RESULT, Job, Outcome, State, read_receipt, write_receipt
from leukodiff.differential.details import DETAIL_NAMES, shown_detail
from leukodiff.errors import InputError, LeukodiffError
from leukodiff.files import keep_current, out_of_date
from leukodiff.reports.folder import update_folder
from leukodiff.reports.formats import DERIVED
from leukodiff.specimen import WITHDRAWN, Details, Flag, Problem, Severity
from leukodiff.store import FILE_NAME, encode_details, has_review_work, read_specimen, set_problems

WHO = {"patient_id", "patient_name", "born", "sex"}
INPUT_CHANGED = Flag(
    "input_changed",
    Severity.URGENT,
    "The specimen's files in the inbox have changed since this count, which shows the earlier ones. "
    "Check which belong to this patient.",
)
ROW_MISSING = Flag(
    "row_missing",
    Severity.WARNING,
    "The batch's table no longer has a row for this specimen. Check the details, which an earlier table gave.",
)


class Earlier:
    """The result in a job's folder, and how it stands to the job's input and row."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.reviewed = has_review_work(job.out)
        self.specimen = read_specimen(job.out, pictures=False)
        self.receipt = read_receipt(job.out, self.specimen.provenance.counted_at.isoformat())
        self._stamp = stamp(job.path)
        self.same_files: bool | None = None  # None until they have been read
        if self.same_place and self.receipt.stamp == self._stamp:
            self.same_files = True
        elif self.receipt.sizes not in ("", stamp(job.path, with_times=False)):
            self.same_files = False

    @property
    def same_place(self) -> bool:
        if self.receipt.path:
            return self.receipt.path == str(self.job.path)
        paths = (source.path for source in self.specimen.sources)
        return any(path and path.resolve().is_relative_to(self.job.path) for path in paths)

    @property
    def details(self) -> Details:
        """Those of a new count. Other files may be another patient's, and inherit nothing."""
        kept = self.specimen.details if self.same_files else Details(self.job.out.name)
        return replace(kept, **self.job.row or {})

    def read_input(self) -> None:
        """Tell files that were only touched or copied from those that have changed."""
        if self.same_files is None:
            counted = self.receipt.content or digest(sorted({source.checksum for source in self.specimen.sources}))
            self.same_files = digest(checksums(self.job.path)) == counted

    def outcome(self) -> Outcome | None:
        """Return None if the job has yet to be done. Raise if it may not be."""
        if self.same_files is None:
            return None
        job, patient, stated = self.job, self.specimen.details.patient_id, (self.job.row or {}).get("patient_id")
        other_patient = patient and stated and patient != stated
        if not self.same_place and (other_patient or not self.same_files):
            whose = f"patient {patient}" if patient else "another specimen"
            raise InputError(
                f"{job.out} holds the result of {whose}, which came from another folder. "
                f"Rename {job.path.name}, or name another folder for the results."
            )
        self._follow_files()
        if self.reviewed:
            return self._keep(self._since_review())
        if other_patient and not self.same_files:
            raise InputError(
                f"{job.path.name} now has other files and is of patient {stated}, but its result is of patient "
                f"{patient}. Give the new specimen a name of its own, or delete the result if it is wrong."
            )
        if not self.same_files or self.details != self.specimen.details:
            self.withdraw("Its files or its details have changed, and it has not been counted again.")
            return None
        if self.receipt.recipe != job.recipe or not (job.out / RESULT).exists():
            return None
        return self._keep([])

    def withdraw(self, cause: str) -> None:
        """Keep a result that nobody has worked on from passing for this input's: it cannot be signed or sent."""
        if self.reviewed or not self.same_place:
            return
        keep_current(self.job.out, dict.fromkeys(DERIVED))  # first, which makes room on a full disk
        message = f"The batch has withdrawn this result. {cause}"
        set_problems(self.job.out, [Problem(Flag(WITHDRAWN, Severity.URGENT, message))])

    def _follow_files(self) -> None:
        """Note where the same files now are, so that they need not be read again."""
        present = replace(self.receipt, path=str(self.job.path), stamp=self._stamp)
        if self.same_files and self.receipt.counted_at and present != self.receipt:
            write_receipt(self.job.out, present)
            self.receipt = present

    def _keep(self, problems: list[Problem]) -> Outcome:
        job, details = self.job, self.specimen.details
        from_a_table = replace(details, id_from_name=False) != Details(details.specimen_id)
        if job.row == {} and from_a_table and not self.reviewed:
            problems.append(Problem(ROW_MISSING))
        if set_problems(job.out, problems) or out_of_date(job.out):
            update_folder(job.out)
        if not self.reviewed:
            state = State.COUNTED if self.receipt.run == job.run else State.UNCHANGED
            return job.outcome(state, " ".join(problem.flag.message for problem in problems))
        changes = {
            "its files": not self.same_files,
            "its row of the table": any(problem.settled_by for problem in problems),
            "the version, model, settings or options": self.receipt.recipe != job.recipe,
        }
        changed = " and ".join(what for what, has_changed in changes.items() if has_changed)
        cause = f"It holds review work, so it was not counted again, though {changed} changed."
        return job.outcome(State.REVIEWED, cause if changed else "")

    def _since_review(self) -> list[Problem]:
        problems = [] if self.same_files else [Problem(INPUT_CHANGED)]
        if self.job.row:
            problems += self._other_details()
        else:  # a forgotten table puts nothing right
            problems += [problem for problem in self.specimen.problems if problem.settled_by]
        if problems and (withdrawn := self.specimen.withdrawn):  # nor does a review that was begun in spite of it
            problems.append(Problem(withdrawn))
        return problems

    def _other_details(self) -> list[Problem]:
        """Name each cell of the row that has changed since the count, unless a reviewer has made the same change."""
        row = self.job.row or {}
        counted, present = read_specimen(self.job.out, 0, pictures=False).details, self.specimen.details
        encoded = encode_details(replace(present, **row))
        problems = []
        for name, value in row.items():
            if value not in (getattr(counted, name), getattr(present, name)):
                message = (
                    f"{DETAIL_NAMES[name]}: the batch's table now gives {shown_detail(value)}, and this specimen has "
                    f"{shown_detail(getattr(present, name))}. Correct the one that is wrong."
                )
                flag = Flag("details_changed", Severity.URGENT if name in WHO else Severity.WARNING, message)
                problems.append(Problem(flag, {name: encoded[name]}))
        return problems


def earlier_result(job: Job) -> Earlier | None:
    return Earlier(job) if (job.out / FILE_NAME).exists() else None


def failure(job: Job, cause: str) -> Outcome:
    # A specimen file that cannot be read may hold review work, so it stays as it is.
    with suppress(LeukodiffError, OSError):
        if earlier := earlier_result(job):
            # The cause may hold a full path, which no report may show.
            earlier.withdraw(f"Counting it again failed: {job.out.parent.name}/summary.csv gives the cause.")
    return job.outcome(State.FAILED, cause)
