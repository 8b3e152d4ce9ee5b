from dataclasses import replace

import numpy as np
import pytest
from drawn_sets import class_folders

from leukodiff.cells import Point
from leukodiff.classes import Label
from leukodiff.learning.labelled import read_for_training
from leukodiff.learning.network import views
from leukodiff.learning.network.cell_samples import CellSampler, Recipe
from leukodiff.learning.network.scenes import drawn_scenes
from leukodiff.learning.network.targets import TRAINED_CLASSES, possible_classes
from leukodiff.methods.registry import load_method

BLAST = TRAINED_CLASSES.index("blast")


@pytest.fixture(scope="module")
def scenes():
    return list(drawn_scenes(0, each=2))


@pytest.mark.parametrize("seed", range(6))
def test_a_turned_view_keeps_points_on_their_pixels(scenes, seed):
    rng = np.random.default_rng(seed)
    scene, to = scenes[seed], Point(*rng.uniform(55, 65, 2))
    view = views.look_at(scene, rng, rng.uniform(0.25, 1.0), 120, to=to)
    rows, columns = np.indices(view.cell.shape) + 0.5
    assert [np.average(axis, weights=view.cell) for axis in (columns, rows)] == pytest.approx(to, abs=0.4)
    assert view.place([scene.centre])[0] == pytest.approx(to, abs=1e-3)


def test_a_coarse_label_allows_each_of_its_classes():
    assert np.array(TRAINED_CLASSES)[possible_classes("neutrophil")].tolist() == ["band", "segmented_neutrophil"]
    assert possible_classes("leukocyte")[BLAST]
    assert not possible_classes("leukocyte")[TRAINED_CLASSES.index("smudge")]


def test_a_laboratory_without_blasts_is_little_evidence_against_them(scenes):
    healthy = [replace(scene, dataset="healthy") for scene in scenes if scene.label is not Label.BLAST]
    expected = CellSampler(healthy + [replace(scene, dataset="mixed") for scene in scenes], Recipe()).expected
    assert expected["healthy"][BLAST] == pytest.approx(np.log(0.15), abs=0.01)
    assert expected["mixed"][BLAST] == pytest.approx(0, abs=0.01)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")  # PyTorch's and timm's own
def test_a_stopped_run_goes_on_to_the_same_model(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from leukodiff.learning.network import loop
    from leukodiff.learning.network.training import Plan, Training

    pictures = read_for_training([class_folders(tmp_path / "set", {Label.NEUTROPHIL: 14, Label.LYMPHOCYTE: 14})])
    plan = Plan(cells=12, fields=64, patches=64, pretrained=False, batch=4)
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    Training(pictures, tmp_path / "a-work", plan, print).write(tmp_path / "a" / "model")

    def stop_midway(line):
        if line.startswith("classifiers: 4 "):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Training(pictures, tmp_path / "b-work", plan, stop_midway).write(tmp_path / "b" / "model")
    assert not (tmp_path / "b" / "model").exists()
    said = []
    Training(pictures, tmp_path / "b-work", plan, said.append).write(tmp_path / "b" / "model")
    assert [line.split()[1] for line in said if line.startswith("classifiers:")] == ["8", "12"]
    whole, resumed = (load_method("network", tmp_path / run / "model").model.manifest for run in "ab")
    assert whole == resumed
    assert list(whole["classifiers"]) == ["small", "large"]
