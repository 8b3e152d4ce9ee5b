import json
import uuid
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from made_specimens import cells, specimen, square
from PIL import Image, ImageOps

from leukodiff.cells import Outline, Referral
from leukodiff.classes import Label, Subtype
from leukodiff.differential.result import summarise
from leukodiff.errors import InputError
from leukodiff.reports import qupath

polygons = st.lists(st.tuples(st.floats(0, 9, width=32), st.floats(0, 9, width=32)), max_size=8).map(
    lambda corners: np.float32(corners).reshape(-1, 2)
)
MADE = specimen({"neutrophil": 2, "band": 1}, cells("monocyte", referral=Referral.DOUBTFUL))


def features(made, **options):
    return json.loads(qupath.render(summarise(made), **options))["features"]


def read_back(tmp_path, classes, now=MADE):
    edited = features(MADE)
    for index, classification in classes.items():
        edited[index]["properties"]["classification"] = classification
    (tmp_path / "edited.geojson").write_text(json.dumps(edited))
    return qupath.read_corrections(tmp_path / "edited.geojson", now)


@given(polygons, st.lists(polygons, max_size=3))
def test_any_outline_gives_valid_polygons(cell, nucleus):
    (feature,) = features(replace(MADE, cells=(replace(MADE.cells[0], outline=Outline(cell, tuple(nucleus))),)))
    for key in {"geometry", "nucleusGeometry"} & set(feature):
        shape = shapely.geometry.shape(feature[key])
        assert shape.is_valid
        assert shape.area > 0


def test_features_are_as_qupath_wants_them():
    found = features(replace(MADE, sources=(replace(MADE.sources[0], origin=(30, 70)),)))
    assert len({uuid.UUID(feature["id"]) for feature in found}) == 4
    assert shapely.geometry.shape(found[0]["geometry"]).bounds == (70, 30, 120, 80)
    assert shapely.geometry.shape(found[0]["nucleusGeometry"]).bounds == (80, 40, 100, 60)
    assert found[0]["properties"]["objectType"] == "cell"
    assert found[0]["properties"]["classification"] == {"name": "neutrophil", "color": [0, 114, 178]}


def test_measurements_are_in_micrometres():
    found = features(MADE)[0]["properties"]["measurements"]
    assert (found["cell_area_um2"], found["nucleus_area_um2"], found["nucleus_to_cell_ratio"]) == (156.25, 25, 0.16)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_outline_lies_on_its_cell_in_the_picture_as_it_is_stored(orientation):
    stored = Image.new("L", (400, 300))
    stored.paste(255, (30, 60, 80, 110))
    stored.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(stored)
    x, y, *_ = upright.getbbox()
    source = replace(MADE.sources[0], width=upright.width, height=upright.height, orientation=orientation)
    cell = replace(MADE.cells[0], outline=Outline(square(x, y, 50), ()))
    (feature,) = features(replace(MADE, sources=(source,), cells=(cell,)))
    assert shapely.geometry.shape(feature["geometry"]).bounds == (30, 60, 80, 110)


def test_one_picture_of_many_can_be_exported():
    sources = (*MADE.sources, replace(MADE.sources[0], name="more/other.png"))
    made = replace(MADE, sources=sources, cells=(*MADE.cells[:3], replace(MADE.cells[3], source=1)))
    assert [feature["properties"]["measurements"]["id"] for feature in features(made, source_name="other.png")] == [4]


def test_only_changed_classes_are_decisions(tmp_path):
    assert read_back(tmp_path, {}).choices == {}
    changes = {0: {"name": "Blasts"}, 1: {"names": ["neutrophil", "band"]}, 3: None}
    assert read_back(tmp_path, changes).choices == {1: (Label.BLAST, None), 2: (Label.NEUTROPHIL, Subtype.BAND)}


def test_an_old_file_does_not_undo_later_review(tmp_path):
    now = replace(MADE, cells=tuple(replace(cell, label=Label.BLAST, reviewer="A") for cell in MADE.cells))
    corrections = read_back(tmp_path, {0: {"name": "basophil"}}, now)
    assert (corrections.choices, corrections.overtaken) == ({}, [1])


def test_an_unknown_class_or_another_specimen_is_refused(tmp_path):
    with pytest.raises(InputError, match="cell 1 has the class 'Tumor'"):
        read_back(tmp_path, {0: {"name": "Tumor"}})
    with pytest.raises(InputError, match="no cell of this specimen"):
        read_back(tmp_path, {}, replace(MADE, sources=(replace(MADE.sources[0], checksum="sha256:00"),)))


@pytest.mark.parametrize("content", ["", "3", "[1]", '{"features": [{"properties": {"classification": 1}}]}'])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "other.geojson").write_text(content)
    with pytest.raises(InputError, match="not QuPath's GeoJSON"):
        qupath.read_corrections(tmp_path / "other.geojson", MADE)
