"""`leukodiff explain`."""

import re
from math import dist

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from leukodiff.cells import Point
from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.errors import InputError
from leukodiff.explain.cell import explain_cell
from leukodiff.explain.steps import draw_steps
from leukodiff.methods.registry import load_method
from leukodiff.pipeline.options import CountOptions
from leukodiff.smear.lighting import GLASS

MIDDLE, CORNER = (210, 150), (70, 230)
STEPS = {
    "mircic": ["Gaussian filter", "Convex hull", "Gradient outline", "Twice eroded", "Grey 15", "method: basophil"],
    "ramesh": ["convex hull", "Curvature maxima", "Delaunay edges", "Same curvature", "Cytoplasm entropy", "Not ass"],
    "network": ["Cell outline", "Nucleus area", "Runner-up"],
}


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    path = tmp_path_factory.mktemp("explain") / "cell $1$.png"
    smear = draw_smear(0, (400, 300), 0.25, [Label.NEUTROPHIL, Label.LYMPHOCYTE], centres=[MIDDLE, CORNER])
    Image.fromarray(smear.pixels).save(path)
    return path


@pytest.mark.parametrize("name", STEPS)
def test_the_figure_shows_each_step_for_the_central_cell(name, picture, run, tmp_path):
    printed = run("explain", picture, "--method", name, "--out", tmp_path / "steps.svg").stdout
    assert dist(MIDDLE, list(map(int, re.search(r"at (\d+),(\d+)", printed).groups()))) < 12
    figure = (tmp_path / "steps.svg").read_text()
    assert [words for words in [*STEPS[name], picture.name, "Neutrophil, "] if words not in figure] == []


def test_the_figure_can_be_a_pdf(picture, tmp_path):
    explain_cell(picture, tmp_path / "steps.pdf", CountOptions("mircic"))
    [page] = PdfReader(tmp_path / "steps.pdf").pages
    assert "Twice eroded" in page.extract_text()
    assert len(page.images) >= 9  # equal panels share one


def test_a_cell_can_be_pointed_at(picture, tmp_path):
    centre = explain_cell(picture, tmp_path / "steps.png", CountOptions("ramesh"), Point(80, 220))
    assert dist(centre, CORNER) < 6
    with Image.open(tmp_path / "steps.png") as figure:
        assert figure.format == "PNG"


def test_bare_glass_is_drawn_as_no_cell(method):
    reader = load_method(method)
    glass = np.full((reader.traits.window_px, reader.traits.window_px, 3), GLASS, np.uint8)
    assert b"Artefact, " in draw_steps(reader, glass, "glass", "svg")


def test_mistakes_are_named_and_the_picture_is_safe(picture, run, tmp_path):
    for arguments, message in [
        ((picture, "--out", picture), "is the picture itself"),
        ((picture, "--out", tmp_path / "steps.doc"), "End its name in"),
        ((picture, "--at", "900,10", "--out", tmp_path / "steps.png"), "400 x 300 pixels"),
        ((picture.parent, "--out", tmp_path / "steps.png"), "is a folder"),
    ]:
        with pytest.raises(InputError, match=message):
            run("explain", *arguments)
    assert run("explain", picture, "--at", "here").exit_code == 2
    assert list(tmp_path.iterdir()) == []
