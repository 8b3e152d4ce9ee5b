"""Count at the microscope, one camera frame at a time."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from leukodiff.cells import Box, Exclusion, Point, RgbArray
from leukodiff.classes import Label, Subtype
from leukodiff.differential.details import check_details
from leukodiff.errors import InputError
from leukodiff.pipeline.adding import StoredCount
from leukodiff.pipeline.camera import Camera, FieldState
from leukodiff.pipeline.count import Pipeline
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.saving import check_destination, save_specimen
from leukodiff.pipeline.stream import Stream, is_counted_leukocyte
from leukodiff.reports.folder import update_folder
from leukodiff.smear.repeats import KnownCell
from leukodiff.smear.windows import holds
from leukodiff.specimen import Details
from leukodiff.store import FILE_NAME, Editor

__all__ = ["CellInView", "FieldState", "LiveCount", "LiveView"]


@dataclass(frozen=True)
class CellInView:
    id: int  # of the stored row that stands for it
    box: Box  # in this frame
    label: Label  # as reviewed
    subtype: Subtype | None
    is_loud: bool  # a likely blast equivalent
    is_new: bool  # this frame added it to the count


@dataclass(frozen=True)
class LiveView:
    state: FieldState
    cells: tuple[CellInView, ...]
    leukocytes: int
    target: int | None
    changed: bool  # whether this frame changed the stored specimen


class LiveCount:
    """Starts a specimen in `folder`, or goes on with the one there. For one thread at a time.

    Each frame that is used is on disk, with its cells, when `feed` returns.
    """

    def __init__(
        self,
        folder: Path,
        options: CountOptions,
        details: Details | None = None,
        *,
        editor: Editor | None = None,
        lock: AbstractContextManager[object] | None = None,
    ) -> None:
        self._pipeline, self._frames = Pipeline(options), 0
        self._shown: list[tuple[Point, KnownCell]] = []  # in the last frame that was counted
        self._shown_mpp = 1.0
        if not (folder / FILE_NAME).exists():
            if details is None:
                raise InputError(f"There is no specimen in {folder} to go on with. Give the details of a new one.")
            check_details(details)
            check_destination(folder, details)
            save_specimen(self._pipeline.specimen(Stream(), details), folder)
        self._open(editor or Editor(folder), lock)

    def feed(self, pixels: RgbArray, seconds: float) -> LiveView:
        """Take the camera's next frame. Frames of the moving stage are needed too, to learn the camera's dust."""
        self._frames += 1
        steps = self._camera.take(pixels, self._frames, seconds)
        count, changed, new = self._count, False, set()
        if steps and not count.follow_review():
            self._open(count.editor, count.lock)  # the next frame then counts this field
        elif steps:
            for counted in count.stream.count(steps, self._target):
                self._camera.note(counted)
                self._shown = [(found.view.centre, cell) for found, cell in counted.cells]
                self._shown_mpp = counted.source.scale.mpp
            new = {cell for _, cell in self._shown if cell not in self._met and self._is_added(cell)}
            self._met |= new
            changed = count.store()
        with self._count.lock:
            cells = self._count.editor.state.cells.values()
            leukocytes = sum(map(is_counted_leukocyte, cells))
            return LiveView(self._camera.state, self._in_view(new), leukocytes, self._target, changed)

    def close(self) -> list[str]:
        """Bring the files beside the specimen up to date. Return a message for each that could not be written."""
        return update_folder(self._count.editor.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _target(self) -> int | None:
        return self._pipeline.options.target

    def _open(self, editor: Editor, lock: AbstractContextManager[object] | None) -> None:
        pipeline, name = self._pipeline, f"the camera from {datetime.now():%H.%M.%S}"
        self._count = StoredCount(pipeline, editor, lock)
        self._camera = Camera(self._count.stream, name, pipeline.method, pipeline.estimator, pipeline.options.mpp)
        self._shown = []
        self._met = {cell for cell in self._count.stream.repeats.recent() if self._is_added(cell)}

    def _is_added(self, cell: KnownCell) -> bool:
        return cell.row is not None and self._count.stream.cells[cell.row].counted

    def _in_view(self, new: set[KnownCell]) -> tuple[CellInView, ...]:
        """Carry the cells of the last counted frame along with the stage."""
        frame, used, state = self._camera.selector.latest, self._camera.selector.used, self._count.editor.state
        if frame is None or used is None or frame.leg != used.leg:
            return ()
        rows, columns = frame.pixels.shape[:2]
        dx, dy = ((was - now) * max(rows, columns) for was, now in zip(used.position, frame.position, strict=True))
        ids, cells = list(state.found), []
        for centre, known in self._shown:
            x, y = centre.x + dx, centre.y + dy
            cell = state.cells[ids[known.row]] if known.row is not None and known.row < len(ids) else None
            if cell and cell.exclusion is not Exclusion.DUST and holds(Box(0, 0, columns, rows), Point(x, y)):
                zoom = state.sources[cell.source].scale.mpp / self._shown_mpp
                width, height = round(cell.box.width * zoom), round(cell.box.height * zoom)
                box = Box(round(x - width / 2), round(y - height / 2), width, height)
                is_loud = cell.is_blast_equivalent if cell.reviewer or not cell.verdict else cell.verdict.is_loud
                cells.append(CellInView(cell.id, box, cell.label, cell.subtype, is_loud, known in new))
        return tuple(cells)
