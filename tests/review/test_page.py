"""The page in Chromium, on made-up counts: what needs a real drag, a held key or a tablet."""

from collections import Counter

import made_specimens
import pytest
from playwright.sync_api import expect
from review_servers import serving, shown_count

from leukodiff.cells import Referral
from leukodiff.classes import Label
from leukodiff.store import read_log, read_specimen, write_specimen

MARKUP = '<img src=x onerror="throw 1">'


@pytest.fixture
def link(tmp_path):
    """Cells 1 to 300 are neutrophils, and 301 to 330 wait."""
    doubtful = made_specimens.cells("basophil", 30, referral=Referral.DOUBTFUL)
    write_specimen(tmp_path, made_specimens.specimen({"neutrophil": 300}, doubtful, specimen_id=MARKUP))
    with serving(tmp_path) as link:
        yield link


def selected(page):
    return page.locator(".tile[aria-selected=true]")


def test_the_likeliest_blasts_lead_the_queue(open_page, tmp_path):
    suggestions = ("artefact", "lymphocyte", "blast")
    waiting = [cell for kind in suggestions for cell in made_specimens.cells(kind, 1, referral=Referral.POSSIBLE_BLAST)]
    write_specimen(tmp_path, made_specimens.specimen({}, waiting))
    with serving(tmp_path) as link:
        expect(open_page(link).locator(".tile .name")).to_have_text(["Blast", "Lymphocyte", "Artefact"])


def test_selecting_dragging_and_undoing(open_page, link):
    page = open_page(link, "A")
    page.keyboard.press("Shift+ArrowRight")
    page.locator("#cell-305").click(modifiers=["Control"])
    expect(selected(page)).to_have_count(3)
    page.locator("#cell-301").drag_to(page.locator("#classes [data-drop=monocyte]"))
    expect(shown_count(page, "monocyte")).to_have_text("3")
    page.keyboard.press("z")
    expect(shown_count(page, "monocyte")).to_have_text("0")
    expect(selected(page)).to_have_count(3)

    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Nucleated red cell")


def test_a_held_key_decides_one_cell(open_page, link, tmp_path):
    page = open_page(link, "A")
    for _ in range(5):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.keyboard.press("l")
    expect(shown_count(page, "lymphocyte")).to_have_text("1")
    assert len(read_log(tmp_path)) == 2


def test_a_failed_save_is_shown_and_can_be_tried_again(open_page, link, tmp_path):
    page = open_page(link, "A")
    (tmp_path / "specimen.db").rename(tmp_path / "away")
    page.keyboard.press("l")
    expect(page.locator("#saved")).to_have_text("✕ Not saved")
    expect(page.locator(".banner")).to_contain_text("Not saved: 1 change")
    expect(shown_count(page, "lymphocyte")).to_have_text("0")
    (tmp_path / "away").rename(tmp_path / "specimen.db")
    page.get_by_role("button", name="Try again").click()
    expect(shown_count(page, "lymphocyte")).to_have_text("1")
    expect(page.locator(".banner")).to_have_count(0)


def test_details_change_the_result_and_text_stays_text(open_page, link):
    page = open_page(link, MARKUP)
    for label, text in {"WBC, 10⁹/L": "11,0", "Age, years": "40", "Patient id": MARKUP, "Comment": MARKUP}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Escape")
    expect(page.locator("#differential [data-class=neutrophil]")).to_contain_text("H10.00")
    expect(page.locator("#flags")).to_contain_text("Basophils high")
    expect(page.locator("#specimen-id")).to_have_text(MARKUP * 2)
    expect(page.locator("#saved")).to_have_text("✓ Saved")
    page.get_by_label("WBC, 10⁹/L").fill("7500")
    page.keyboard.press("Enter")
    expect(page.locator("#unsaved")).to_contain_text("another unit")
    page.get_by_role("button", name="History").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{MARKUP}Comment: none → “{MARKUP}”")
    expect(page.locator("img[src=x]")).to_have_count(0)


@pytest.mark.parametrize("size", [(768, 1024), (1024, 768)])
def test_a_tablet_needs_only_taps(open_page, link, tmp_path, size):
    page = open_page(link, "A", has_touch=True, viewport={"width": size[0], "height": size[1]})
    expect(page.locator(".heading").first).to_contain_text("Tap a class", use_inner_text=True)
    expect(page.locator("#stage")).not_to_contain_text("key", use_inner_text=True)
    page.locator("#cell-301 .tick").tap()
    page.locator("#cell-302 .tick").tap()
    page.get_by_role("button", name="Eosinophil", exact=True).tap()
    expect(shown_count(page, "eosinophil")).to_have_text("2")
    assert Counter(cell.label for cell in read_specimen(tmp_path).cells)[Label.EOSINOPHIL] == 2
    for control in ("#open-signing", "#classes button:last-child", "#accept-shown", ".cell-actions"):
        expect(page.locator(control)).to_be_in_viewport(ratio=0.99)
    page.get_by_title("Back to the worklist").tap()
    expect(page.locator(".opens")).to_contain_text(MARKUP)
