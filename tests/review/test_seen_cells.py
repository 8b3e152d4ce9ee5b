"""Only the cells that the reviewer picked and could see change, and only once. In both browsers."""

import time

import made_specimens
import pytest

from leukodiff.cells import Exclusion, Referral
from leukodiff.classes import Label
from leukodiff.store import append_decisions

DOUBTFUL = made_specimens.cells("basophil", 30, referral=Referral.DOUBTFUL)
SAVED = "#saved:text(✓ Saved)"
SELECTED = "$$('.tile[aria-selected=true]').map((tile) => Number(tile.id.slice(5)))"
WHOLLY_SHOWN = """$$(".tile").filter((tile) => {
  const [box, screen] = [tile, $("#gallery")].map((node) => node.getBoundingClientRect());
  return box.top >= screen.top - 1 && box.bottom <= screen.bottom + 1;
}).map((tile) => Number(tile.id.slice(5))).sort((a, b) => a - b)"""
DEAF = "Object.defineProperty(document, 'hidden', { value: true }) && 1"  # a hidden page asks for no news


@pytest.fixture
def page(bench):
    """Cells 1 to 300 are neutrophils, and 301 to 330 wait."""
    bench.write({"neutrophil": 300}, DOUBTFUL)
    return bench.open()


def selects(page, *numbers):
    page.until(f"String({SELECTED}.sort()) === '{','.join(map(str, numbers))}'")


