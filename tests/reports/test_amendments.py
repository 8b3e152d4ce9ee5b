"""What a receiver holds, and what a reader is told, as a specimen is signed and amended."""

import csv
import json
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from made_specimens import cells, specimen
from pypdf import PdfReader
from read_exports import observations, obx, resources, segments, text_of, validate_messages, words_of

from leukodiff.cells import Referral
from leukodiff.classes import CLASSES
from leukodiff.errors import InputError
from leukodiff.morphology import Finding
from leukodiff.reports.folder import is_stale, signed_pdf_name, update_folder
from leukodiff.specimen import WITHDRAWN, Flag, Problem, Severity
from leukodiff.store import Author, Editor, read_specimen, set_problems, write_specimen

PROMYELOCYTES, PROMYELOCYTE_COUNT, NEUTROPHIL_COUNT, WHITE_CELLS = "26524-9", "26523-1", "26499-4", "11156-7"
DOUBTED = 100  # the id of the one referred cell
A, B = Author("Ann"), Author("Ben")


def stored(folder, suggested="monocyte"):
    doubted = cells(suggested, referral=Referral.DOUBTFUL)
    write_specimen(
        folder, specimen({"neutrophil": 60, "lymphocyte": 39}, doubted, patient_id="P1", wbc=6, age_years=40)
    )
    return Editor(folder)


def call_it(editor, name):
    editor.classify({DOUBTED: (CLASSES[name].label, CLASSES[name].subtype)}, A)


@pytest.fixture
def editor(tmp_path):
    """Signed with a promyelocyte."""
    editor = stored(tmp_path)
    call_it(editor, "promyelocyte")
    editor.sign(A)
    return editor


def test_a_class_that_an_amendment_removes_is_corrected_to_zero(editor, tmp_path):
    assert obx(read_specimen(tmp_path))[PROMYELOCYTES] == ("1.0", "AA", "F")
    call_it(editor, "monocyte")
    editor.sign(A)
    now = read_specimen(tmp_path)
    validate_messages(now)
    assert (obx(now)[PROMYELOCYTES], obx(now)[PROMYELOCYTE_COUNT]) == (("0.0", "", "C"), ("0.00", "", "C"))
    before, after = (observations(made)[PROMYELOCYTES] for made in (read_specimen(tmp_path, 1), now))
    assert (after["id"], after["status"], after["valueQuantity"]["value"]) == (before["id"], "amended", 0)


def test_a_class_that_review_removes_from_a_preliminary_result_is_corrected_too(tmp_path):
    editor = stored(tmp_path, "promyelocyte")
    assert obx(read_specimen(tmp_path))[PROMYELOCYTES][::2] == ("1.0", "P")
    call_it(editor, "monocyte")
    editor.sign(A)
    assert obx(read_specimen(tmp_path))[PROMYELOCYTES] == ("0.0", "", "F")


def test_a_value_that_an_amendment_removes_is_deleted(editor, tmp_path):
    editor.set_finding(Finding("auer_rods"), A)
    editor.sign(A)
    editor.remove_finding("auer_rods", A)
    editor.set_details({"wbc": None}, A)
    editor.sign(A)
    now = read_specimen(tmp_path)
    validate_messages(now)
    assert obx(now)[NEUTROPHIL_COUNT] == obx(now)[WHITE_CELLS] == ("", "", "D")
    assert observations(now)[WHITE_CELLS]["status"] == "entered-in-error"


def test_an_unsigned_amendment_leaves_the_final_result_standing(editor, tmp_path, run):
    signed = read_specimen(tmp_path)
    call_it(editor, "monocyte")
    now = read_specimen(tmp_path)
    assert obx(now) == obx(signed)
    assert segments(now, "OBR") == segments(signed, "OBR")
    assert observations(now) == observations(signed)
    assert all("not yet fully signed" in text_of(now, format) for format in ("hl7", "fhir"))
    assert "last final version" in run("export", tmp_path, "--format", "hl7", "--out", tmp_path / "out").stderr


def test_a_referred_film_is_final_only_with_its_second_signature(tmp_path):
    editor = stored(tmp_path)
    call_it(editor, "blast")
    editor.refer("Blast?", A)
    editor.sign(A)
    assert segments(read_specimen(tmp_path), "OBR")[0][25] == "P"
    assert "awaiting a second signature" in words_of(read_specimen(tmp_path), "pdf")
    editor.sign(B)
    (order,) = segments(read_specimen(tmp_path), "OBR")
    assert (order[25], order[32], order[33]) == ("F", "&Ann", "&Ben")


