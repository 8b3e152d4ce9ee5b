"""Counting drawn pictures through the Python interface."""

import math

import cv2
import numpy as np
import pytest
from PIL import Image

import leukodiff
from leukodiff.cells import Box, Exclusion, Point
from leukodiff.classes import Label
from leukodiff.demo import draw_cell, draw_smear
from leukodiff.errors import InputError, NotABloodFilmError
from leukodiff.images.picture import picture_of
from leukodiff.methods.registry import load_method
from leukodiff.pipeline import picture_checks
from leukodiff.pipeline.cells import cell_at
from leukodiff.specimen import ScaleOrigin

N, L = Label.NEUTROPHIL, Label.LYMPHOCYTE


def labels(result):
    return [cell.label for cell in result.specimen.cells if cell.counted]


def exclusions(result):
    return [cell.exclusion for cell in result.specimen.cells]


def codes(result):
    return {flag.code for flag in result.flags}


def zoomed(pixels, zoom):
    return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def film():
    """Wide enough for two fields that share the two cells in the middle."""
    centres = [(120, 200), (450, 160), (520, 380), (850, 300)]
    return draw_smear(5, (1000, 560), 0.2, [N, L, N, L], centres=centres).pixels


def test_a_path_and_an_array_give_the_same_records(smear, field, tmp_path):
    from_array, from_path = leukodiff.count(smear.pixels), leukodiff.count(str(field), out=tmp_path / "run")
    assert labels(from_array) == [N, L, N]
    assert from_path.differential[N].count == 2
    assert from_path.specimen.sources[0].scale.origin is ScaleOrigin.RED_CELLS
    for other in (from_path, leukodiff.read(tmp_path / "run")):
        assert [(c.id, c.box, c.label) for c in other.specimen.cells] == [
            (c.id, c.box, c.label) for c in from_array.specimen.cells
        ]
    assert "Neutrophils" in from_array._repr_html_()
    assert "data:image/jpeg" in from_array._repr_html_()


@pytest.mark.parametrize("zoom", [0.4, 5])
def test_boxes_land_on_the_cells_at_any_magnification(smear, zoom, tmp_path):
    Image.fromarray(zoomed(smear.pixels, zoom)).save(tmp_path / "field.jpg", quality=95)
    result = leukodiff.count(tmp_path / "field.jpg")
    assert labels(result) == [N, L, N]
    for cell, truth in zip(result.specimen.cells, smear.cells, strict=True):
        assert math.dist(np.divide(cell.box.centre, zoom), truth.box.centre) * smear.mpp < 0.7


def test_two_magnifications_keep_their_own_scales(smear, film):
    result = leukodiff.count([smear.pixels, zoomed(film, 2)])
    first, second = (source.scale.mpp for source in result.specimen.sources)
    assert first / second == pytest.approx(2, rel=0.15)
    assert result.leukocytes == 7


def test_a_given_scale_is_used_and_doubted_if_the_red_cells_disagree(smear):
    right, wrong = (leukodiff.count(smear.pixels, mpp=mpp) for mpp in (0.21, 0.1))
    assert (right.specimen.sources[0].scale.mpp, right.specimen.sources[0].scale.origin) == (0.21, ScaleOrigin.USER)
    assert "scale_doubtful" in codes(wrong) - codes(right)
    with pytest.raises(leukodiff.LeukodiffError, match=r"taken for leukocytes\. The scale was given as 0\.5"):
        leukodiff.count(smear.pixels, mpp=0.5)


def test_an_eyepiece_a_scale_bar_and_a_pointer_change_nothing(smear):
    pixels = (smear.pixels * np.linspace((0.9, 0.8, 0.6), (0.7, 0.6, 0.45), 640)).astype(np.uint8)
    cv2.rectangle(pixels, (400, 330), (500, 338), (0, 0, 0), -1)
    cv2.putText(pixels, "20 um", (410, 322), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0), 2)
    cv2.arrowedLine(pixels, (330, 30), (320, 130), (255, 255, 0), 7, tipLength=0.3)
    pixels[cv2.circle(np.zeros((480, 640), np.uint8), (320, 240), 260, 1, -1) == 0] = (14, 12, 16)
    assert [label for label in labels(leukodiff.count(pixels)) if label is not Label.ARTEFACT] == [N, L, N]


