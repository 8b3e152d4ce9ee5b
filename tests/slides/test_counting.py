import json
import math

import numpy as np
import pytest
from made_slides import MPP, PATCH, draw_film, write_svs
from PIL import Image
from plain_method import plain_count
from typer.testing import CliRunner

import leukodiff
from leukodiff.cells import Exclusion
from leukodiff.classes import LEUKOCYTES
from leukodiff.cli import build_app
from leukodiff.errors import InputError, NotABloodFilmError
from leukodiff.pipeline import slide as slide_source
from leukodiff.pipeline.slide_scale import choose_scale
from leukodiff.specimen import Scale, ScaleOrigin


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    return write_svs(tmp_path_factory.mktemp("film") / "film 1.svs", draw_film().pixels)


def count(path, **options):
    return plain_count([path], MPP, **options)


def facts(counted):
    return sorted((cell.box, cell.verdict, cell.exclusion, cell.picture) for cell in counted.cells)


def near(cells, centre):
    return [cell for cell in cells if math.dist(cell.box.centre, centre) * MPP < 6]


def assert_monolayer_counted_once(cells, film):
    counted = [cell for cell in cells if cell.counted and cell.label in LEUKOCYTES]
    inner = [centre for centre, _, zone in film.cells if zone == "m" and 3.3 * PATCH < centre.x < 7.7 * PATCH]
    assert [len(near(counted, centre)) for centre in inner] == [1] * len(inner) != []
    assert all(2.7 * PATCH < cell.box.x < 8.5 * PATCH for cell in counted)


@pytest.mark.parametrize("shrinks", [(1, 4), (1,)])
def test_all_counts_the_monolayer_once_and_searches_the_tail(tmp_path, shrinks):
    film = draw_film()
    counted = count(write_svs(tmp_path / "a.svs", film.pixels, shrinks=shrinks), cells="all")
    assert_monolayer_counted_once(counted.cells, film)
    tail = [near(counted.cells, centre) for centre, _, zone in film.cells if zone == "t" and centre.x > 8.6 * PATCH]
    assert {cell.exclusion for (cell,) in tail} == {Exclusion.OUTSIDE_AREA}
    assert {zone.reason for zone in counted.sources[0].zones} == {None, "too thick", "tail or edge", "bare glass"}


@pytest.mark.parametrize("cells", ["all", 17])
def test_neither_the_tiles_nor_the_threads_change_the_result(slide, monkeypatch, cells):
    expected = facts(count(slide, cells=cells, threads=1))
    for tile_px, fields, threads in [(333, 1, 3), (1001, 7, 2)]:
        monkeypatch.setattr(slide_source, "TILE_UM", tile_px * MPP)
        monkeypatch.setattr(slide_source, "FIELDS_A_STEP", fields)
        assert facts(count(slide, cells=cells, threads=threads)) == expected


