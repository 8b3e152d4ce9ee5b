"""The counting area, the track, the tiles and the candidates: all that comes before a method."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from made_slides import MPP, PATCH, WHOLE_FILM, draw_film, patch, write_svs

from leukodiff.cells import Box, Point
from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.demo.smear import GLASS_COLOUR
from leukodiff.errors import InputError
from leukodiff.images.slide import open_slide, pyramid
from leukodiff.smear import focus, survey
from leukodiff.smear.area import REASONS, FilmMap, Part, map_film
from leukodiff.smear.candidates import ReducedView, Screen
from leukodiff.smear.focus import softness_um, without_blurred
from leukodiff.smear.region import read_region
from leukodiff.smear.survey import survey_slide
from leukodiff.smear.tiling import tiles
from leukodiff.smear.track import plan_track

STAINS = {
    "as drawn": lambda light: light,
    "pale": lambda light: light**0.45,
    "dark": lambda light: light**1.7,
    "blue": lambda light: light ** np.float32([1.8, 1.0, 0.6]),
    "dim green lamp": lambda light: light * np.float32([0.6, 0.7, 0.5]),
    "grey": lambda light: light.mean(axis=2, keepdims=True).repeat(3, axis=2),
}


def restained(pixels, stain):
    return (255 * STAINS[stain](pixels / np.float32(255))).astype(np.uint8)


def film_of(path):
    with open_slide(path) as slide:
        return without_blurred(map_film(survey_slide(slide), MPP), slide, MPP)


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    with open_slide(write_svs(tmp_path_factory.mktemp("film") / "a.svs", draw_film().pixels)) as slide:
        yield slide


@pytest.mark.parametrize("stain", ["as drawn", "pale", "dark", "dim green lamp"])
def test_the_zones_are_found_in_any_stain(tmp_path, stain):
    film = film_of(write_svs(tmp_path / "a.svs", restained(draw_film(rows=2).pixels, stain)))
    expected = {1: Part.THICK, 3: Part.COUNTED, 5: Part.COUNTED, 7: Part.COUNTED, 9: Part.EDGE, 11: Part.GLASS}
    assert {column: film.part_at(Point((column + 0.8) * PATCH, PATCH)) for column in expected} == expected


@pytest.mark.parametrize("few_spots", [focus.FEW_SPOTS, 0])
def test_a_blurred_stripe_is_left_out(tmp_path, monkeypatch, few_spots):
    monkeypatch.setattr(focus, "FEW_SPOTS", few_spots)
    pixels = draw_film("m" * 8).pixels.copy()
    pixels[:, 1000:2000] = cv2.GaussianBlur(pixels[:, 1000:2000], (0, 0), 2 / MPP)
    film = film_of(write_svs(tmp_path / "a.svs", pixels))
    parts = [film.part_at(Point(x, 900)) for x in (500, 1300, 1700, 2500, 3800)]
    assert parts == [Part.COUNTED, Part.BLURRED, Part.BLURRED, Part.COUNTED, Part.COUNTED]


def test_softness_follows_the_blur_and_not_the_stain():
    sharp = patch("m", 0, 2)[0]
    soft = cv2.GaussianBlur(sharp, (0, 0), 3)
    assert softness_um(soft, MPP) > softness_um(sharp, MPP) + 0.5
    assert softness_um(restained(soft, "pale"), MPP) == pytest.approx(softness_um(soft, MPP), abs=0.1)
    assert math.isnan(softness_um(np.full_like(sharp, 230), MPP))


def test_black_where_nothing_was_scanned_is_no_data(tmp_path):
    pixels = draw_film("m" * 8).pixels.copy()
    pixels[:, :1024] = 0
    film = film_of(write_svs(tmp_path / "a.svs", pixels))
    assert set(np.unique(film.parts)) == {Part.UNSCANNED, Part.COUNTED}
    assert [film.part_at(Point(x, 900)) for x in (900, 1200)] == [Part.UNSCANNED, Part.COUNTED]


@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(1, 7))
def test_the_zones_drawn_are_the_blocks_used(seed, rows, columns):
    parts = np.random.default_rng(seed).choice(np.uint8([0, 0, 0, 1, 2]), (rows, columns))
    film = FilmMap(100 * columns, 70 * rows, parts, np.zeros(parts.shape, np.float32))
    drawn = [(zone.reason, shapely.Polygon(zone.boundary, zone.holes)) for zone in film.zones()]
    for x, y in film.centres(np.ones(parts.shape, bool)):
        reasons = [reason for reason, polygon in drawn if shapely.contains_xy(polygon, x, y)]
        assert reasons == [REASONS[film.part_at(Point(x, y))]]


@pytest.mark.parametrize("turns", range(4))
def test_the_track_spans_the_width_from_its_first_fields_however_the_slide_lies(turns):
    crowding = np.rot90(np.tile(np.linspace(0.9, 0.3, 160, dtype=np.float32), (200, 1)), turns)
    film = FilmMap(128 * crowding.shape[1], 128 * crowding.shape[0], np.zeros(crowding.shape, np.uint8), crowding)
    track = plan_track(film, np.ones(crowding.shape, bool), MPP)
    assert sorted(track.fields) == sorted(tiles(film.width, film.height, 512))
    assert track.along == turns % 2
    assert {field[1 - track.along] * 5 // (128 * 200) for field in track.fields[:8]} == set(range(5))
    first, later = (crowding[film.block_at(track.fields[visit].centre)] for visit in (0, 500))
    assert first == pytest.approx(0.6, abs=0.03)
    assert later < first


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 100))
def test_tiles_cover_every_pixel_once(width, height, side):
    covered = np.zeros((height, width), int)
    for x, y, across, down in (boxes := tiles(width, height, side)):
        covered[y : y + down, x : x + across] += 1
    assert (covered == 1).all()
    assert sum(box.width * box.height for box in boxes) == width * height


@given(st.integers(97, 900))
def test_candidates_do_not_depend_on_the_tiles(slide, side):
    screen, whole = Screen.fit(ReducedView(slide, MPP), [Box(2000, 0, 400, 400)]), Box(1700, 0, 900, 900)
    pieces = [screen.search(box._replace(x=box.x + whole.x)) for box in tiles(900, 900, side)]
    assert sorted(np.concatenate(pieces).tolist()) == sorted(screen.search(whole).tolist()) != []


def assert_all_are_candidates(path, centres, most):
    with open_slide(path) as slide:
        whole = Box(0, 0, slide.width, slide.height)
        slide = replace(slide, background=tuple(int(value) for value in survey_slide(slide).glass))
        found = Screen.fit(ReducedView(slide, MPP), [whole]).search(whole)
    assert max(np.hypot(*(found - centre).T).min() for centre in centres) * MPP < 10
    assert len(found) <= most


@pytest.mark.parametrize("stain", STAINS)
def test_every_leukocyte_is_a_candidate_in_any_stain(tmp_path, stain):
    film = draw_film("mmm", 1, cells=5)
    path = write_svs(tmp_path / "a.svs", restained(film.pixels, stain), shrinks=[1])
    assert_all_are_candidates(path, [centre for centre, _, _ in film.cells], most=60)


def test_blasts_are_candidates_even_when_they_crowd_the_film(tmp_path):
    centres = [(x, y) for x in range(25, 500, 50) for y in range(25, 500, 50)]
    drawn = draw_smear(1, (500, 500), MPP, [Label.BLAST] * 100, centres=centres)
    assert_all_are_candidates(write_svs(tmp_path / "a.svs", drawn.pixels), centres, most=200)


def test_ink_and_unscanned_black_give_no_flood_of_candidates(tmp_path):
    film = draw_film("mm", 1, cells=5)
    pixels = np.pad(film.pixels, ((0, 512), (0, 0), (0, 0)))
    pixels[700:, :512] = 20, 40, 120
    with open_slide(write_svs(tmp_path / "a.svs", pixels)) as slide:
        found = Screen.fit(ReducedView(slide, MPP), [Box(0, 0, 1000, 450)]).search(Box(0, 0, 1000, 1012))
    assert (found[:, 1] < 500).sum() >= len(film.cells)
    assert (found[:, 1] >= 500).sum() < 20


def test_the_8_bit_shortcut_loses_no_candidate(slide, monkeypatch):
    screen = replace(Screen.fit(ReducedView(slide, MPP), [Box(2000, 0, 900, 900)]), threshold=3.0)
    quick = screen.search(Box(1000, 0, 3000, 1000)).tolist()
    monkeypatch.setattr(Screen, "_surely_usual", lambda self, pixels: np.zeros(pixels.shape[:2], bool))
    assert screen.search(Box(1000, 0, 3000, 1000)).tolist() == quick != []


def square(x, y, side, **properties):
    ring = [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]
    return {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": properties}


def test_a_region_is_measured_from_the_scanned_bounds_less_what_is_ignored(tmp_path, slide):
    features = [
        square(0, 0, 1000),
        square(100, 100, 100, classification={"name": "Ignore*"}),
        square(3000, 0, 50, objectType="cell"),
    ]
    (tmp_path / "r.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    region = read_region(tmp_path / "r.geojson", replace(slide, plane=replace(slide.plane, origin=(500, 20))))
    places = [(499, 500), (501, 500), (650, 170), (1499, 1019), (3510, 30)]
    assert [region.holds(Point(*place)) for place in places] == [False, True, False, True, False]
    assert [len(zone.holes) for zone in region.zones() if zone.reason is None] == [1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y", "is not GeoJSON"),
        ('{"type": "Polygon"}', "is not GeoJSON"),
        ('{"type": "Point", "coordinates": [1, 2]}', "holds no area"),
        (json.dumps([square(len(WHOLE_FILM) * PATCH + 1, 0, 100)]), "covers no part of a.svs"),
    ],
)
def test_a_useless_region_is_refused_with_its_cause(tmp_path, slide, text, cause):
    (tmp_path / "r.geojson").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_region(tmp_path / "r.geojson", slide)


def test_a_small_film_on_a_huge_slide_without_levels_keeps_its_edges(tmp_path, monkeypatch):
    pixels = np.full((5120, 5120, 3), GLASS_COLOUR, np.uint8)
    pixels[3000:4500, 2200:4200] = draw_film("mmmm", 3).pixels
    with open_slide(write_svs(tmp_path / "a.svs", pixels, shrinks=[1])) as slide:
        read_in_full = map_film(survey_slide(slide), MPP).parts == Part.COUNTED
        monkeypatch.setattr(pyramid, "DECODE_PIXELS", 1001**2)  # so that even 26 megapixels are only sampled
        monkeypatch.setattr(pyramid, "DECODE_RATIO", 1)
        monkeypatch.setattr(survey, "PIECE_PX", 990)
        sampled = map_film(survey_slide(slide), MPP).parts == Part.COUNTED
    assert (sampled != read_in_full).sum() < 0.05 * read_in_full.sum()
