import json

import pytest
from drawn_sets import class_folders
from PIL import Image
from typer.testing import CliRunner

from leukodiff.classes import Label
from leukodiff.cli import build_app
from leukodiff.demo import draw_smear


def evaluate(*arguments):
    run = CliRunner().invoke(build_app(), ["evaluate", *map(str, arguments), "--json"], catch_exceptions=False)
    return next(iter(json.loads(run.stdout).values()))


def fraction(scores, name):
    return scores["shares"][name]["part"], scores["shares"][name]["whole"]


@pytest.fixture
def field(tmp_path):
    """Four drawn cells: two labelled rightly, one wrongly and one not at all; and a label where there is no cell."""
    labels = [Label.NEUTROPHIL, Label.LYMPHOCYTE, Label.LYMPHOCYTE, Label.NEUTROPHIL]
    smear = draw_smear(seed=1, size=(600, 400), labels=labels, centres=[(90, 90), (300, 90), (500, 90), (90, 300)])
    Image.fromarray(smear.pixels).save(tmp_path / "field.png")
    boxes = [cell.box for cell in smear.cells[:3]] + [(470, 270, 60, 60)]
    names = ["neutrophil", "lymphocyte", "monocyte", "neutrophil"]
    rows = [f"field.png,g,{name},{','.join(map(str, box))}" for name, box in zip(names, boxes, strict=True)]
    (tmp_path / "labels.csv").write_text("\n".join(["image,group,label,x,y,width,height", *rows]))
    return tmp_path


@pytest.mark.parametrize("change", [[], ["--turn", 1], ["--resize", 0.7, "--turn", 3]])
def test_missed_false_and_wrong_cells_are_told_apart(field, change):
    scores = evaluate(field, *change)
    assert fraction(scores, "labelled cells found") == (3, 4)
    assert fraction(scores, "counted leukocytes that are not labelled") == (1, 4)
    assert fraction(scores, "right, all classes") == (2, 4)
    assert scores["confusion"]["neutrophil"] == {"neutrophil": 1, "missed": 1}
    assert scores["precision"]["lymphocyte"] == {"part": 1, "whole": 2}
    assert ("labels unchanged" in scores["shares"]) == bool(change)


def test_dice_compares_outlines_with_masks(tmp_path):
    smear = draw_smear(seed=4, size=(180, 180), labels=[Label.LYMPHOCYTE], centres=[(90, 90)])
    Image.fromarray(smear.pixels).save(tmp_path / "cell.png")
    (tmp_path / "labels.csv").write_text("image,label\ncell.png,lymphocyte\n")
    (tmp_path / "masks").mkdir()
    Image.fromarray(smear.mask).save(tmp_path / "masks" / "cell.png")
    assert min(evaluate(tmp_path)["dice"].values()) > 0.92
    Image.fromarray(smear.mask).rotate(0, translate=(25, 0)).save(tmp_path / "masks" / "cell.png")
    assert max(evaluate(tmp_path)["dice"].values()) < 0.6


def test_class_folders_are_scored_as_crops_and_shown_as_tables(tmp_path):
    class_folders(tmp_path, {Label.NEUTROPHIL: 3, Label.BLAST: 2})
    shown = CliRunner().invoke(build_app(), ["evaluate", str(tmp_path)], catch_exceptions=False).stdout
    assert "5 crops" in shown
    assert "| blasts and promyelocytes referred" in shown
    assert "100.0% (47.8–100.0; 5/5)" in shown


def test_cells_with_no_patient_are_judged_alone_and_as_drawn_films(tmp_path):
    scores = evaluate(class_folders(tmp_path, {Label.NEUTROPHIL: 3, Label.LYMPHOCYTE: 2, Label.BLAST: 2}))
    assert fraction(scores, "right, normal classes") == (5, 5)
    assert (scores["films"]["drawn"], scores["films"]["count"]) == (True, 300)
    assert fraction(scores["films"], "films with no blast equivalent: urgent") == (0, 100)
    assert fraction(scores["films"], "films with one: it is referred") == (100, 100)
