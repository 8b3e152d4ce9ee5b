import subprocess
import sys

import numpy as np
import pytest
from drawn_sets import class_folders

import leukodiff
from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.errors import InputError, ModelError
from leukodiff.learning.adapt.adapting import adapt
from leukodiff.learning.adapt.examples import gather_examples
from leukodiff.learning.evaluate.matching import run_trial
from leukodiff.learning.labelled import read_labelled
from leukodiff.pipeline.options import CountOptions
from leukodiff.store import append_decisions, write_specimen

SHOWN = {Label.NEUTROPHIL: 14, Label.LYMPHOCYTE: 14, Label.MONOCYTE: 14}


def odd_stain(pixels, label):
    """A stain that turns the nuclei inside out in green, which no training laboratory has."""
    odd = pixels.copy()
    odd[..., 1] = np.where(pixels[..., 1] < 110, 190, pixels[..., 1])
    return odd


def wrong(folder, model=None):
    matches = run_trial(read_labelled(folder), CountOptions(model=model, crops=True)).matches
    return sum(match.found.label != match.truth.label for match in matches)


def test_adapting_halves_the_errors_without_pytorch_and_keeps_blasts(tmp_path):
    taught = class_folders(tmp_path / "taught", SHOWN, stain=odd_stain)
    fresh = class_folders(tmp_path / "fresh", SHOWN, stain=odd_stain, seed=1)
    model = tmp_path / "ours"
    program = "import sys; sys.modules['torch'] = None; from leukodiff.cli import main; main()"
    run = subprocess.run(
        [sys.executable, "-c", program, "adapt", taught, "--out", model], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert "Errors on cells held back" in run.stdout
    assert wrong(fresh, model) < wrong(fresh) / 2
    blasts = leukodiff.count(draw_smear(seed=2, labels=[Label.BLAST] * 4).pixels, model=model).specimen.cells
    assert [(cell.label, cell.awaiting_review) for cell in blasts] == [(Label.BLAST, True)] * 4


def test_labels_that_contradict_each_other_give_no_model(tmp_path):
    def carelessly(label, index):
        return "monocyte" if index % 5 < 2 else label

    class_folders(tmp_path / "taught", {Label.LYMPHOCYTE: 25, Label.NEUTROPHIL: 25}, named=carelessly)
    with pytest.raises(ModelError, match="No model was written"):
        adapt(gather_examples([tmp_path / "taught"], None)[0], tmp_path / "ours")
    assert not (tmp_path / "ours").exists()


def test_only_reviewed_cells_teach(tmp_path):
    write_specimen(tmp_path / "one", leukodiff.count(draw_smear(seed=1).pixels).specimen)
    append_decisions(tmp_path / "one", {1: (Label.BLAST, None), 3: (Label.OTHER_LEUKOCYTE, None)}, "A reviewer")
    examples, _ = gather_examples([tmp_path], None)
    assert [example.name for example in examples] == ["blast", "other_leukocyte"]
    with pytest.raises(InputError, match="at least 20 labelled cells"):
        adapt(examples, tmp_path / "ours")
