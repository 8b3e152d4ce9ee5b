"""Add fields to a stored specimen, also once its review has begun."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from leukodiff.differential.details import DETAIL_NAMES, shown_detail
from leukodiff.differential.result import Result, summarise
from leukodiff.errors import InputError
from leukodiff.pipeline.count import Given, Pipeline
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import Progress, no_progress
from leukodiff.pipeline.resuming import resume
from leukodiff.pipeline.stream import is_counted_leukocyte
from leukodiff.reports.folder import update_folder
from leukodiff.specimen import Details
from leukodiff.store import Author, Editor, read_specimen


class StoredCount:
    """A stored specimen, and the stream that goes on from it. `lock` guards an editor that others use too."""

    def __init__(self, pipeline: Pipeline, editor: Editor, lock: AbstractContextManager[object] | None = None) -> None:
        self.pipeline, self.editor, self.lock = pipeline, editor, lock or nullcontext()
        count = read_specimen(editor.folder, 0)
        self._details, self._provenance = count.details, count.provenance
        if count.provenance.model_checksum != pipeline.method.traits.model_checksum:
            raise InputError(
                f"{editor.folder} was counted with the model {count.provenance.model_name}, and one result cannot come "
                "from two models. Give that one with --method or --model, or count everything again in a new folder."
            )
        self.stream = resume(count, pipeline.options.threads)
        self._stored_sources = len(count.sources)
        self.follow_review()

    def follow_review(self) -> bool:
        """Take in what reviewers have done. Return False if fields were added elsewhere, which outdates the stream."""
        with self.lock:
            self.editor.refresh()
            state = self.editor.state
            cells = [(found, state.cells[found.id]) for found in state.found.values()]
            self.stream.reviewed = {
                row for row, (found, now) in enumerate(cells) if now.reviewer or now.exclusion is not found.exclusion
            }
            self.stream.leukocytes = sum(map(is_counted_leukocyte, state.cells.values()))
            return len(state.sources) == self._stored_sources

    def store(self, by: Author | None = None) -> bool:
        """Decide on all the cells again, and store what is new. Return whether anything was."""
        count = self.pipeline.specimen(self.stream, self._details, self._provenance)
        with self.lock:
            changed = self.editor.extend(count, by) is not None
        self._stored_sources = len(count.sources)
        return changed


def add_to_folder(
    inputs: Given,
    folder: Path,
    options: CountOptions,
    progress: Progress = no_progress,
    *,
    details: Details | None = None,
    second_film: bool = False,
    by: Author | None = None,
) -> Result:
    """Count `inputs` into the specimen in `folder`. A cell that it already holds is not counted again.

    Any `details` that are stated must be the specimen's own.
    """
    count = StoredCount(Pipeline(options), Editor(folder))
    if details:
        _check_same(details, count.editor.state.details, folder)
    count.stream.film += second_film
    count.pipeline.add(count.stream, inputs, count.editor.state.details.specimen_id, progress)
    count.store(by)
    update_folder(folder)
    return summarise(read_specimen(folder))


def _check_same(stated: Details, stored: Details, folder: Path) -> None:
    for name, words in DETAIL_NAMES.items():
        value, own = getattr(stated, name), getattr(stored, name)
        if value and value != own and not (name == "specimen_id" and stated.id_from_name):
            raise InputError(
                f"{words} is {shown_detail(own)} in {folder}, not {shown_detail(value)}, so nothing was added. "
                "Check that it is the right specimen. Its details can be changed in review."
            )
