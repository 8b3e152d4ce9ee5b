"""The page tells the truth about details and signing, and takes the rest of the report. In both browsers."""

from dataclasses import replace
from datetime import UTC, date, datetime

import made_specimens
import pytest
from review_servers import serving

from leukodiff.cells import Referral
from leukodiff.classes import Label
from leukodiff.morphology import Finding, Grade, Lineage
from leukodiff.specimen import Skipped, SmudgeRule
from leukodiff.store import Author, Editor, append_decisions, write_specimen

SAVED = "#saved:text(✓ Saved)"
LOSE_ONE_ANSWER = """window.fetch = ((fetch, lost) => async (address, options) => {
  const response = await fetch(address, options);
  if (options.method === "POST" && !lost) throw (lost = new TypeError("the answer was lost"));
  return response;
})(window.fetch)"""
IS_WHOLLY_SHOWN = """((node) => {
  const [box, frame] = [node, node.closest(".dialog-body")].map((node) => node.getBoundingClientRect());
  return box.top >= frame.top && box.bottom <= frame.bottom;
})"""


def sign(page, name=None):
    page.press("Control+Enter")
    page.sees("dialog .to-sign")
    if name:
        page.fill("dialog [name=reviewer]", name)
    page.press("Enter")


def test_typing_details_before_a_name_loses_nothing_and_the_name_outlives_the_server(bench):
    bench.write()
    page = bench.open(reviewer=None)
    page.click("[name=wbc]")
    page.type("7.5\t62\n")
    page.sees("dialog:text(Who is reviewing?)")
    page.type("62\n")
    page.sees("dialog")  # a number is nobody's name
    page.press("Escape")
    page.sees("#unsaved:text(WBC: not saved)")
    page.click("#save-details")
    page.sees("dialog")
    page.type("Ana\n")
    page.sees(SAVED)
    details = bench.read().details
    assert (details.wbc, details.age_years, {action.reviewer for action in bench.log()}) == (7.5, 62, {"Ana"})

    with serving(bench.folder) as link:
        page.goto(link)
        page.sees("#reviewer:text(Ana)")
        page.press("z")
        page.sees("#toast:text(Undid)")
        page.goto("about:blank")
    assert bench.read().details.age_years is None


def test_a_refused_detail_stops_exports_and_signing_until_it_is_put_right(bench):
    bench.write(patient_id="P-1")
    page = bench.open()
    page.delay_answers()
    page.fill("[name=wbc]", "7500\t30\t")
    page.sees("#unsaved:text(another unit)")
    page.sees("#saved:text(Not saved yet)")
    assert bench.read().details.age_years == 30
    page.click("#open-exports")
    page.click("#exports button:text(JSON)")
    page.sees("#toast:text(before you export)")
    page.press("Control+Enter")
    page.sees("#toast:text(before you sign)")
    page.fill("[name=wbc]", "7,5")
    sign(page)
    page.sees(".banner:text(Version 1 is signed)")
    assert "ot saved" not in page.js("document.body.innerText")
    assert bench.read().details.wbc == 7.5

    page.fill("[name=wbc]", "8\t40")  # no question opens under the typing
    page.sees("#unsaved:text(WBC: not saved)")
    page.press("Enter")
    page.click("dialog button:text(Cancel)")
    page.lacks("dialog")
    page.click("#save-details")
    page.click("dialog button:text(Amend)")
    page.sees(SAVED)
    assert (bench.read().details.wbc, bench.read().details.age_years) == (8, 40)


def test_only_edits_of_one_field_clash(bench):
    bench.write()
    page = bench.open()
    page.fill("[name=wbc]", "5")
    Editor(bench.folder).set_details({"age_years": 30}, Author("B"))
    page.press("Enter")
    page.sees(SAVED)
    page.fill("[name=comment]", "mine")
    Editor(bench.folder).set_details({"comment": "theirs"}, Author("B"))
    page.sees("#toast:text(Changed elsewhere: B. Comment)")
    page.press("Escape")
    page.sees("#unsaved:text(has changed it to: theirs)")
    assert bench.read().details.comment == "theirs"
    page.click("#save-details")
    page.sees(SAVED)
    details = bench.read().details
    assert (details.wbc, details.age_years, details.comment) == (5, 30, "mine")


