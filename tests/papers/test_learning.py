"""`train`, `evaluate` and `reproduce` for both methods."""

import json
import os
import re

import numpy as np
import pytest
from drawn_sets import class_folders

import leukodiff
from leukodiff.classes import NORMAL_LEUKOCYTES, Label
from leukodiff.errors import InputError, ModelError
from leukodiff.learning.evaluate.matching import run_trial
from leukodiff.learning.evaluate.scores import score
from leukodiff.learning.labelled import read_labelled
from leukodiff.learning.papers.reproduce_ramesh import PAPER_MIX, cross_validate
from leukodiff.learning.papers.train import deal
from leukodiff.methods.registry import load_method
from leukodiff.pipeline.options import CountOptions

TAUGHT = [Label.NEUTROPHIL, Label.LYMPHOCYTE, Label.MONOCYTE]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("examples"), {**dict.fromkeys(TAUGHT, 24), Label.EOSINOPHIL: 2})


@pytest.fixture(scope="module")
def model(method, examples, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "ours"
    run("train", examples, "--method", method, "--out", folder)
    return folder


def test_a_trained_model_scores_well_on_other_cells(method, model, run, tmp_path):
    exam = class_folders(tmp_path, dict.fromkeys(TAUGHT, 6), seed=1)
    [figures] = json.loads(run("evaluate", exam, "--method", method, "--model", model, "--json").stdout).values()
    assert figures["shares"]["right, all classes"]["part"] >= 16


def test_a_class_with_too_few_cells_is_not_assessed(method, model, examples):
    result = leukodiff.count(examples / "eosinophil", method=method, model=model, crops=True)
    assert result.specimen.provenance.model_name == "ours"
    assert result.specimen.provenance.assessed == tuple(TAUGHT)
    assert Label.EOSINOPHIL in result.not_assessed


def test_the_published_thresholds_stay_available(method, examples, run, tmp_path):
    run("train", examples, "--method", method, "--published-thresholds", "--out", tmp_path / "fixed")
    assert load_method(method, tmp_path / "fixed").published
    assert not load_method(method).published


def test_one_class_or_a_used_folder_is_refused(method, model, run, tmp_path):
    few = class_folders(tmp_path / "few", {Label.NEUTROPHIL: 10, Label.MONOCYTE: 1})
    with pytest.raises(InputError, match="Too few labelled cells"):
        run("train", few, "--method", method, "--out", tmp_path / "model")
    assert not (tmp_path / "model").exists()
    with pytest.raises(ModelError, match="already exists"):
        run("train", few, "--method", method, "--out", model)


def test_folds_are_stratified_and_never_see_their_own_cells():
    classes = np.repeat([0, 1], [60, 20])
    assert np.bincount(deal(classes, 10, seed=0) * 2 + classes).tolist() == [6, 2] * 10
    noise = np.random.default_rng(0).normal(size=(80, 60))  # enough to part any classes that were fitted on
    matrix = cross_validate(noise, classes, seed=0)
    assert matrix.sum(axis=1).tolist() == [60, 20]
    assert matrix.trace() < 65


def test_the_shipped_parameters_reach_the_papers_accuracy(method, shared):
    pictures = [one for one in read_labelled(shared / "data/pbc", ["test"]) if one.cells[0].label in NORMAL_LEUKOCYTES]
    scores = score(run_trial(pictures, CountOptions(method, crops=True)).matches, crops=True)
    recalls = [scores.recall[label].percent for label in NORMAL_LEUKOCYTES]
    if method == "mircic":
        assert np.mean(recalls[:4]) >= 86
    else:
        assert np.mean(recalls) >= 86.7
        assert np.average(recalls, weights=PAPER_MIX) >= 93.9


@pytest.fixture(scope="module")
def small_data(shared, tmp_path_factory):
    """Every few rows of the sets that `reproduce` reads."""
    data = tmp_path_factory.mktemp("data")
    for name, step in {"pbc": 40, "krd": 8, "cvblog": 10}.items():
        (data / name).mkdir()
        for folder in (shared / "data" / name).glob("*/"):
            (data / name / folder.name).symlink_to(folder)
        header, *rows = (shared / "data" / name / "labels.csv").read_text().splitlines(keepends=True)
        (data / name / "labels.csv").write_text("".join([header, *rows[::step]]))
    return data


@pytest.mark.skipif(os.name != "posix", reason="links the folders of data")
@pytest.mark.parametrize(
    ("experiment", "row", "tables"),
    [("mircic", "Four balanced classes", 2), ("ramesh", "Two steps, 40x", 4), ("methods", "Accuracy at Ramesh", 3)],
)
def test_reproduce_prints_its_tables(experiment, row, tables, small_data, run):
    printed = run("reproduce", experiment, small_data).stdout
    assert printed.count("### ") == tables
    line = next(line for line in printed.splitlines() if line.startswith(f"| {row}"))
    assert min(map(float, re.findall(r"(\d+\.\d)%", line))) > 60