def test_a_result_under_the_wrong_patient_is_named(editor, tmp_path):
    editor.set_details({"patient_id": "P2", "specimen_id": "S-2"}, A)
    editor.sign(A)
    now = read_specimen(tmp_path)
    validate_messages(now)
    assert [fields[3] for fields in segments(now, "PID")] == ["P2"]
    assert "signed as specimen S-1 of patient P1. Cancel" in segments(now, "NTE")[0][3]
    reports = [resources(made, "DiagnosticReport")[0] for made in (read_specimen(tmp_path, 1), now)]
    assert reports[0]["id"] == reports[1]["id"]
    assert reports[0]["subject"] != reports[1]["subject"]


STEPS = ["promyelocyte", "band", "plasma_cell", "smudge", "sign", "sign", "refer", "wbc", "no wbc"]


@settings(max_examples=12)
@given(st.lists(st.sampled_from(STEPS), min_size=3, max_size=8))
@example(["sign", "refer", "band", "sign", "sign"])
def test_a_receiver_never_goes_back_and_keeps_no_old_final_value(tmp_path_factory, steps):
    editor = stored(folder := tmp_path_factory.mktemp("walk"))
    call_it(editor, "monocyte")
    held, last_status, last_time = set(), "P", ""
    for step in steps:
        now = editor.state.specimen()
        if step == "sign" and (not now.signature or now.awaiting_second_signature):
            editor.sign(B if now.signature else A)
        elif step == "refer" and not now.consultation:
            editor.refer("", A)
        elif step.endswith("wbc"):
            editor.set_details({"wbc": 9.0 if step == "wbc" else None}, A)
        elif step in CLASSES:
            call_it(editor, step)
        now = read_specimen(folder)
        (order,) = segments(now, "OBR")
        assert "PFC".index(order[25]) >= "PFC".index(last_status)
        assert order[22] >= last_time
        assert held <= set(obx(now))
        held |= {code for code, (_, _, status) in obx(now).items() if status in "FC"}
        last_status, last_time = order[25], order[22]


def test_the_time_of_the_count_stands_in_for_a_missing_collection_time():
    assert segments(specimen(), "OBR")[0][7] == "20250331140500+0000"
    assert "stands in" in text_of(specimen(), "hl7")
    assert segments(specimen(collected=datetime(2025, 3, 1, 8, tzinfo=UTC)), "OBR")[0][7] == "20250301080000+0000"


def test_each_version_says_where_it_stands_and_what_changed(editor, tmp_path):
    def row(made):
        first = next(csv.DictReader(text_of(made, "csv").splitlines()))
        return first["status"], first["version"], first["superseded_by"]

    call_it(editor, "monocyte")
    assert row(read_specimen(tmp_path)) == ("amended_unsigned", "", "")
    assert all("Amended, not signed · page" in page for page in text_of(read_specimen(tmp_path), "pdf").split("\f"))
    editor.sign(A)
    old, new = read_specimen(tmp_path, 1), read_specimen(tmp_path)
    assert (row(old), row(new)) == (("signed", "1", "2"), ("amended", "2", ""))
    assert all("SUPERSEDED" in page for page in text_of(old, "pdf").split("\f"))
    assert json.loads(text_of(old, "json"))["superseded_by"]["version"] == 2
    for format in ("pdf", "html", "hl7", "fhir"):
        assert "Superseded" in text_of(old, format)
        assert "superseded" not in text_of(new, format).split("</style>")[-1].lower()
        assert "romyelocyte" in text_of(new, format).split("Changed since version 1", 1)[1][:600]


def test_a_withdrawn_specimen_is_not_sent_and_has_no_result(tmp_path):
    stored(tmp_path)
    update_folder(tmp_path)
    set_problems(tmp_path, [Problem(Flag(WITHDRAWN, Severity.URGENT, "The recount failed."))])
    for format in ("hl7", "fhir"):
        with pytest.raises(InputError, match="The recount failed"):
            text_of(read_specimen(tmp_path), format)
    assert json.loads(text_of(read_specimen(tmp_path), "json"))["standing"] == "withdrawn"
    update_folder(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["specimen.db"]


def test_the_folder_keeps_the_pdf_of_each_signed_version(editor, tmp_path):
    first = tmp_path / signed_pdf_name(1)
    assert is_stale(tmp_path)
    assert update_folder(tmp_path) == []
    assert not is_stale(tmp_path)
    as_signed = first.read_bytes()
    call_it(editor, "monocyte")
    update_folder(tmp_path)
    assert first.read_bytes() == as_signed
    editor.sign(A)
    editor.record_call("Dr Okoro", A)
    update_folder(tmp_path)
    texts = [PdfReader(tmp_path / signed_pdf_name(number)).pages[0].extract_text() for number in (1, 2)]
    assert "SUPERSEDED" in texts[0]
    assert "Dr Okoro" in texts[1]
    assert json.loads((tmp_path / "result.json").read_bytes())["standing"] == "amended"