def test_a_colleague_blocks_no_undo_and_a_lost_answer_repeats_none(bench):
    bench.write()
    for number in (1, 2, 3):
        append_decisions(bench.folder, {number: (Label.BASOPHIL, None)}, "A")
    Editor(bench.folder).classify({3: (Label.MONOCYTE, None)}, Author("B"), overrule=True)
    page = bench.open()
    page.js(LOSE_ONE_ANSWER)
    page.js("""new MutationObserver(() => (window.said += $("#banners").innerText))
        .observe($("#banners"), { childList: true })""")
    page.press("z")
    page.sees("#toast:text(Undid no. 2)")
    page.lacks(".banner")
    assert "may not be saved" in page.js("said")
    assert "Not saved" not in page.js("said")
    assert bench.decided() == {1: "basophil", 3: "monocyte"}


def test_whoever_signs_sees_the_patient_and_all_that_is_wrong(bench):
    blasts = made_specimens.cells("blast", 53)
    counts = {"neutrophil": 40, "band": 3, "myelocyte": 2, "plasma_cell": 2, "nucleated_red_cell": 25}
    collected = datetime(2025, 3, 30, 9, 15, tzinfo=UTC)
    made = made_specimens.specimen(counts, blasts, patient_id="P-1", wbc=15, wbc_uncorrected=True, collected=collected)
    write_specimen(
        bench.folder, replace(made, skipped=tuple(Skipped(f"{n}.jpg", f"damaged at {n}") for n in range(30)))
    )
    page = bench.open()
    assert page.js("document.title") == "S-1 · P-1 · leukodiff"
    page.press("Control+Enter")
    for words in ("12.00 × 10⁹/L, corrected from 15", "2025-03-30 09:15", "4.jpg: damaged at 4", "no phone call"):
        page.sees(f"dialog:text({words})")
    for selector in (".facts", "dialog .flag.urgent"):
        assert page.js(f"{IS_WHOLLY_SHOWN}($('{selector}'))")
    page.press("Enter")  # the list is longer than the screen, so this only turns its page
    page.sees("dialog [role=alert]:text(Read on)")
    assert bench.read().signature is None


def test_details_smudge_rule_and_stock_comments(bench):
    bench.write({"lymphocyte": 70, "neutrophil": 30, "smudge": 100}, settings='stock_comments = ["Suggest flow."]')
    page = bench.open()
    page.fill("[name=patient_name]", "Eva Novak\t1960-03-01\tf\t2025-03-30 09:15\t98\t45\tTired\t")
    page.sees(SAVED)
    page.until("$('[name=age_years]').value.startsWith('65')")
    page.click("#stock-comments")
    page.click("dialog button:text(Suggest flow.)")
    page.until("$('[name=comment]').value")
    page.sees(SAVED)
    details = bench.read().details
    assert (details.patient_name, details.born, details.sex) == ("Eva Novak", date(1960, 3, 1), "female")
    assert (details.collected.hour, details.haemoglobin, details.platelets) == (9, 98, 45)
    assert (details.clinical_details, details.comment) == ("Tired", "Suggest flow.")

    page.press("Control+Enter")
    page.sees("#toast:text(smudge)")
    page.press("ArrowDown", "ArrowDown")
    page.sees("#differential [data-class=neutrophil] .percent:text(15.0)")
    assert bench.read().smudge_rule is SmudgeRule.LYMPHOCYTE
    page.press("Control+Enter")
    page.sees("dialog:text(Sign with no patient id?)")
    page.press("Enter")
    page.until("document.activeElement.name === 'patient_id'")
    assert bench.read().signature is None