def scroll(page, down):
    page.js(f"$('#gallery').scrollTop += {down}")
    page.js("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    page.until("$$('.tile img').every((image) => image.complete)")


def looked(page):
    page.until("$$('.tile img').every((image) => image.complete) && $('#accept-shown').ariaDisabled === 'false'")


def test_thirty_doubtful_cells_take_thirty_keystrokes(page, bench):
    assert page.js("$('#cell-301').textContent") == "Basophil60%or monocyteDoubtful class"
    for key in "lme" * 9 + "x\nd" + "f":  # the last is one too many, and must change nothing
        page.until("$('.close-up img')?.complete ?? true")
        page.type(key)
    page.sees("#leading-flags:text(1 blast)")
    page.sees(SAVED)
    classes = ["lymphocyte", "monocyte", "eosinophil"] * 9 + ["blast", "basophil", "band"]
    assert bench.decided() == dict(enumerate(classes, 301))


@pytest.mark.parametrize("down", [0, 900])
def test_three_ticked_cells_make_three_blasts(bench, down):
    bench.write({"neutrophil": 300})
    page = bench.open(size=(1024, 768), touch=True)
    page.tap("#tabs [data-focus=neutrophil]")
    selects(page, 1)
    scroll(page, down)
    ticked = page.js(WHOLLY_SHOWN)[1:4]
    for number in ticked:
        page.tap(f"#cell-{number} .tick")
    page.tap("#classes [data-drop=blast]")
    page.sees("#differential [data-class=blast] .count:text(3)")
    assert bench.decided() == dict.fromkeys(ticked, "blast")


def test_a_cell_that_is_scrolled_away_is_let_go_and_a_range_leaves_out_the_unseen(page, bench):
    page.click("#cell-302")
    scroll(page, 2500)
    page.sees("#inspector:text(No cell selected)")
    page.press("x")
    page.sees("#toast:text(Select a cell first)")

    page.click("#tabs [data-focus=neutrophil]")
    looked(page)
    first = page.js(WHOLLY_SHOWN)
    page.press("Shift+End")
    scroll(page, 0)
    last = page.js(WHOLLY_SHOWN)
    page.press("l")
    page.sees("dialog:text(that you have not been shown)")
    page.click("dialog .primary")
    page.sees("#tabs [data-focus=lymphocyte]")
    assert {*first, *last} <= set(bench.decided())
    assert not set(bench.decided()) & set(range(150, 280))
    assert page.js("$$('.tile').length") < 100


def test_a_double_click_acts_once(page, bench):
    page.click("#classes [data-drop=monocyte]", count=2)
    page.sees("#differential [data-class=monocyte] .count:text(1)")
    page.click("#tabs [data-focus=neutrophil]")
    looked(page)
    shown = page.js(WHOLLY_SHOWN)
    page.click("#accept-shown", count=2)
    selects(page, shown[-1] + 1)
    page.sees(SAVED)
    assert bench.decided() == {301: "monocyte", **dict.fromkeys(shown, "neutrophil")}


def test_nothing_slips_past_a_signature(bench):
    bench.write(patient_id="P-1")
    page = bench.open()
    page.delay_answers()
    page.click("#cell-1")
    page.press("Control+Enter")
    page.click("dialog .primary", count=2)
    page.press("x")
    page.sees(".banner:text(is signed)")
    page.press("x")
    page.sees("dialog:text(Amend a signed result?)")
    page.press("Enter")
    page.lacks("dialog")
    assert [action.kind for action in bench.log()] == ["sign"]


def test_accepting_all_shown_takes_only_plain_cells_whose_pictures_have_come(bench):
    loud = made_specimens.cells("lymphocyte", referral=Referral.POSSIBLE_BLAST)
    quiet = made_specimens.cells("lymphocyte", 2, referral=Referral.RULE_OUT_BLAST)
    no_picture = made_specimens.cells("basophil", referral=Referral.DOUBTFUL, jpeg=b"")
    bench.write({}, [*quiet, *loud, *no_picture])
    page = bench.open(size=(1600, 900))
    assert page.js("$$('.reason.urgent').map((reason) => reason.parentNode.id)") == ["cell-3"]
    page.press("Control+a")
    selects(page, 1, 2)
    looked(page)
    page.press("Shift+Enter")
    page.sees("#tabs [data-focus=lymphocyte]")
    page.click("#cell-4")
    page.press("l")
    page.sees("#toast:text(not on the screen)")
    assert set(bench.decided()) == {1, 2}


def test_accepting_goes_on_past_confirmed_cells_and_waits_for_a_look(bench):
    bench.write({"neutrophil": 300})
    append_decisions(bench.folder, dict.fromkeys(range(1, 201), (Label.NEUTROPHIL, None)), "A")
    page = bench.open()
    page.sees("#accept-shown:text(Next unconfirmed)")
    # Both in one turn of the page's script, so that no time can pass between them.
    page.js("""[0, 1].forEach(() =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", shiftKey: true, bubbles: true })))""")
    selects(page, 201)
    page.sees(SAVED)
    assert len(bench.decided()) == 200


def test_a_gallery_that_is_scrolled_out_of_view_accepts_nothing(bench):
    bench.write({"neutrophil": 300}, DOUBTFUL)
    page = bench.open(size=(683, 650))
    page.js("$('#specimen').scrollTop = 10000")
    page.until("$('#accept-shown').textContent === 'Next unconfirmed'")
    page.press("l")
    page.sees("#toast:text(not on the screen)")
    page.press("Shift+Enter")
    page.sees(SAVED)
    assert bench.log() == []


def test_two_people_on_one_cell_part_ways(page, bench):
    other = bench.open("B")
    page.press("l")
    selects(page, 302)
    # The other's key, pressed in the moment that the news arrives, was meant for the cell that has gone.
    other.js("""new Promise((resolve) => {
      const key = new KeyboardEvent("keydown", { key: "m", bubbles: true });
      const press = () => resolve(document.body.dispatchEvent(key));
      if ($("#toast").textContent.includes("just changed")) press();
      else new MutationObserver((_, watcher) => watcher.disconnect() || setTimeout(press))
        .observe($("#toast"), { childList: true });
    })""")
    other.sees("#toast:text(Not changed. A has just changed cell 301)")
    selects(other, 317)
    assert bench.decided() == {301: "lymphocyte"}


def test_an_overwrite_is_refused_by_name(page, bench):
    page.js(DEAF)
    append_decisions(bench.folder, {301: (Label.LYMPHOCYTE, None)}, "B")
    page.press("m")
    page.sees(".banner:text(Not saved. B )")
    selects(page, 317)
    time.sleep(1)
    page.click("#tabs [data-focus=lymphocyte]")
    looked(page)
    page.press("m")
    page.sees("dialog:text(Overrule B?)")
    assert bench.decided() == {301: "lymphocyte"}
    page.click("dialog .primary")
    page.sees("#differential [data-class=monocyte] .count:text(1)")


def test_a_key_after_undo_waits_for_the_undone_cell(page, bench):
    page.delay_answers()
    page.type("lzm")
    page.sees("#differential [data-class=monocyte] .count:text(1)")
    page.sees(SAVED)
    assert bench.decided() == {301: "monocyte"}


def test_an_undo_behind_a_refusal_takes_back_nothing_else(page, bench):
    page.press("l")
    page.sees("#differential [data-class=lymphocyte] .count:text(1)")
    page.js(DEAF)
    page.delay_answers()
    append_decisions(bench.folder, {302: (Label.EOSINOPHIL, None)}, "B")
    page.type("mz")
    selects(page, 317)
    page.sees(SAVED)
    assert bench.decided() == {301: "lymphocyte", 302: "eosinophil"}


def test_small_slips_decide_nothing(bench):
    outside = made_specimens.cells("monocyte", referral=Referral.DOUBTFUL, exclusion=Exclusion.OUTSIDE_AREA)
    bench.write({"band": 3}, outside)
    page = bench.open(size=(1366, 900))
    page.press("Backspace", "Delete")
    page.sees("#toast:text(taken out)")
    page.click("#cell-4")
    page.press("Delete")
    page.sees("#tabs .waiting")
    assert bench.read().cells[3].exclusion is Exclusion.OUTSIDE_AREA
    assert len(bench.log()) == 2

    page.click("#cell-1 .tick")
    page.click("#cell-2 .tick")
    page.press(" ")  # unticks the second
    page.sees("#inspector dt:text(Cell 1)")
    for target in (".heading[data-drop=neutrophil]", "#tabs [data-drop=neutrophil]"):
        page.js(f"""[["#cell-1", "dragstart"], ["{target}", "dragover"], ["{target}", "drop"]].forEach(([node, name]) =>
            $(node).dispatchEvent(new DragEvent(name, {{ bubbles: true, dataTransfer: new DataTransfer() }})))""")
    page.sees("#cell-1 .confirmed")
    assert bench.decided() == {1: "band"}

    page.press("Escape")
    page.click("#open-history")
    page.sees(".history td")
    page.click("dialog button:text(Close)")
    page.lacks("dialog")
    page.press("Enter")
    page.sees("#toast:text(Select a cell first)")
    page.lacks("dialog")
