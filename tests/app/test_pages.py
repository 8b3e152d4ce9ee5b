"""The app in Chromium, whose camera plays a drawn sweep. One browser serves every test."""

import base64
import io
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import cv2
import made_specimens
import made_sweeps
import numpy as np
import pypdf
import pytest
from app_servers import PATIENCE_S, field
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.demo.smear import GLASS_COLOUR
from leukodiff.store import find_specimens, read_field, read_specimen, write_specimen

MARKUP = "<img src=x>"
REST = 45  # frames, which Chromium plays at 30 a second
# Keeps the camera's tracks and the notes that are played where a test can see them.
SPIES = """
    window.tracks = []; window.notes = []; window.unplugged = false;
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => {
      if (window.unplugged) throw new DOMException("", "NotFoundError");
      const stream = await open(wanted);
      tracks.push(...stream.getTracks());
      return stream;
    };
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (at) { notes.push(this.type); start.call(this, at); };
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """The camera rests on two cells, moves to two more, is blurred, dark and glaring there, then sees thick film."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("the app is tested in Chromium, which is not installed")
    labels = [Label.NEUTROPHIL, Label.LYMPHOCYTE, Label.BLAST, Label.NEUTROPHIL]
    centres = [(150, 120), (420, 200), (200, 470), (470, 530)]
    film = draw_smear(7, (660, 640), made_sweeps.MPP, labels, centres=centres).pixels
    frames = [made_sweeps.view((0, 0), pixels=film)] * REST
    frames += [made_sweeps.view((0, y), (0, 40), pixels=film) for y in range(10, 270, 10)]
    last = made_sweeps.view((0, 270), pixels=film)
    frames += [last] * REST + [made_sweeps.view((0, 270), defocus=7, pixels=film)] * REST
    thick = draw_smear(1, made_sweeps.VIEW, made_sweeps.MPP, labels[:1], crowding=1.8).pixels
    frames += [cv2.convertScaleAbs(last, alpha=light) for light in (0.1, 1.5) for _ in range(REST // 2)] + [
        thick
    ] * REST
    sweep = made_sweeps.write_video(tmp_path_factory.mktemp("camera") / "sweep.mjpeg", frames)
    camera = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=[*camera, f"--use-file-for-fake-video-capture={sweep}"]
        )


@pytest.fixture
def new_page(browser):
    """A script error, or a request to another host, fails the test."""
    pages, faults = [], []

    def check_host(request):
        if urlsplit(request.url.removeprefix("blob:")).hostname not in ("127.0.0.1", None):
            faults.append(request.url)

    def new_page(link, **options):
        page = browser.new_page(**{"viewport": {"width": 1366, "height": 650}, **options})
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", check_host)
        page.add_init_script(SPIES)
        page.context.add_cookies([{"name": "leukodiff_reviewer", "value": "Ann", "url": link}])
        page.goto(link)
        pages.append(page)
        return page

    yield new_page
    for page in pages:
        page.context.close()
    assert faults == []


def press(page, name):
    page.wait_for_timeout(400)  # or the page takes it for the second half of a double click
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).last.click()


def drop(page, name, content):
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    page.evaluate(script, [name, base64.b64encode(content).decode()])


def test_from_an_empty_folder_to_a_signed_pdf(app, root, new_page, tmp_path):
    page = new_page(app.link)
    press(page, "Laboratory")
    expect(page.get_by_label("adult: Neutrophils")).to_have_value("2–7")
    page.get_by_label("The laboratory's name").fill(f"Ours {MARKUP}")
    page.get_by_label("adult: Neutrophils").fill("1.8-7.5")
    press(page, "Save")
    expect(page.locator("#save-note")).to_contain_text("✓ Saved")

    press(page, "New specimen")
    page.wait_for_selector("#picker label")
    page.keyboard.type(f"S1 {MARKUP}\nP1\n")  # a barcode reader, twice
    (tmp_path / "film").mkdir()
    (tmp_path / "film" / "a.jpg").write_bytes(field(0))
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "film")
    drop(page, "b.jpg", field(1))
    expect(page.locator("#picker")).to_contain_text("2 files")
    page.get_by_label("WBC").fill("7500")
    press(page, "Count the files")
    expect(page.locator("#banners")).to_contain_text("another unit")
    page.get_by_label("WBC").fill("7.5")
    press(page, "Count the files")
    expect(page.locator("#leukocytes")).to_have_text("6 leukocytes")

    (folder,) = find_specimens(root)
    for _ in [cell for cell in read_specimen(folder).cells if cell.awaiting_review]:
        page.wait_for_function("() => [...document.images].every((image) => image.complete)")
        with page.expect_response("**/actions"):
            page.keyboard.press("Enter")
    press(page, "Sign…")
    press(page, re.compile("^Sign( version.*)?$"))
    expect(page.locator("#status")).to_contain_text("Signed")
    press(page, "Export")
    with page.expect_download() as download:
        press(page, "PDF report")
    text = pypdf.PdfReader(download.value.path()).pages[0].extract_text()
    assert all(words in text for words in (f"Ours {MARKUP}", f"S1 {MARKUP}", "P1", "Ann"))


