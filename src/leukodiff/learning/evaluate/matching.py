"""Count labelled pictures as a user would, and pair what was found with what is labelled."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from leukodiff.cells import Box, Cell, Point
from leukodiff.differential.result import summarise
from leukodiff.errors import InputError
from leukodiff.images.inputs import open_image
from leukodiff.learning.labelled import LabelledCell, LabelledPicture
from leukodiff.pipeline.count import count_specimen
from leukodiff.pipeline.options import CountOptions
from leukodiff.specimen import Details, Skipped, Source


@dataclass(frozen=True, eq=False)
class Match:
    picture: LabelledPicture
    truth: LabelledCell | None  # None for a cell that was found but is not labelled
    found: Cell | None  # None for a labelled cell that was missed
    source: Source | None = None


@dataclass
class Trial:
    matches: list[Match] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)  # pictures and specimens that `count` refused
    flags: dict[str, list[str]] = field(default_factory=dict)  # the codes of each group


def are_crops(pictures: Sequence[LabelledPicture]) -> bool:
    """Whether the set is of single centred cells: some have no box, or nearly all boxes hold their picture's centre."""
    if any(len(picture.cells) != 1 for picture in pictures):
        return False
    centred = []
    for picture in pictures[:: len(pictures) // 50 + 1]:
        image, box = open_image(picture.path), picture.cells[0].box
        centred.append(box is None or _holds(box, Point(image.width / 2, image.height / 2)))
        image.close()
    return bool(np.mean(centred) >= 0.9)


def run_trial(pictures: Sequence[LabelledPicture], options: CountOptions) -> Trial:
    """Each group is one specimen. The pictures without a group are counted together, so `films` judges them anew."""
    groups = defaultdict(list)
    for picture in pictures:
        groups[picture.dataset, picture.group].append(picture)
    trial = Trial()
    for (dataset, group), members in groups.items():
        found: dict[Path | None, list[Cell]] = defaultdict(list)
        sources = {}
        try:
            specimen = count_specimen([picture.path for picture in members], options, Details(group or dataset))
        except InputError as error:  # its cells count as missed
            trial.skipped.append(Skipped(group or dataset, str(error)))
        else:
            trial.skipped += specimen.skipped
            trial.flags[group] = [flag.code for flag in summarise(specimen).flags]
            sources = {source.path: source for source in specimen.sources}
            for cell in specimen.cells:
                found[specimen.sources[cell.source].path].append(cell)
        for picture in members:
            path = picture.path.resolve()
            trial.matches += _pair(picture, found[path], sources.get(path), crop=options.crops)
    return trial


def _pair(picture: LabelledPicture, cells: Sequence[Cell], source: Source | None, *, crop: bool) -> Iterator[Match]:
    """Pair one to one, the nearest first. Labelled cells come first, in their own order."""
    near = []
    for row, truth in enumerate(picture.cells if source else ()):
        assert source is not None
        middle = truth.box.centre if truth.box else Point(source.width / 2, source.height / 2)
        for cell in cells:
            if crop or _holds(cell.box, middle) or (truth.box and _holds(truth.box, cell.box.centre)):
                near.append((float(np.hypot(*np.subtract(cell.box.centre, middle))), row, cell))
    paired: dict[int, Cell] = {}
    for _, row, cell in sorted(near, key=lambda pair: pair[0]):
        if row not in paired and cell not in paired.values():
            paired[row] = cell
    yield from (Match(picture, truth, paired.get(row), source) for row, truth in enumerate(picture.cells))
    yield from (Match(picture, None, cell, source) for cell in cells if cell not in paired.values())


def _holds(box: Box, point: Point) -> bool:
    return box.x <= point.x <= box.x + box.width and box.y <= point.y <= box.y + box.height


def run_altered(
    pictures: Sequence[LabelledPicture],
    options: CountOptions,
    *,
    zoom: float = 1,
    mpp: float | None = None,
    turns: int = 0,
) -> Trial:
    """Count copies that are resized, by `zoom` or to `mpp`, and turned by quarters."""
    if mpp and any(picture.mpp is None for picture in pictures):
        raise InputError("Resizing to a scale needs um_per_px for every picture in labels.csv.")
    with tempfile.TemporaryDirectory() as folder:
        copies = [
            _altered(picture, Path(folder) / f"{index}.png", picture.mpp / mpp if mpp and picture.mpp else zoom, turns)
            for index, picture in enumerate(pictures)
        ]
        return run_trial(copies, options)


def _altered(picture: LabelledPicture, path: Path, zoom: float, turns: int) -> LabelledPicture:
    image = open_image(picture.path)
    size = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
    pixels = image.read(Box(0, 0, image.width, image.height), size)
    image.close()
    boxes = [Box(*(round(side * zoom) for side in cell.box)) if cell.box else None for cell in picture.cells]
    for _ in range(turns % 4):
        boxes = [Box(b.y, pixels.shape[1] - b.x - b.width, b.height, b.width) if b else None for b in boxes]
        pixels = np.rot90(pixels)
    path.write_bytes(cv2.imencode(".png", pixels[..., ::-1])[1].tobytes())
    cells = tuple(replace(cell, box=box) for cell, box in zip(picture.cells, boxes, strict=True))
    return replace(picture, path=path, cells=cells, mask=None)
