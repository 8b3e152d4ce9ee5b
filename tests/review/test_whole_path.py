"""From a drawn film to an amended, exported result, through the commands and a real browser."""

import io
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from review_servers import LEUKODIFF, Tab, review_command, serving, shown_count

import leukodiff
from leukodiff.cells import Exclusion
from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.store import read_specimen

LABELS = [Label.NEUTROPHIL] * 4 + [Label.LYMPHOCYTE] * 2 + [Label.BLAST]
CENTRES = [(120, 120), (450, 110), (780, 120), (120, 580), (450, 590), (780, 580), (130, 350)]
MIDDLE = (450, 350)  # kept free of cells


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counted")
    Image.fromarray(draw_smear(3, (900, 700), 0.2, LABELS, centres=CENTRES).pixels).save(folder / "film.png")
    subprocess.run([*LEUKODIFF, "count", folder / "film.png", "--mpp", "0.2", "--out", folder / "run"], check=True)
    return folder


@pytest.fixture
def run(counted, tmp_path):
    return shutil.copytree(counted / "run", tmp_path / "run")


@pytest.fixture
def moved(counted, tmp_path):
    """The film, taken away from where it was counted."""
    (tmp_path / "archive").mkdir()
    path = (counted / "film.png").rename(tmp_path / "archive/film.png")
    yield path
    path.replace(counted / "film.png")


def export_json(page, version=None):
    page.get_by_role("button", name="Export").click()
    if version:
        page.get_by_label("Version").select_option(str(version))
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON the result").click()
    return json.loads(Path(download.value.path()).read_bytes())


def sign(page, name):
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Go on without one").click()
    page.get_by_role("dialog").get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


@pytest.mark.skipif(os.name != "posix", reason="it sends Ctrl-C as a POSIX signal")
def test_count_correct_add_undo_reload_sign_amend_export(open_page, run):
    machine = read_specimen(run)
    waiting = sum(cell.awaiting_review for cell in machine.cells)
    assert waiting, "the drawn blast must be referred"
    with review_command(run) as (process, link):
        page = open_page(link)
        assert "token" not in page.url
        expect(page.locator("#disclaimer")).to_contain_text("For Research Use Only")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#toast")).to_contain_text("awaiting review before you sign")

        # Correct: the first decision asks for a name.
        page.keyboard.press("c")
        page.get_by_label("Your name").fill("First reviewer")
        page.keyboard.press("Enter")
        expect(shown_count(page, "plasma_cell")).to_have_text("1")
        page.keyboard.type("n" * (waiting - 1))
        expect(page.locator(".all-done")).to_be_visible()

        # Add, by keyboard alone; then once more by mouse, and undo that.
        page.keyboard.press("a")
        expect(page.locator(".cross")).to_be_visible()
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        page.keyboard.press("w")
        expect(shown_count(page, "other_leukocyte")).to_have_text("1")
        page.get_by_role("button", name="Add a missed cell").click()
        frame = page.locator("#map").bounding_box()
        page.mouse.click(frame["x"] + frame["width"] / 2 + 120, frame["y"] + frame["height"] / 2)
        page.get_by_role("button", name="Other leukocyte", exact=True).click()
        expect(shown_count(page, "other_leukocyte")).to_have_text("2")
        first, second = read_specimen(run).cells[-2:]
        assert first.box.centre == pytest.approx(MIDDLE, abs=30)
        assert second.box.centre.x > first.box.centre.x + 80
        page.keyboard.press("z")
        expect(shown_count(page, "other_leukocyte")).to_have_text("1")

        page.reload()
        expect(shown_count(page, "plasma_cell")).to_have_text("1")
        expect(shown_count(page, "other_leukocyte")).to_have_text("1")
        sign(page, "First reviewer")
        expect(page.locator("#status")).to_have_text("Signed, version 1")
        with page.expect_download() as download:
            page.get_by_role("button", name="Save the PDF").click()
        assert download.value.suggested_filename == "film-version-1.pdf"
        signed = export_json(page)

        # Amend: take the added cell out.
        page.locator(f"#tabs [data-focus={first.label}]").click()
        page.keyboard.press("Delete")
        page.get_by_role("button", name="Amend").click()
        expect(page.locator("#status")).to_have_text("Amended, not signed")
        sign(page, "Second reviewer")
        expect(page.locator("#status")).to_have_text("Amended and signed, version 2")
        amended = export_json(page)
        superseded = export_json(page, version=1)
        assert superseded["superseded_by"]["version"] == 2
        assert superseded | {"superseded_by": None} == signed
        page.get_by_role("button", name="History").click()
        expect(page.get_by_role("dialog")).to_contain_text("Second reviewerSigned version 2")

        process.send_signal(signal.SIGINT)
        assert process.wait() == 0

    assert (signed["status"], amended["status"]) == ("signed", "amended")
    assert amended["leukocytes"] == signed["leukocytes"] - 1
    assert json.loads((run / "result.json").read_bytes()) == amended
    cells = read_specimen(run).cells
    assert [cell.verdict for cell in cells] == [*(cell.verdict for cell in machine.cells), None]
    assert cells[-1].exclusion is Exclusion.BY_REVIEWER


def test_the_galleries_outlive_the_film(open_page, run, moved):
    with serving(run) as link:
        page = open_page(link, "A")
        page.keyboard.press("o")
        page.wait_for_function("() => [...document.querySelectorAll('.tile img')].every((img) => img.naturalWidth)")
        assert page.locator(".tile img").count() == 2 * page.locator(".tile").count() > 0
        page.keyboard.press("v")
        expect(page.locator("#viewer-note")).to_contain_text("film.png is no longer at")
        expect(page.locator("#viewer-note")).to_contain_text("--images")
        expect(page.locator(".leaflet-image-layer")).to_be_visible()


def test_the_selected_cell_shows_all_the_detail_of_a_fine_picture(open_page, tmp_path):
    Image.fromarray(draw_smear(1, (600, 600), 0.1, [Label.BLAST]).pixels).save(tmp_path / "fine.jpg")
    leukodiff.count(tmp_path / "fine.jpg", mpp=0.1, out=tmp_path / "run")
    with serving(tmp_path / "run") as link:
        layers = open_page(link).locator(".close-up img")
        expect(layers).to_have_count(2)
        assert layers.evaluate_all("(layers) => layers.map((img) => img.naturalWidth)") == [160, 320]


def test_only_the_very_same_film_is_reconnected(run, moved):
    film = Image.open(moved).convert("RGB")
    film.rotate(180).save(run / "film.png")
    with serving(run) as link, Tab(link) as tab:
        assert tab.get(tab.address + "/sources/0/tiles/0/0/0.jpg").status_code == 404
        assert tab.act("add", **{"class": "blast"}, source=0, x=450, y=350).status_code == 404
    with serving(run, images=[moved.parent]) as link, Tab(link) as tab:
        assert tab.get(tab.address + "/sources/0").json()["problem"] is None
        tile = Image.open(io.BytesIO(tab.get(tab.address + "/sources/0/tiles/0/1/0.jpg").content))
    assert np.abs(np.float32(tile)[:, :388] - np.float32(film)[:512, 512:]).mean() < 3