def test_referral_second_signature_and_phone_call(bench):
    bench.write({"neutrophil": 5, "lymphocyte": 95}, patient_id="P-1", wbc=0.6)
    page = bench.open()
    page.click("#follow-up button:text(Refer)")
    page.sees("dialog")
    page.type("Marrow failure?")
    page.click("dialog .primary")
    page.sees("#follow-up:text(Marrow failure?)")
    sign(page)
    page.sees(".banner:text(awaits a second signature)")
    page.click(".banner button:text(Record the phone call)")
    page.sees("dialog")
    page.type("Dr B, ward 4\n")
    page.sees("#follow-up:text(Dr B, ward 4)")
    page.lacks("#leading-flags:text(no phone call)")
    sign(page, "A")
    page.sees("dialog [role=alert]")
    page.fill("dialog [name=reviewer]", "C\n")
    page.until("$('#open-signing').disabled")
    specimen = bench.read()
    assert (specimen.signature.name, specimen.signature.version, specimen.second_signature.name) == ("A", 1, "C")
    assert [(call.caller, call.told) for call in specimen.calls] == [("A", "Dr B, ward 4")]


def test_grading_by_keyboard_and_pinning(bench):
    bench.write_film()
    page = bench.open()
    page.click("#cell-1")
    page.press("j")
    page.sees("dialog select")
    page.type("Auer\n")
    page.sees("#inspector:text(Auer rods)")
    page.press("q")
    page.until("$('#field img').naturalWidth")
    page.type("sch2dohle3tar1tar2tar0plat\nlow\nhigh\n")
    page.sees("#findings:text(High in number)")
    page.sees(SAVED)
    page.click("#findings [data-focus=schistocytes]")
    left, top = page.js("(({ x, y }) => [x, y])($('#field img').getBoundingClientRect())")
    page.click((round(left) + 20, round(top) + 20))
    page.until("$$('#findings img').length === 2")
    specimen = bench.read()
    example = specimen.cells[-1]
    assert specimen.morphology.findings == (
        Finding("schistocytes", Grade.MODERATE, example.id),
        Finding("dohle_bodies", Grade.MANY),
        Finding("auer_rods", None, 1),
        Finding("platelets_high"),
    )
    assert (example.label, Lineage.PLATELETS in specimen.morphology.normal) == (Label.ARTEFACT, False)
    assert "not assessed" not in page.js("$('#disclaimer').innerText")

    page.js("history.back()")
    page.sees("#gallery")


@pytest.mark.parametrize("slip", ["double click", "wheel"])
def test_the_cross_stays_where_it_was_put(bench, slip):
    bench.write_film()
    page = bench.open()
    page.click("#cell-1")
    page.press("a")
    page.sees(".cross")
    page.sees(".leaflet-tile-loaded")
    x, y = page.point("#map")
    um_per_px = 110 / page.js("$('#map').clientWidth")
    page.click((x + 150, y + 100), count=2 if slip == "double click" else 1)
    if slip == "wheel":
        page.wheel((x + 100, y + 50), -60)
    page.js("new Promise((resolve) => setTimeout(resolve, 300))")
    page.press("m")
    page.sees("#toast:text(added)")
    first, *_, added = bench.read().cells
    moved_um = [0.25 * (new - old) for new, old in zip(added.box.centre, first.box.centre, strict=True)]
    assert moved_um == pytest.approx([150 * um_per_px, 100 * um_per_px], abs=4)


def test_a_clump_is_opened_so_that_its_cells_can_be_added(bench):
    bench.write_film(made_specimens.cells("artefact", referral=Referral.CLUMP))
    page = bench.open()
    page.press("Enter")
    page.sees("#viewer-note:text(each cell of the clump)")
    x, y = page.point("#map")
    for count, across in enumerate((-45, 45), 1):
        page.click((x + across, y))
        page.press("l")
        page.sees(f"#differential [data-class=lymphocyte] .count:text({count})")
    page.press("l")
    page.sees(".banner:text(listed already)")
    page.sees(SAVED)
    page.press("Enter")
    page.sees("#inspector h2:text(Artefact)")
    page.until("$('.close-up img').complete")
    page.press("l")
    page.sees(".banner:text(counted already)")
    assert list(bench.decided().values()) == ["lymphocyte", "lymphocyte"]
