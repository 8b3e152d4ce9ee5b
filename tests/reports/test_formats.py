"""Every format is read back by an independent parser, and must tell the same story."""

import csv
import io
import json
import re
from collections import Counter
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from made_specimens import COUNTED_AT, NORMAL, cells, specimen
from read_exports import observations, resources, segments, text_of, validate_messages

from leukodiff.cells import Exclusion, Referral
from leukodiff.classes import CLASSES, NORMAL_LEUKOCYTES
from leukodiff.differential.result import DISCLAIMER
from leukodiff.evidence import Evidence
from leukodiff.reports import FORMATS
from leukodiff.reports import observations as codes
from leukodiff.reports.fonts import font_file
from leukodiff.specimen import Signature, Status

LOINC = {name: cell_class.loinc for name, cell_class in CLASSES.items() if cell_class.loinc}
PATIENT = "Müller Παπαδάκη Иванова"
FULL = specimen(
    {"neutrophil": 110, "band": 10, "lymphocyte": 60, "monocyte": 12, "eosinophil": 6, "nucleated_red_cell": 50},
    cells("blast", 2, referral=Referral.POSSIBLE_BLAST) + cells("monocyte", exclusion=Exclusion.DUPLICATE),
    settings='laboratory = "Hôpital Nord"',
    patient_id=PATIENT,
    collected=COUNTED_AT.replace(day=30),
    age_years=50,
    wbc=15,
    wbc_uncorrected=True,
)
# By LOINC code: value, unit, usual range, interpretation.
EXPECTED = {
    "11282-1": (200, "{cells}", "", ""),
    "26464-8": (12, "10*9/L", "", ""),
    "26511-6": (60, "%", "50-70", ""),
    "26499-4": (7.2, "10*9/L", "2-7", "H"),
    "26508-2": (5, "%", "", ""),
    "26478-8": (30, "%", "20-45", ""),
    "26444-0": (0, "10*9/L", "0.02-0.1", ""),
    "26446-5": (1, "%", "", "AA"),
    "19048-8": (25, "/100{WBCs}", "", "A"),
}
STATES = {
    "preliminary": (FULL, "P", "preliminary"),
    "signed": (replace(FULL, status=Status.SIGNED, signature=Signature("A B", COUNTED_AT, 1)), "F", "final"),
    "no result": (specimen({}), "X", "cancelled"),
}


@pytest.mark.parametrize("format", FORMATS)
def test_patient_and_collection_time_reach_every_format(format):
    text = text_of(FULL, format)
    assert PATIENT in text
    assert re.search(r"2025-?03-?30.?14:?05", text)
    if format != "csv":
        for fact in (DISCLAIMER, "Hôpital Nord", "ab" * 32, "cd" * 32, "estimated from red cells", "0.1.0", "2 blasts"):
            assert fact in text


def test_hl7_values_codes_and_units():
    found = {
        fields[3].split("^")[0]: (float(fields[5]), fields[6].split("^")[0], fields[7], fields[8])
        for fields in segments(FULL, "OBX")
    }
    assert {code: found[code] for code in EXPECTED} == EXPECTED
    assert segments(FULL, "MSH")[0][17] == "UNICODE UTF-8"
    assert "\n" not in text_of(FULL, "hl7")


def test_fhir_values_codes_units_and_references():
    found = observations(FULL)
    for code, (value, unit, usual, interpretation) in EXPECTED.items():
        assert (found[code]["valueQuantity"]["value"], found[code]["valueQuantity"]["code"]) == (value, unit)
        ranges = [f"{r['low']['value']:g}-{r['high']['value']:g}" for r in found[code].get("referenceRange", [])]
        marks = [concept["coding"][0]["code"] for concept in found[code].get("interpretation", [])]
        assert ("".join(ranges), "".join(marks)) == (usual, interpretation)
    text = text_of(FULL, "fhir")
    urls = [entry["fullUrl"] for entry in json.loads(text)["entry"]]
    assert sorted(set(re.findall(r'"reference": "(.*?)"', text))) == sorted(urls[1:])


def test_all_formats_agree():
    record = json.loads(text_of(FULL, "json"))
    rows = list(csv.DictReader(io.StringIO(text_of(FULL, "csv"))))
    features = [feature["properties"] for feature in json.loads(text_of(FULL, "geojson"))["features"]]
    assert list(rows[0])[:10] == "id source x y width height label confidence referred counted".split()  # noqa: SIM905
    assert [(row["label"], row["counted"] == "true") for row in rows] == [
        (feature["classification"]["name"], feature["measurements"]["counted"]) for feature in features
    ]
    assert sum(row["referred"] == "true" for row in rows) == record["awaiting_review"] == 2
    counted = Counter(row["label"] for row in rows if row["counted"] == "true")
    hl7 = {fields[3].split("^")[0]: fields[5] for fields in segments(FULL, "OBX")}
    fhir = observations(FULL)
    pages = [text_of(FULL, "pdf").split("\f")[0], re.sub("<.*?>", " ", text_of(FULL, "html"))]
    for label, line in record["differential"].items():
        assert line["count"] == counted[label]
        assert line["percent"] == float(hl7[LOINC[label][0]]) == fhir[LOINC[label][0]]["valueQuantity"]["value"]
        row = f"{label.replace('_', ' ').capitalize()}s {line['count']} {line['shown']} {line['low']:.1f}–"
        assert all(row in " ".join(page.split()) for page in pages)