def test_a_cell_is_counted_only_if_enough_of_it_shows(smear):
    x, _, width, _ = smear.cells[0].box
    clipped, sliver = (leukodiff.count(smear.pixels[:, x + round(width * lost) :]) for lost in (0.15, 0.7))
    assert exclusions(clipped) == [None, None, None]
    assert exclusions(sliver) == [Exclusion.CUT_BY_EDGE, None, None]


def test_the_same_file_twice_is_counted_once(smear):
    assert exclusions(leukodiff.count([smear.pixels] * 2)) == [None] * 3 + [Exclusion.DUPLICATE] * 3


@pytest.mark.parametrize(("degrees", "zoom", "light"), [(0, 1, 1), (90, 1, 0.8), (17, 1.06, 0.9), (0, 2, 1)])
def test_overlapping_fields_count_each_cell_once(film, smear, degrees, zoom, light):
    turn = cv2.getRotationMatrix2D((320, 280), degrees, 1)
    second = cv2.warpAffine(film[:, 360:], turn, (640, 560), borderValue=(0, 0, 0))
    result = leukodiff.count([film[:, :640], smear.pixels, (zoomed(second, zoom) * light).astype(np.uint8)])
    assert result.leukocytes == 4 + 3
    assert exclusions(result).count(Exclusion.DUPLICATE) == 2


def test_look_alikes_among_other_red_cells_are_different_cells():
    cell, mask = draw_cell(L, 1, 0.2)
    fields = [draw_smear(seed, (300, 300), 0.2, []).pixels.copy() for seed in range(6)]
    for pixels in fields:
        pixels[60:240, 60:240][mask > 0] = cell[mask > 0]
    assert exclusions(leukodiff.count(fields)) == [None] * 6


def test_whole_fields_given_as_crops_lose_no_cell(smear):
    result = leukodiff.count([draw_cell(L, 1, 0.2)[0], smear.pixels], crops=True)
    assert labels(result) == [L, N, L, N]
    assert "array 2" in next(flag.message for flag in result.flags if flag.code == "not_crops")


def test_the_patients_details_are_carried(smear):
    given = {"patient_name": "Zoë Müller", "born": "1960-03-31", "sex": "f", "hb": 135, "platelets": 250}
    details = leukodiff.count(smear.pixels, clinical_details="Tired", **given).specimen.details
    assert (details.patient_name, str(details.born), details.sex) == ("Zoë Müller", "1960-03-31", "female")
    assert (details.haemoglobin, details.platelets, details.clinical_details) == (135, 250, "Tired")
    with pytest.raises(InputError, match="g/dL"):
        leukodiff.count(smear.pixels, hb=13.5)


def test_crops_give_one_row_each_and_are_never_matched_by_looks():
    crop = draw_cell(N, 1, 0.2)[0]
    beside = draw_smear(2, (240, 240), 0.2, [L, N], centres=[(130, 110), (45, 190)]).pixels
    empty = draw_smear(2, (180, 180), 0.2, []).pixels
    result = leukodiff.count([crop, np.rot90(crop), beside, empty], crops=True)
    assert [(cell.source, cell.counted) for cell in result.specimen.cells] == [(source, True) for source in range(4)]
    assert labels(result)[:3] == [N, N, L]
    assert result.leukocytes == 3


def test_a_crop_whose_cell_is_off_the_middle_is_not_lost():
    crop = draw_smear(2, (240, 240), 0.2, [N], centres=[(55, 170)]).pixels
    assert labels(leukodiff.count([crop], crops=True)) == [N]


