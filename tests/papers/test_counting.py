"""Both methods with their shipped parameters, through `count` and its outputs."""

import io
import json
from collections import Counter
from math import dist

import cv2
import numpy as np
import pytest
from made_slides import MPP, draw_film, write_svs
from PIL import Image
from pypdf import PdfReader

import leukodiff
from leukodiff.cells import Referral
from leukodiff.classes import LEUKOCYTES, Label
from leukodiff.decision import Rules, decide_alone
from leukodiff.demo import draw_cell, draw_smear
from leukodiff.errors import InputError
from leukodiff.methods.fitted import Familiarity, Groups, evidence_of
from leukodiff.methods.registry import load_method
from leukodiff.reports import render
from leukodiff.smear.lighting import even_lighting

COMMON = [Label.NEUTROPHIL, Label.LYMPHOCYTE] * 6
UNKNOWN = {
    "mircic": {"basophil", "immature_granulocyte", "blast"},
    "ramesh": {"immature_granulocyte", "blast"},
}


@pytest.fixture(scope="module")
def smear():
    return draw_smear(0, (720, 560), 0.25, COMMON)


@pytest.fixture(scope="module")
def counted(method, smear, run, tmp_path_factory):
    """The result of the command on that field, and what it printed."""
    folder = tmp_path_factory.mktemp(method)
    Image.fromarray(smear.pixels).save(folder / "field.png", compress_level=1)
    printed = run("count", folder / "field.png", "--method", method, "--out", folder / "run").stdout
    return leukodiff.read(folder / "run"), printed


def leukocytes(result):
    return [cell for cell in result.specimen.cells if cell.counted and cell.label in LEUKOCYTES]


def test_each_cell_of_a_field_is_found_once_and_outlined(counted, smear):
    cells = leukocytes(counted[0])
    nearest = [min(smear.cells, key=lambda drawn: dist(drawn.centre, cell.box.centre)) for cell in cells]
    assert len(cells) == len(set(map(id, nearest))) == len(COMMON)
    assert all(dist(drawn.centre, cell.box.centre) < 12 for drawn, cell in zip(nearest, cells, strict=True))
    assert sum(drawn.label == cell.label for drawn, cell in zip(nearest, cells, strict=True)) >= 10
    assert all(cell.outline.nucleus for cell in cells)


def test_crops_get_one_row_each(method):
    crops = [draw_cell(label, seed, 0.2)[0] for seed, label in enumerate(COMMON)]
    cells = leukodiff.count(crops, method=method, crops=True).specimen.cells
    assert [cell.source for cell in cells] == list(range(len(COMMON)))
    assert sum(cell.label == label for cell, label in zip(cells, COMMON, strict=True)) >= 10


def test_a_slide_is_counted(method, tmp_path):
    film = draw_film("mmmm", rows=3)
    cells = leukocytes(leukodiff.count(write_svs(tmp_path / "film.svs", film.pixels), method=method, cells=12))
    places = Counter(centre for cell in cells for centre, *_ in film.cells if dist(centre, cell.box.centre) * MPP < 5)
    assert list(places.values()) == [1] * len(cells) == [1] * 12


def test_unknown_classes_are_not_assessed_in_every_output(method, counted):
    result, printed = counted
    record = json.loads(render(result, "json"))
    assert {name for name, line in record["differential"].items() if line["percent"] is None} == UNKNOWN[method]
    assert {*UNKNOWN[method], "nucleated_red_cell", "smudge"} <= set(record["not_assessed"])

    pdf = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(render(result, "pdf"))).pages)
    for text in (printed, pdf, result._repr_html_(), *(render(result, name).decode() for name in ("html", "hl7"))):
        assert text.count("not assessed") >= len(UNKNOWN[method])
        assert "Not assessed until a reviewer has seen every cell" in " ".join(text.split())
    assert render(result, "fhir").count(b"not-performed") >= len(UNKNOWN[method])


def test_a_cell_far_from_every_class_is_referred(method):
    reader = load_method(method)
    mpp = reader.traits.window_um / reader.traits.window_px
    window = even_lighting(draw_cell(Label.LYMPHOCYTE, 0, mpp, reader.traits.window_um)[0], mpp)
    giant = cv2.circle(window.copy(), (len(window) // 2,) * 2, round(8.5 / mpp), (60, 20, 130), round(4 / mpp))
    assert decide_alone(reader.classify([giant])[0].evidence, reader.traits.rules).referral is Referral.UNFAMILIAR


def test_distance_refers_a_cell_however_sure_the_classifier_is():
    classes = np.repeat([0, 1], 200)
    values = np.random.default_rng(0).normal(size=(400, 2)) + 10 * classes[:, None]
    known = Familiarity.fit(values, Groups.one_a_class(classes))

    def referral(place, *, sure):
        scores = np.array([0, 1.0] if sure else [0.4, 0.6])
        evidence = evidence_of(COMMON[:2], scores, np.array(place), known)
        return decide_alone(evidence, Rules(evidence.classes)).referral

    assert referral([10, 10], sure=True) is None
    assert referral([10, 10], sure=False) is Referral.DOUBTFUL
    assert referral([30, 30], sure=True) is Referral.UNFAMILIAR


def test_the_features_come_as_a_table(method, counted):
    result, _ = counted
    rows = leukodiff.features(result, method)
    assert [row["id"] for row in rows] == [cell.id for cell in result.specimen.cells if cell.counted]
    assert list(rows[0])[:3] == ["id", "source", "label"]
    assert len(rows[0]) - 3 == {"mircic": 19, "ramesh": 20}[method]
    name = {"mircic": "solidity", "ramesh": "nucleus_solidity"}[method]
    lobed, whole = (np.median([row[name] for row in rows if row["label"] == label]) for label in COMMON[:2])
    assert lobed < 0.85 < whole
    with pytest.raises(InputError, match="mircic, ramesh"):
        leukodiff.features(result, "network")