@pytest.mark.parametrize(("made", "hl7", "fhir"), STATES.values(), ids=STATES)
def test_each_state_is_valid_and_has_its_status(made, hl7, fhir):
    validate_messages(made)
    schema = json.loads(files("leukodiff.reports").joinpath("result.schema.json").read_text())
    jsonschema.validate(json.loads(text_of(made, "json")), schema)
    assert {segments(made, "OBR")[0][25], *(fields[11] for fields in segments(made, "OBX"))} == {hl7}
    assert {resource["status"] for resource in resources(made, "DiagnosticReport")} == {fhir}
    assert all(made.status.capitalize() in text_of(made, format) for format in ("html", "pdf"))


def test_cells_csv_gives_the_probabilities_of_the_models_own_classes():
    evidence = Evidence(("segmented_neutrophil", "band", "blast"), np.float32([0.7, 0.2, 0.1]), np.zeros(2), 0.5)
    made = specimen({}, cells("neutrophil", evidence=evidence) + cells("blast", verdict=None))
    rows = [
        {name: text for name, text in row.items() if name[:2] == "p_"}
        for row in csv.DictReader(text_of(made, "csv").splitlines())
    ]
    assert rows[0] == {"p_segmented_neutrophil": "0.700000", "p_band": "0.200000", "p_blast": "0.100000"}
    assert set(rows[1].values()) == {""}


def test_what_was_not_assessed_is_never_zero():
    made = specimen(assessed=NORMAL_LEUKOCYTES)
    assert json.loads(text_of(made, "json"))["differential"]["blast"]["percent"] is None
    (blasts,) = [fields for fields in segments(made, "OBX") if "26446-5" in fields[3]]
    assert (blasts[5], blasts[11]) == ("", "X")
    assert "valueQuantity" not in observations(made)["26446-5"]
    assert observations(made)["26446-5"]["dataAbsentReason"]["coding"][0]["code"] == "not-performed"
    assert re.search(r"Blasts\s+not assessed", text_of(made, "pdf"))


def test_one_blast_in_thousands_is_sent_as_below_a_tenth():
    made = specimen({"neutrophil": 3000, "blast": 1})
    (blasts,) = [fields for fields in segments(made, "OBX") if "26446-5" in fields[3]]
    assert (blasts[2], blasts[5]) == ("SN", "<^0.1")
    assert observations(made)["26446-5"]["valueQuantity"]["comparator"] == "<"


def test_no_range_is_sent_without_an_age():
    assert {fields[7] for fields in segments(specimen(wbc=7), "OBX")} == {""}


def test_every_loinc_code_has_its_check_digit():
    others = [codes.HAEMOGLOBIN, codes.PLATELET_COUNT, *codes.MORPHOLOGY.values()]
    for code in filter(None, [*others, *(code for pair in LOINC.values() for code in pair)]):
        digits = [int(digit) for digit in reversed(code.replace("-", ""))]
        assert sum(digits[::2] + [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]) % 10 == 0, code


def test_the_manual_lists_the_codes_of_the_class_table():
    manual = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
    for name, (share, absolute) in LOINC.items():
        assert f"| {CLASSES[name].plural.capitalize()} | {share} | {absolute or ''} |" in manual


def test_the_pdf_keeps_its_results_on_one_page_and_its_comment_whole():
    counts = NORMAL | dict.fromkeys(LOINC, 30)
    pages = text_of(specimen(counts, wbc=300, age_years=40, comment="word " * 2000 + "END"), "pdf").split("\f")
    assert "(whole on the next page)" in pages[0]
    assert "END" in "".join(pages)


def test_the_pdf_says_when_its_font_lacks_a_letter():
    text = text_of(specimen(patient_id="山 א"), "pdf")
    assert "[U+5C71] [U+05D0]" in text
    assert "cannot print 2 of the letters" in text


def test_a_laboratorys_font_supplies_the_missing_letters(tmp_path):
    (font := tmp_path / "own.ttf").write_bytes(font_file("figo"))
    assert "cannot print" in text_of(specimen(patient_id="ა"), "pdf")
    assert "cannot print" not in text_of(specimen(patient_id="ა", settings=f"font = '{font}'"), "pdf")