def test_a_late_crop_at_another_magnification_gets_its_own_scale(monkeypatch):
    monkeypatch.setattr(picture_checks, "FIRST_CROPS", 3)
    crops = [draw_cell(N, seed, mpp)[0] for seed, mpp in enumerate([0.2] * 4 + [0.1, 0.2, 0.35])]
    scales = [source.scale.mpp for source in leukodiff.count(crops, crops=True).specimen.sources]
    assert scales == pytest.approx([0.2] * 4 + [0.1, 0.2, 0.35], rel=0.25)


def test_a_number_of_cells_stops_the_count_but_keeps_every_row(smear):
    assert exclusions(leukodiff.count(smear.pixels, cells=2)) == [None, None, Exclusion.OUTSIDE_AREA]
    assert "target_not_reached" in codes(leukodiff.count(smear.pixels, cells=4))


def test_the_result_depends_on_neither_threads_nor_what_memory_holds(film, smear, tmp_path, monkeypatch):
    for number, pixels in enumerate([film[:, :640], smear.pixels, film[:, 360:]]):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png", compress_level=1)
    first = leukodiff.count(tmp_path, threads=3).specimen.cells
    monkeypatch.setattr(picture_checks, "KEPT_BYTES", 0)
    second = leukodiff.count(tmp_path, threads=1).specimen.cells
    assert [(c.source, c.box, c.label, c.exclusion) for c in first] == [
        (c.source, c.box, c.label, c.exclusion) for c in second
    ]


def test_a_grey_picture_works_with_the_grey_method_alone(smear):
    grey = cv2.cvtColor(smear.pixels, cv2.COLOR_RGB2GRAY)
    assert leukodiff.count(grey, method="mircic").leukocytes == 3
    for method in ("network", "ramesh"):
        with pytest.raises(InputError, match=r"grey picture.*--method mircic"):
            leukodiff.count(grey, method=method)


def test_a_photograph_of_thick_film_is_named(film):
    thick = draw_smear(1, (640, 360), 0.2, [N], crowding=1.8).pixels
    (message,) = [flag.message for flag in leukodiff.count([film, thick]).flags if flag.code == "too_thick"]
    assert message.startswith("Too thick: array 2.")


def test_dirty_or_unevenly_lit_glass_is_not_thick_film(shared):
    pictures = sorted((shared / "data" / "krd" / "images").iterdir())[::12]
    pictures += sorted((shared / "data" / "bccd" / "images").iterdir())[::8]
    assert "too_thick" not in codes(leukodiff.count(pictures))


def test_overexposure_is_named(smear, film):
    def brightened(times):
        return np.clip(smear.pixels * float(times), 0, 255).astype(np.uint8)

    assert "overexposed" not in codes(leukodiff.count(smear.pixels))
    assert "overexposed" in codes(leukodiff.count(brightened(1.2)))
    (skipped,) = leukodiff.count([film, brightened(3)]).specimen.skipped
    assert skipped.name == "array 2"
    assert "overexposed" in skipped.cause


def test_bare_glass_gets_no_differential():
    with pytest.raises(NotABloodFilmError):
        leukodiff.count(draw_smear(0, (400, 300), 0.2, [], crowding=0).pixels)


@pytest.mark.parametrize("source", [[], None, 3, ["a.jpg", np.zeros((9, 9, 3))]])
def test_a_source_of_the_wrong_kind_is_explained(source):
    with pytest.raises(leukodiff.LeukodiffError, match="Give a path"):
        leukodiff.count(source)


def test_a_reviewer_can_add_a_cell_with_or_without_the_model(smear):
    picture, truth = picture_of(smear.pixels, "a"), smear.cells[1]
    outlined = cell_at(picture, Point(*truth.centre), 0.2, load_method())
    assert outlined.verdict is None
    assert np.allclose(outlined.box, truth.box, atol=6)
    assert cell_at(picture, Point(10, 100), 0.2, None).box == Box(0, 70, 40, 60)
