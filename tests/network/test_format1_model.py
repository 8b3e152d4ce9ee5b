"""The first release's `adapt` wrote this model, from drawn cells. Never regenerate it."""

from pathlib import Path

from drawn_sets import class_folders

import leukodiff
from leukodiff.classes import NORMAL_LEUKOCYTES, Label
from leukodiff.demo import draw_smear
from leukodiff.learning.adapt.adapting import adapt
from leukodiff.learning.adapt.examples import gather_examples

MODEL = Path(__file__).parents[1] / "store" / "format1" / "adapted-model"
SMEAR = draw_smear(seed=8, labels=[*NORMAL_LEUKOCYTES, Label.BLAST])


def check_counts(model):
    result = leukodiff.count(SMEAR.pixels, model=model)
    assert sorted(cell.label for cell in result.specimen.cells) == sorted(cell.label for cell in SMEAR.cells)
    assert [flag.message for flag in result.flags if flag.code == "outdated_model"] == [
        "The model descends from leukodiff-1. Adapting the model that now ships would do better."
    ]


def test_it_still_counts_and_says_that_the_new_model_would_do_better():
    check_counts(MODEL)
    assert "outdated_model" not in {flag.code for flag in leukodiff.count(SMEAR.pixels).flags}


def test_it_can_be_adapted_further(tmp_path):
    taught = class_folders(tmp_path / "taught", {Label.NEUTROPHIL: 10, Label.LYMPHOCYTE: 10})
    adapt(gather_examples([taught], MODEL)[0], tmp_path / "again", MODEL)
    check_counts(tmp_path / "again")
