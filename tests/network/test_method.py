import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Polygon

import leukodiff
from leukodiff.classes import MACHINE_LABELS, NORMAL_LEUKOCYTES, Label
from leukodiff.decision import Rules, decide_alone
from leukodiff.demo import draw_cell, draw_smear
from leukodiff.errors import ModelError
from leukodiff.evidence import Evidence
from leukodiff.methods.network.ensemble import Classifier, Ensemble
from leukodiff.methods.network.head import Head
from leukodiff.methods.network.outlines import CELL_ODDS, NUCLEUS_ODDS, outline_of
from leukodiff.methods.registry import load_method
from leukodiff.model_folder import SHIPPED, write_model

GREY = np.full((96, 96, 3), 128, np.uint8)


@pytest.mark.parametrize("mpp", [None, 0.15, 0.25])
def test_a_real_scans_smooth_lymphocytes_are_counted_even_at_a_wrong_scale(shared, mpp):
    """The scan states 0.2 µm a pixel. It shows 30 leukocytes, of which four were stitched in twice."""
    result = leukodiff.count(shared / "scans" / "real_smear.svs", cells="all", mpp=mpp)
    assert result.leukocytes == pytest.approx(26, abs=2)
    assert result.differential[Label.LYMPHOCYTE].count >= 11


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6))
def test_no_refitting_hides_a_cell_that_the_trained_model_calls_a_blast(seed):
    same, classes = np.eye(2, dtype=np.float32), ("lymphocyte", "blast")
    head = Head(same, np.random.default_rng(seed).normal(0, 8, 2), same, same > 0, same, np.zeros(2))
    shares = Ensemble(classes, (Classifier(None, head, 1, 1),)).probabilities([np.log([0.4, 0.6])])
    assert decide_alone(Evidence(classes, shares, shares, 0), Rules(classes)).referral is not None


@pytest.mark.parametrize(("blast", "asked"), [(0.001, False), (0.02, True)])
def test_a_likely_lymphocyte_gets_a_second_opinion_unless_a_blast_is_ruled_out(blast, asked):
    same, classes = np.eye(2, dtype=np.float32), ("lymphocyte", "blast")

    def answering(blast):
        head = Head(same, np.zeros(2), same, same > 0, same, np.zeros(2))
        return Classifier(lambda windows: [np.log([[1 - blast, blast]] * len(windows)), None], head, 1, 1)

    (evidence,), _ = Ensemble(classes, (answering(blast), answering(0.9))).look([GREY])
    assert (evidence.probabilities[1] > 2 * blast) == asked


@pytest.mark.parametrize(("upside_down", "views"), [(0.7, 2), (0.3, 4)])
def test_an_unsure_cell_is_seen_on_its_sides_only_if_turning_it_over_changes_its_label(upside_down, views):
    same, window, seen = np.eye(2, dtype=np.float32), np.arange(4).reshape(2, 2, 1), []

    def network(windows):
        seen.append(windows[0][0, 0, 0])
        share = upside_down if seen[-1] == 3 else 0.6
        return [np.log([[share, 1 - share]]), None]

    head = Head(same, np.zeros(2), same, same > 0, same, np.zeros(2))
    (evidence,), _ = Ensemble(("lymphocyte", "monocyte"), (Classifier(network, head, 1, 1),)).look([window])
    assert len(seen) == len(set(seen)) == views
    assert evidence.probabilities[0] == pytest.approx((0.6 * (views - 1) + upside_down) / views, abs=0.01)


def test_an_outline_has_the_size_and_place_of_its_mask():
    distance = np.hypot(*(np.indices((48, 48), np.float32) + 0.5 - np.float32([[[22]], [[25]]])))
    outline = outline_of(np.stack([14 - distance - CELL_ODDS, 8 - distance - NUCLEUS_ODDS]), GREY, nucleated=True)
    for polygon, radius in ((outline.cell, 28), (outline.nucleus[0], 16)):
        assert Polygon(polygon).area == pytest.approx(np.pi * radius**2, rel=0.03)
        assert Polygon(polygon).centroid.coords[0] == pytest.approx((50, 44), abs=0.2)


def test_a_nucleus_ends_where_its_colour_does():
    distance = np.hypot(*(np.indices((48, 48), np.float32) - 23.5))
    window = np.where(np.hypot(*(np.indices((96, 96)) - 47.5))[..., None] < 15, np.uint8([70, 30, 130]), GREY + 70)
    outline = outline_of(2 * np.stack([14 - distance, 9 - distance]), window, nucleated=True)
    assert Polygon(outline.nucleus[0]).area == pytest.approx(np.pi * 15**2, rel=0.2)  # the mask alone is 55% too large


def test_touching_cells_are_split_and_lobes_are_not():
    labels = [Label.LYMPHOCYTE, Label.LYMPHOCYTE, Label.NEUTROPHIL, Label.NEUTROPHIL]
    centres = [(100, 100), (146, 104), (260, 220), (322, 225)]
    smear = draw_smear(seed=5, size=(440, 330), labels=labels, centres=centres)
    cells = sorted(leukodiff.count(smear.pixels).specimen.cells, key=lambda cell: cell.box.x)
    assert [cell.label for cell in cells] == labels
    assert np.array([cell.box.centre for cell in cells]) == pytest.approx(np.array(centres), abs=8)


def test_each_normal_class_is_named_and_a_blast_is_referred():
    smear = draw_smear(seed=8, labels=[*NORMAL_LEUKOCYTES, Label.BLAST])
    cells = leukodiff.count(smear.pixels).specimen.cells
    assert sorted(cell.label for cell in cells) == sorted(cell.label for cell in smear.cells)
    assert all(cell.awaiting_review for cell in cells if cell.label is Label.BLAST)


def test_the_shipped_models_are_small_and_give_every_label():
    assert load_method().traits.labels == MACHINE_LABELS
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 60e6


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "network", tmp_path / "model")


def test_a_changed_file_is_refused(copy):
    (copy / "detector.onnx").write_bytes(b"other")
    with pytest.raises(ModelError, match=r"detector\.onnx does not match its checksum"):
        load_method("network", copy)


def test_a_newer_model_is_refused(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    (copy / "manifest.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(ModelError, match="newer leukodiff"):
        load_method("network", copy)


def test_a_model_is_never_replaced(copy):
    with pytest.raises(ModelError, match="already exists"):
        write_model(copy, "network", {}, {})
    assert load_method("network", copy).traits.model_checksum == load_method().traits.model_checksum


def test_a_model_with_a_class_from_a_later_release_is_refused_by_name(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    (copy / "manifest.json").write_text(json.dumps(manifest | {"classes": [*manifest["classes"], "mast_cell"]}))
    with pytest.raises(ModelError, match="has the class mast_cell"):
        load_method("network", copy)


def test_the_model_card_states_the_thresholds_in_force():
    root = Path(__file__).parents[2]
    tables, card = runpy.run_path(str(root / "benchmarks" / "thresholds.py")), root / "docs" / "model-card.md"
    for row in (*tables["referrals"](), *tables["film_alarms"]()):
        assert " | ".join(row) in card.read_text(encoding="utf-8")


def test_a_cells_evidence_does_not_depend_on_the_others_in_its_batch():
    method = load_method()
    mpp, side = method.traits.window_um / method.traits.window_px, method.traits.window_um
    windows = [draw_cell(label, 0, mpp, side)[0] for label in NORMAL_LEUKOCYTES]
    for window, together in zip(windows, method.classify(windows), strict=True):
        assert np.array_equal(method.classify([window])[0].evidence.probabilities, together.evidence.probabilities)