def test_the_walk_stops_at_its_target_having_crossed_the_film(slide):
    counted = count(slide, cells=12)
    places = np.array([cell.box.centre for cell in counted.cells if cell.counted])
    assert (len(places), counted.flags) == (12, ())
    assert set(places[:, 1] // PATCH) == {0, 1, 2, 3}
    assert np.ptp(counted.sources[0].track[:, 1]) > 2.5 * PATCH > np.ptp(counted.sources[0].track[:, 0])


def test_a_target_that_is_not_reached_is_flagged(slide):
    counted = count(slide)
    (flag,) = counted.flags
    assert f"only {sum(cell.counted for cell in counted.cells)} leukocytes, of the 200" in flag.message


def test_a_region_replaces_the_counting_area(slide, tmp_path):
    ring = [[2000, 0], [5000, 0], [5000, 2000], [2000, 0]]
    (tmp_path / "r.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    counted = count(slide, cells="all", region=tmp_path / "r.geojson")
    inside = [centre for centre, _, _ in draw_film().cells if centre.x < 5000 and centre.y < (centre.x - 2000) / 1.5]
    cells = [cell for cell in counted.cells if cell.counted]
    assert [len(near(cells, centre)) for centre in inside] == [1] * len(cells) != []
    assert [zone.reason for zone in counted.sources[0].zones if zone.reason] == ["outside the region"] * 2


def test_a_film_that_is_thick_all_over_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no monolayer.*--region"):
        count(write_svs(tmp_path / "a.svs", draw_film("KKKKKKgg").pixels))


def test_a_grey_scan_is_refused_by_a_method_that_needs_colour(tmp_path):
    with pytest.raises(InputError, match=r"grey scan.*mircic"):
        count(write_svs(tmp_path / "a.svs", draw_film("mm", 2).pixels[..., [1, 1, 1]]))


@pytest.mark.parametrize(
    ("given", "stated", "scale", "flags"),
    [
        (None, 0.5, (0.5, ScaleOrigin.FILE), []),
        (None, None, (0.56, ScaleOrigin.RED_CELLS), []),
        (None, 25400 / 72, (0.56, ScaleOrigin.RED_CELLS), ["scale_replaced"]),
        (None, 0.005, (0.56, ScaleOrigin.RED_CELLS), ["scale_replaced"]),
        (None, 0.25, (0.56, ScaleOrigin.RED_CELLS), ["scale_replaced"]),
        (0.5, 0.25, (0.5, ScaleOrigin.USER), []),
        (0.25, 0.5, (0.25, ScaleOrigin.USER), ["scale_doubtful"]),
    ],
)
def test_a_stated_scale_must_agree_with_the_red_cells(given, stated, scale, flags):
    chosen, raised = choose_scale(given, stated, Scale(0.56, ScaleOrigin.RED_CELLS))
    assert (chosen, [flag.code for flag in raised]) == (Scale(*scale), flags)


def test_the_shipped_model_counts_a_slide_whose_scale_is_100_times_off(tmp_path):
    path = write_svs(tmp_path / "a.svs", draw_film().pixels, mpp=MPP / 100)
    counted = leukodiff.count(path, cells="all").specimen
    assert counted.sources[0].scale.mpp == pytest.approx(MPP, rel=0.2)
    assert_monolayer_counted_once(counted.cells, draw_film())


@pytest.mark.parametrize("grey", [0, 240])
def test_a_blank_slide_gets_no_differential(tmp_path, grey):
    path = write_svs(tmp_path / "a.svs", np.full((1200, 1200, 3), grey, np.uint8))
    with pytest.raises(NotABloodFilmError):
        leukodiff.count(path)


def test_the_real_scan_has_a_row_in_the_listed_tiles(shared):
    counted = leukodiff.count(shared / "scans/real_smear.svs").specimen
    listed = np.loadtxt(shared / "scans/real_smear.csv", int, delimiter=",", skiprows=1)[:, :2].tolist()
    found = [[x // 512 * 512, y // 512 * 512] for x, y in (cell.box.centre for cell in counted.cells)]
    assert sum(tile in found for tile in listed) >= 20


def info(path):
    run = CliRunner().invoke(build_app(), ["info", str(path)], catch_exceptions=False)
    assert run.exit_code == 0
    return run.output


def test_info_describes_slides_and_pictures(slide, tmp_path):
    text = info(slide)
    assert "6000 x 2000 pixels, 3 x 1 mm" in text
    assert "1500 x 500 (1/4)" in text
    assert "0.5 µm a pixel, stated by the file" in text
    Image.fromarray(draw_film("m", 1).pixels).save(tmp_path / "field.png", dpi=(72, 72))
    assert "500 x 500 pixels" in info(tmp_path / "field.png")
    assert "estimated from red cells" in info(tmp_path / "field.png")


def test_info_opens_every_real_format(shared):
    texts = {path.name: info(path) for path in (shared / "formats").iterdir()}
    assert all("pixels" in text for text in texts.values())
    assert "0.499 µm a pixel" in texts["dicom"]
    assert "states 0.00499" in texts["generic_tiled.tiff"]
