"""The same pixels give the same cells, each once, however they arrive."""

import math
import pickle
from dataclasses import replace
from functools import cache, partial
from itertools import product

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from made_slides import MPP, draw_film, write_svs
from plain_method import PlainMethod, plain_count

import leukodiff
from leukodiff.cells import Box, Exclusion, Outline, Point
from leukodiff.classes import DEBRIS, Label
from leukodiff.demo import draw_smear
from leukodiff.images.picture import picture_of
from leukodiff.pipeline import spool
from leukodiff.pipeline.fields import everywhere
from leukodiff.smear.lighting import Lighting
from leukodiff.smear.windows import WindowSearch

NUCLEUS = 90, 45, 130


def arrays(*pictures):
    return [partial(picture_of, pixels, f"array {number}") for number, pixels in enumerate(pictures)]


def counted(specimen):
    return [cell for cell in specimen.cells if cell.counted]


def nucleated(cells):
    return {
        (cell.box, cell.label, cell.verdict.referral, cell.exclusion)
        for cell in cells
        if cell.label not in DEBRIS and cell.exclusion is not Exclusion.DUPLICATE
    }


def with_cluster(pixels, corner, rows, apart_um=6.5):
    """Lay round cells of 6 µm in a honeycomb. Each is paler than the last, so only the first is a candidate."""
    pixels, step = pixels.copy(), apart_um / MPP
    centres = [
        (corner[0] + (x + y % 2 / 2) * step, corner[1] + y * step * 0.87) for y, x in product(range(rows), repeat=2)
    ]
    for number, centre in enumerate(centres):
        cv2.circle(pixels, np.round(centre).astype(int).tolist(), 6, np.add(NUCLEUS, number // 3).tolist(), -1)
    return pixels, centres


@pytest.fixture(scope="module")
def red_cells():
    return draw_smear(11, (900, 500), MPP, []).pixels


def test_a_drawn_film_gives_the_same_evidence_as_a_slide_and_as_an_array(tmp_path):
    pixels = draw_film("mmmmm", 4).pixels
    slide = leukodiff.count(write_svs(tmp_path / "a.svs", pixels, compression="zlib"), cells="all")
    array = leukodiff.count(pixels, mpp=MPP)
    assert nucleated(slide.specimen.cells) == nucleated(array.specimen.cells)
    assert slide.leukocytes == 40


def test_the_real_scan_gives_the_same_cells_as_a_slide_and_as_an_array_and_its_strip_once(shared):
    path = shared / "scans/real_smear.svs"
    slide, array = leukodiff.count(path), leukodiff.count(tifffile.imread(path, key=0), mpp=0.2)
    assert nucleated(slide.specimen.cells) == nucleated(array.specimen.cells)
    for result in (slide, array):
        for x, y in [(5327, 569), (5355, 2944), (5466, 3946), (5467, 5335)]:
            copies = [cell for cell in result.specimen.cells if abs(cell.box.centre.y - y) < 20 and cell.box.x > x - 80]
            assert [cell.exclusion for cell in sorted(copies, key=lambda cell: cell.box)] == [None, Exclusion.DUPLICATE]
    alarms = [{flag.code for flag in result.flags if flag.code.startswith("possible")} for result in (slide, array)]
    assert alarms[0] == alarms[1]


def test_a_strip_that_is_stitched_in_twice_counts_once_and_look_alikes_in_a_row_count_each():
    pixels = draw_smear(4, (700, 400), MPP, [Label.LYMPHOCYTE], centres=[(300, 120)]).pixels.copy()
    for x in (100, 200):
        pixels[280:320, x : x + 40] = pixels[100:140, 280:320]
    stitched = np.hstack([pixels[:, :420], pixels[:, 280:]])
    assert [cell.exclusion for cell in plain_count(arrays(stitched)).cells].count(Exclusion.DUPLICATE) == 1
    assert len(counted(plain_count(arrays(stitched)))) == 3


@given(st.integers(-320, 320), st.integers(-90, 90), st.floats(0.7, 1))
@settings(max_examples=12)
def test_a_field_taken_twice_is_counted_and_classified_once(x, y, light):
    pixels, method = wide_film(), PlainMethod()
    first, second = pixels[100:400, 350:750], (pixels[100 + y : 400 + y, 350 + x : 750 + x] * light).astype(np.uint8)
    specimen = plain_count(arrays(first, second), method=method)
    places = [np.add(cell.box.centre, (x, y) if cell.source else 0) for cell in counted(specimen)]
    assert all(math.dist(one, other) > 20 for index, one in enumerate(places) for other in places[:index])
    for centre in wide_centres():
        if any(20 < centre[0] - 350 - dx < 380 and 20 < centre[1] - 100 - dy < 280 for dx, dy in [(0, 0), (x, y)]):
            assert min(math.dist(place, np.subtract(centre, (350, 100))) for place in places) < 8
    cut = sum(min(cell.box.x, cell.box.y, 400 - cell.box.x - 24, 300 - cell.box.y - 24) < 6 for cell in specimen.cells)
    assert len(method.classified) <= len(places) + cut


def wide_centres():
    return [(x + y % 70, y) for x, y in product(range(60, 1050, 130), (70, 190, 310, 430))]


@cache
def wide_film():
    return draw_smear(8, (1100, 500), MPP, [Label.LYMPHOCYTE] * 32, centres=wide_centres()).pixels


def test_a_sharper_view_takes_the_place_of_a_blurred_one_and_not_the_other_way_round():
    sharp = wide_film()[:140, :300]
    soft = cv2.GaussianBlur(sharp, (0, 0), 2)
    for pictures, best in [((soft, sharp), 1), ((sharp, soft), 0)]:
        assert [cell.source for cell in counted(plain_count(arrays(*pictures)))] == [best] * 2


class FickleMethod(PlainMethod):
    """Puts a field's centres on the lobes that it is told, and outlines the whole blot from any of them."""

    def __init__(self, lobes):
        super().__init__()
        self.lobes = iter(lobes)

    def find(self, fields):
        return [[Point(400, 250 + y) for y in next(self.lobes)] for _ in fields]

    def classify(self, windows, places=None):
        blots = (np.argwhere(window[..., 1] < 95)[:, ::-1].astype(np.float32) for window in windows)
        readings = zip(super().classify(windows), blots, strict=True)
        return [replace(reading, outline=Outline(cv2.convexHull(blot)[:, 0], ())) for reading, blot in readings]


@given(
    st.lists(
        st.tuples(st.sampled_from([[-5.5], [5.5], [-5.5, 5.5]]), st.sampled_from([0.1, 2])), min_size=2, max_size=4
    )
)
@settings(max_examples=30)
def test_a_cell_counts_once_whichever_lobes_each_picture_finds(red_cells, views):
    pixels = cv2.ellipse(red_cells.copy(), (400, 250), (9, 13), 0, 0, 360, NUCLEUS, -1)
    pictures = [cv2.GaussianBlur(pixels, (0, 0), blur) // 2 * 2 for _, blur in views]
    for number, picture in enumerate(pictures):
        picture[0, number] = 0  # so that none is the same file again
    specimen = plain_count(arrays(*pictures), method=FickleMethod([lobes for lobes, _ in views]), threads=1)
    assert len(counted(specimen)) == 1


def test_a_cell_on_bare_glass_is_known_again_by_its_place(red_cells):
    pixels = red_cells.copy()
    pixels[150:350, 300:500] = np.percentile(pixels, 97, axis=(0, 1))
    cv2.circle(pixels, (400, 250), 9, NUCLEUS, -1)
    specimen = plain_count(arrays(pixels[:, :600], pixels[:, 200:]))
    assert [cell.exclusion for cell in specimen.cells] == [None, Exclusion.DUPLICATE]


def test_the_real_pair_with_two_focuses_counts_once(shared):
    pair = [shared / f"data/bccd/images/BloodImage_000{number}.jpg" for number in (37, 38)]
    assert leukodiff.count(pair).leukocytes == 1


def test_touching_cells_survive_the_duplicate_rule(red_cells):
    pixels, centres = with_cluster(red_cells, (380, 200), 6)
    elsewhere, _ = with_cluster(red_cells[::-1, ::-1], (380, 200), 6)
    # The first field cuts through the cluster, and the last has a like cluster at the same place of other film.
    specimen = plain_count(arrays(pixels[:, :425], pixels[:, 200:], elsewhere[:, 200:]), method=PlainMethod(discs=True))
    assert len(counted(specimen)) == 2 * len(centres)


def test_a_slide_finds_every_cell_of_a_cluster_that_lies_across_its_fields(tmp_path):
    pixels, centres = with_cluster(draw_film("mmm", 3, 0).pixels, (470, 480), 8)
    specimen = plain_count([write_svs(tmp_path / "a.svs", pixels, compression="zlib")], method=PlainMethod(discs=True))
    assert len(specimen.cells) == len(counted(specimen)) == len(centres)


@given(st.integers(0, 24), st.integers(0, 24), st.integers(0, 24))
@settings(max_examples=15)
def test_any_one_candidate_leads_to_the_same_whole_cluster(red_cells, x, y, first):
    pixels, centres = with_cluster(red_cells, (100 + x, 100 + y), 5)
    lighting = Lighting.flat(np.percentile(pixels, 97, axis=(0, 1)), 900, 500)
    search = WindowSearch(picture_of(pixels, "a"), MPP, lighting, PlainMethod(discs=True).find, MPP)
    one, other = (search.cells_near([Point(*centres[index])], Box(0, 0, 900, 500), everywhere) for index in (0, first))
    assert [cell.centre for cell in one] == [cell.centre for cell in other]
    assert len(one) == len(centres)


def test_later_fields_change_no_earlier_row():
    fields = [wide_film()[:, left : left + 300] for left in (0, 400, 800)]
    short, long = (plain_count(arrays(*fields[:count])).cells for count in (2, 3))
    assert [(cell.box, cell.exclusion) for cell in short] == [(cell.box, cell.exclusion) for cell in long[: len(short)]]


def test_scenes_share_the_target_and_one_without_film_is_named(tmp_path):
    scenes = [draw_film("mm", 2).pixels, draw_film("mm", 2).pixels[:, ::-1], draw_film("KKKKKKgg").pixels]
    with tifffile.TiffWriter(tmp_path / "a.ome.tif", ome=True) as file:
        for scene in scenes:
            file.write(scene, tile=(256, 256), photometric="rgb")
    specimen = plain_count([tmp_path / "a.ome.tif"], cells=12)
    assert (len(counted(specimen)), {cell.source for cell in counted(specimen)}) == (12, {0, 1})
    assert ["no monolayer" in skipped.cause for skipped in specimen.skipped] == [True]


def test_pictures_that_are_kept_on_disk_read_and_pickle_as_others_do(monkeypatch):
    expected = [cell.picture for cell in plain_count(arrays(wide_film())).cells]
    overview = plain_count(arrays(wide_film())).sources[0].overview
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", len(overview) + len(expected[0]))
    cells = plain_count(arrays(wide_film())).cells
    assert [isinstance(cell.jpeg, bytes) for cell in cells] == [True] + [False] * 31
    assert [cell.picture for cell in cells] == [cell.picture for cell in pickle.loads(pickle.dumps(cells))] == expected
