"""The laboratory's own labelled cells, from reviewed specimens or labelled pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leukodiff.cells import Exclusion, RgbArray
from leukodiff.learning.evaluate.matching import are_crops, run_trial
from leukodiff.learning.labelled import LabelledPicture, read_labelled
from leukodiff.pipeline.options import CountOptions
from leukodiff.smear.quality import even_picture
from leukodiff.specimen import Skipped
from leukodiff.store import find_specimens, read_specimen


@dataclass(frozen=True, eq=False)
class Example:
    pixels: RgbArray  # evenly lit, at `quality.MEASURING_MPP`
    name: str  # a key of `labelled.NAMES`
    specimen: str


def gather_examples(folders: Sequence[Path], model: Path | None) -> tuple[list[Example], list[Skipped]]:
    examples, pictures = [], []
    for folder in dict.fromkeys(folders):
        specimens = find_specimens(folder) if folder.is_dir() else []
        examples += [example for specimen in specimens for example in _reviewed(specimen)]
        if not specimens:
            pictures += read_labelled(folder, ("train", "val"))
    from_pictures, skipped = examples_from(pictures, model) if pictures else ([], [])
    return examples + from_pictures, skipped


def examples_from(pictures: Sequence[LabelledPicture], model: Path | None) -> tuple[list[Example], list[Skipped]]:
    """Count the pictures, so that each cell is scaled and centred as it will be in use."""
    trial = run_trial(pictures, CountOptions(model=model, crops=are_crops(pictures)))
    examples = [
        Example(even_picture(match.found, match.source), match.truth.name, match.picture.group)
        for match in trial.matches
        if match.truth and match.found and match.source
    ]
    return examples, trial.skipped


def _reviewed(folder: Path) -> list[Example]:
    """Only cells that a person decided: learning from the machine's own answers would harden its errors."""
    specimen = read_specimen(folder)
    return [
        Example(even_picture(cell, specimen.sources[cell.source]), cell.subtype or cell.label, str(folder))
        for cell in specimen.cells
        if cell.reviewer and cell.exclusion in (None, Exclusion.OUTSIDE_AREA)
    ]
