"""All that a reviewer records reaches every format, and the PDF's first page holds it."""

import io
import json
import re
import shutil
from dataclasses import replace
from datetime import date

import jsonschema
import pytest
from made_specimens import COUNTED_AT, cells, specimen
from playwright.sync_api import sync_playwright
from pypdf import PdfReader
from read_exports import observations, obx, resources, segments, text_of, validate_messages, words_of

from leukodiff.differential.result import summarise
from leukodiff.morphology import Finding, Grade, Lineage
from leukodiff.reports import facts, render
from leukodiff.reports.result_schema import SCHEMA_FILE, schema_text
from leukodiff.reports.table import lay_out
from leukodiff.specimen import Flag, Severity, Sex, Skipped
from leukodiff.store import Author, Editor, read_specimen, write_specimen

TYPED = [
    "Okoro",
    "P-77",
    "fever after chemotherapy",
    "Suggest flow cytometry",
    "Dr Lindqvist",
    "Is this APL",
    "Ann Reyes",
    "Ben Sato",
]
ADVICE = Flag("unfamiliar_stain", Severity.WARNING, "The stain is new. `leukodiff adapt` can teach it. Or give --mpp.")


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    """Five neutrophils in fifty cells and a WBC of 0.6: phoned, referred and signed twice."""
    folder, ann = tmp_path_factory.mktemp("film"), Author("Ann Reyes")
    details = {"patient_name": "Okoro, Ada", "patient_id": "P-77", "born": date(1961, 5, 17), "sex": Sex.FEMALE}
    details |= {"haemoglobin": 84, "platelets": 23, "clinical_details": TYPED[2], "comment": TYPED[3]}
    made = specimen({"neutrophil": 5, "lymphocyte": 45}, wbc=0.6, collected=COUNTED_AT, **details)
    write_specimen(folder, replace(made, flags=(ADVICE,), skipped=(Skipped("a.png", "grey. Use --method mircic."),)))
    editor = Editor(folder)
    editor.set_finding(Finding("auer_rods", cell=7), ann)
    editor.set_finding(Finding("schistocytes", Grade.FEW), ann)
    editor.set_finding(Finding("platelet_clumps"), ann)
    editor.refer("Is this APL?", ann)
    editor.record_call("Dr Lindqvist", ann)
    editor.sign(ann)
    editor.sign(Author("Ben Sato"))
    return read_specimen(folder)


@pytest.mark.parametrize("format", ["pdf", "html", "json", "hl7", "fhir"])
def test_everything_reaches_every_format(signed, format):
    text = words_of(signed, format) if format in ("pdf", "html") else text_of(signed, format)
    assert [words for words in (*TYPED, "Auer rods", "schistocytes 1+", "clumps") if words not in text] == []
    assert re.search("1961-?05-?17", text)
    assert "not assessed" not in text.replace('"not_assessed"', "")


@pytest.mark.parametrize("format", ["pdf", "html"])
def test_a_page_shows_critical_values_with_their_intervals_and_the_pinned_cell(signed, format):
    text = words_of(signed, format)
    for words in ("WBC LL 0.6", "LL 0.06 0.02–0.13", "Hb 84 g/L", "Age 63 years", "Second signature Ben Sato"):
        assert words in text
    assert re.search("Auer rods,? cell 7", text)


def test_the_pinned_cell_is_pictured_on_the_first_page(signed):
    assert len(PdfReader(io.BytesIO(render(summarise(signed), "pdf"))).pages[0].images) == 1


def test_messages_code_the_patient_the_findings_and_critical_values(signed):
    validate_messages(signed)
    assert segments(signed, "PID")[0][3:9] == ["P-77", "", "Okoro^Ada", "", "19610517", "F"]
    expected = {
        "26464-8": ("0.60", "LL"),
        "26499-4": ("0.06", "LL"),
        "718-7": ("84", ""),
        "26515-7": ("23", ""),
        "6742-1": ("schistocytes 1+", "AA"),
        "11156-7": ("Auer rods", "AA"),
        "11125-2": ("clumps", "A"),
    }
    assert {code: obx(signed)[code][:2] for code in expected} == expected
    neutrophils = observations(signed)["26499-4"]
    assert neutrophils["interpretation"][0]["coding"][0]["code"] == "LL"
    assert neutrophils["note"] == [{"text": "95% interval 0.02 to 0.13"}]
    assert resources(signed, "Communication")[0]["recipient"] == [{"display": "Dr Lindqvist"}]
    assert obx(specimen(wbc=150))["26464-8"][1] == "HH"


def test_the_json_follows_its_generated_schema(signed):
    assert SCHEMA_FILE.read_text(encoding="utf-8") == schema_text(), "run python -m leukodiff.reports.result_schema"
    record = json.loads(text_of(signed, "json"))
    jsonschema.validate(record, json.loads(schema_text()))
    assert record["morphology"][Lineage.WHITE_CELLS]["findings"] == [{"feature": "auer_rods", "grade": None, "cell": 7}]
    assert (record["critical"], record["wbc_mark"], record["differential"]["neutrophil"]["critical"]) == (
        True,
        "low",
        True,
    )


@pytest.mark.parametrize("format", ["pdf", "html", "hl7", "fhir"])
def test_a_signed_report_names_no_command(signed, format):
    text = re.sub("<.*?>", " ", text_of(signed, format).split("</style>")[-1])
    assert "The stain is new." in text
    assert re.findall(r"`|leukodiff (?:adapt|review)| --\w+", text) == []


def test_an_undecided_smudge_rule_shows_its_range():
    made = specimen({"neutrophil": 40, "lymphocyte": 60}, cells("smudge", 100))
    assert all("Smudge range" in words_of(made, format) for format in ("pdf", "html"))
    assert json.loads(text_of(made, "json"))["differential"]["neutrophil"]["with_smudge"] == [20, 40]
    assert "20.0 to 40.0 by how smudge" in text_of(made, "hl7")


def test_the_terminal_gets_the_same_table_in_plain_letters(signed):
    headings, rows = lay_out(summarise(signed), ("count", "percent", "absolute")).as_text()
    assert (headings, rows[0]) == (["Class", "Cells", "%", "10^9/L"], ["Neutrophils", "5", "10.0", "LL 0.06"])


@pytest.mark.parametrize(
    ("years", "text"), [(0.01, "4 days"), (0.5, "6 months"), (1, "12 months"), (17.99, "17 years")]
)
def test_an_age_is_worded_as_a_clinician_would(years, text):
    assert facts.age_text(years) == text


def test_a_report_has_one_digest_however_many_pictures():
    made = specimen()
    sources = tuple(replace(made.sources[0], checksum=f"sha256:{number:064x}") for number in range(200))
    made = replace(made, sources=sources)
    record = json.loads(text_of(made, "json"))
    assert len({source["checksum"] for source in record["sources"]}) == 200
    for format in ("pdf", "html", "hl7", "fhir"):
        assert set(re.findall(r"sha256:\w+", text_of(made, format))) == {
            record["inputs_digest"],
            made.provenance.model_checksum,
        }


def test_every_printed_page_of_the_html_names_the_specimen_and_patient():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("printing is tested in Chromium, which is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page()
        page.set_content(text_of(specimen(patient_id="P-77"), "html"))
        pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
        browser.close()
    assert len(pages) > 2
    assert all("S-1 · patient P-77 · Preliminary" in page.extract_text() for page in pages)