@contextmanager
def app_command(root, port=0):
    command = [sys.executable, "-m", "leukodiff", "app", root, "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_live_count_survives_a_pause_a_pulled_cable_a_reload_and_a_killed_server(root, new_page):
    with app_command(root) as link:
        page = new_page(link.replace("/?", "/new?"))
        page.wait_for_selector("#picker label")
        page.keyboard.type("S1\n")
        page.locator("#target option").first.evaluate("(option) => option.text = '4'")
        press(page, "Count live")
        tally, state = page.locator("#tally"), page.locator("#field-state")

        def sees(selector, text):
            """At each frame, since the camera does not wait."""
            script = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
            page.wait_for_function(script, arg=[selector, text])

        sees("#marks", "Lymphocyte")
        expect(tally).to_have_text("4 of 4 leukocytes")
        assert sorted(page.evaluate("notes")) == ["sine"] * 4 + ["square"] * 4  # the target, and one likely blast
        for words in ("Out of focus", "Too dark", "Glaring", "Too thick"):
            sees("#field-state", words)

        page.keyboard.press("Space")
        expect(state).to_have_text("Paused")
        page.wait_for_timeout(500)
        marked = page.locator("#latest-cells [aria-current=true]")
        page.keyboard.press("m")
        expect(marked).to_contain_text("Monocyte✓")
        corrected = int(marked.get_attribute("data-cell"))
        page.keyboard.press("Space")

        page.evaluate("unplugged = true; tracks.at(-1).stop(); tracks.at(-1).dispatchEvent(new Event('ended'))")
        expect(page.locator("#banners")).to_contain_text("The camera is not connected")
        page.evaluate("unplugged = false")
        expect(page.locator("#banners")).to_be_empty()
        page.reload()
        sees("#marks", "Monocyte")
    expect(page.locator("#banners")).to_contain_text("Every cell so far is saved")

    with app_command(root, urlsplit(link).port) as link:
        page.request.get(link)  # the shortcut opens the new link, whose cookie serves every tab
        press(page, "Go on counting")
        for words in ("Lymphocyte", "Monocyte"):
            sees("#marks", words)
        expect(tally).to_have_text("4 of 4 leukocytes")
        press(page, "Finish and review")
        expect(page.locator("#leukocytes")).to_have_text("4 leukocytes")
    (folder,) = find_specimens(root)
    cells = read_specimen(folder).cells
    # The browser's own picture of this camera has white glass.
    stored = np.asarray(Image.open(io.BytesIO(read_field(folder, 0))))
    assert np.abs(np.percentile(stored, 80, axis=(0, 1)) - GLASS_COLOUR).max() < 6
    assert [(cell.id, cell.label) for cell in cells if cell.reviewer] == [(corrected, Label.MONOCYTE)]
    assert (
        sum(
            cell.label in (Label.NEUTROPHIL, Label.LYMPHOCYTE, Label.MONOCYTE, Label.BLAST)
            and cell.exclusion != "duplicate"
            for cell in cells
        )
        == 4
    )


def test_a_phone_fills_a_specimen_whose_page_shows_the_patient_over_time(app, root, new_page):
    earlier = made_specimens.specimen({"neutrophil": 1, "blast": 99}, specimen_id=MARKUP, patient_id="P1")
    write_specimen(root / "earlier", earlier)
    page = new_page(app.link.replace("/?", "/new?"))
    page.wait_for_selector("#picker label")
    page.keyboard.type("S2\nP1\n")
    press(page, "From a phone")
    handset = new_page(page.locator("dialog .link").text_content(), viewport={"width": 390, "height": 760})
    expect(handset.locator("h1")).to_have_text("S2")
    handset.get_by_label("Take a photograph").set_input_files(
        {"name": "image.jpg", "mimeType": "image/jpeg", "buffer": field(0)}
    )
    expect(handset.locator("#tally")).to_contain_text("3 leukocytes")
    expect(page.locator("dialog")).to_contain_text("1 picture and 3 leukocytes so far")
    press(page, "Review")
    press(page, "1 earlier")
    pane = page.locator("#patient-pane")
    expect(page.locator("#summary")).to_contain_text("Blasts have fallen from 99.0%")
    expect(pane.locator("tbody tr")).to_contain_text(["S2", MARKUP])
    expect(pane.locator(".plots [data-label=blast] .interval")).to_have_count(2)
    expect(pane.locator(".cell-row img")).to_have_count(8)
