"""export, import and compare, on stored specimens."""

import csv
import json
import os

import pytest
from made_specimens import NORMAL, cells, specimen

from leukodiff.cells import Referral
from leukodiff.classes import Label
from leukodiff.differential.result import summarise
from leukodiff.errors import InputError
from leukodiff.files import write_atomically
from leukodiff.learning.labelled import read_labelled
from leukodiff.reports import FORMATS
from leukodiff.store import Author, Editor, append_decisions, read_specimen, write_specimen


@pytest.fixture
def folder(tmp_path):
    write_specimen(
        tmp_path / "run", specimen(NORMAL, cells("monocyte", referral=Referral.DOUBTFUL), specimen_id="../S")
    )
    return tmp_path / "run"


@pytest.mark.parametrize("format", FORMATS)
def test_export_writes_each_format(folder, tmp_path, format, run):
    assert run("export", folder, "--format", format, "--out", tmp_path / "new" / "file").exit_code == 0
    content = (tmp_path / "new" / "file").read_bytes()
    assert content.startswith(b"%PDF") if format == "pdf" else b"../S" in content
    assert os.fsencode(tmp_path) not in content


def test_the_signed_version_can_be_exported_after_an_amendment(folder, tmp_path, run):
    append_decisions(folder, {201: (Label.MONOCYTE, None)}, "A")
    Editor(folder).sign(Author("A"))
    append_decisions(folder, {201: (Label.BLAST, None)}, "B")

    def exported(*options):
        run("export", folder, "--format", "json", "--out", tmp_path / "out.json", *options)
        record = json.loads((tmp_path / "out.json").read_bytes())
        return record["status"], record["differential"]["blast"]["count"]

    assert (exported(), exported("--version", 1)) == (("amended", 1), ("signed", 0))


def test_export_says_when_the_pdf_lacks_a_letter(tmp_path, run):
    write_specimen(tmp_path, specimen(patient_id="山", settings="font = 'on-another-computer.ttf'"))
    assert "cannot print 1 of" in run("export", tmp_path, "--format", "pdf", "--out", tmp_path / "a.pdf").stderr


def test_export_never_replaces_a_specimen_file(folder, run):
    assert run("export", folder, "--format", "csv", "--out", folder / "specimen.db").exit_code == 2
    assert summarise(read_specimen(folder)).leukocytes == 201


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_reviewed_cells_stand_under_their_latest_class_alone(folder, tmp_path, run):
    for label in (Label.BASOPHIL, Label.BLAST):
        append_decisions(folder, {201: (label, None)}, "A")
        run("export", folder, "--format", "cells", "--out", tmp_path / "cells")
        assert [picture.cells[0].label for picture in read_labelled(tmp_path / "cells")] == [label]


def test_a_correction_in_qupath_becomes_a_decision(folder, tmp_path, run):
    path = tmp_path / "cells.geojson"
    run("export", folder, "--format", "geojson", "--out", path)
    document = json.loads(path.read_bytes())
    document["features"][-1]["properties"]["classification"]["name"] = "blast"
    path.write_text(json.dumps(document))
    assert "Corrected 1 cell; 0 awaiting" in run("import", folder, path, "--reviewer", "A").output
    cell = read_specimen(folder).cells[-1]
    assert (cell.label, cell.verdict.label, cell.reviewer) == (Label.BLAST, Label.MONOCYTE, "A")
    assert json.loads((folder / "result.json").read_bytes())["differential"]["blast"]["count"] == 1


def test_compare_before_and_after_review(tmp_path, run):
    """The machine takes two blasts for lymphocytes in one specimen, and review puts that right."""
    rows = ["Sample;Neut %;Lymph %;Mono %;Eos %;Baso %;Blasts %", "<i>lost;60;40;0;0;0;0"]
    for number, neutrophils in enumerate((30, 45, 60, 75, 90), 1):
        folder, blasts = tmp_path / "results" / f"slide{number}", 2 * (number == 1)
        counts = {"lymphocyte": 100 - neutrophils, "neutrophil": neutrophils}
        write_specimen(folder, specimen(counts, specimen_id=f"00{number}"))
        append_decisions(
            folder, {1: (Label.LYMPHOCYTE, None)} | {n + 1: (Label.BLAST, None) for n in range(blasts)}, "A"
        )
        rows.append(f"{number};{neutrophils};{100 - neutrophils - blasts};0;0;0;{blasts}")
    write_specimen(tmp_path / "results" / "extra", specimen(specimen_id="extra"))
    (tmp_path / "manual.csv").write_text("\n".join([*rows, rows[-1]]))

    output = run("compare", tmp_path / "manual.csv", tmp_path / "results", "--out", tmp_path).output
    study = json.loads((tmp_path / "comparison.json").read_bytes())
    assert (study["only_in_table"], study["only_in_results"]) == (["<i>lost"], ["extra"])
    assert "<i>lost" in output
    assert "&lt;i&gt;lost" in (tmp_path / "comparison.html").read_text(encoding="utf-8")
    before, after = study["stages"]["before_review"], study["stages"]["after_review"]
    assert before["classes"]["neutrophil"]["regression"]["slope"]["value"] == 1
    assert [stage["classes"]["lymphocyte"]["differences"]["bias"]["value"] for stage in (before, after)] == [0.4, 0]
    assert [stage["abnormal"]["abnormal_cells"]["missed"] for stage in (before, after)] == [["001"], []]
    assert after["abnormal"]["abnormal_cells"]["specificity"]["count"] == 4
    pairs = csv.DictReader((tmp_path / "pairs.csv").read_text().splitlines())
    assert {pair["manual_cells"] for pair in pairs if pair["specimen"] == "005"} == {"400"}


@pytest.mark.parametrize(("neutrophils", "false_alarms"), [(60, ["S-1"]), (55, [])])
def test_a_class_with_no_column_is_absent_only_from_a_full_row(neutrophils, false_alarms, tmp_path, run):
    write_specimen(tmp_path / "one", specimen({"neutrophil": 195, "immature_granulocyte": 5}))
    table = f"ID,Neut %,Lymph %,Mono %,Eos %,Baso %,Blasts %\nS-1,{neutrophils},30,7,2,1,0\n"
    (tmp_path / "manual.csv").write_text(table)
    run("compare", tmp_path / "manual.csv", tmp_path, "--out", tmp_path)
    stage = json.loads((tmp_path / "comparison.json").read_bytes())["stages"]["before_review"]
    assert stage["abnormal"]["abnormal_cells"]["false_alarms"] == false_alarms


def test_plasma_and_smear_cells_are_compared_or_named(tmp_path, run):
    write_specimen(tmp_path / "one", specimen({"neutrophil": 40, "lymphocyte": 60, "smudge": 120}))
    append_decisions(tmp_path / "one", {1: (Label.NEUTROPHIL, None)}, "A")
    (tmp_path / "manual.csv").write_text("ID,Neut,Lymph,Mono,Eos,Baso,Plasma,Smear cells\nS-1,40,58,0,0,0,2,110\n")
    output = run("compare", tmp_path / "manual.csv", tmp_path, "--out", tmp_path).output
    rows = csv.DictReader((tmp_path / "pairs.csv").read_text().splitlines())
    pairs = {(row["stage"], row["class"]): (row["manual"], row["ours"], row["inside_envelope"]) for row in rows}
    assert pairs["before_review", "smudge"] == ("110.0", "120.0", "true")
    assert pairs["after_review", "plasma_cell"][:2] == ("2.0", "0.0")
    assert "Not compared before review, because leukodiff had not assessed them: plasma cells." in output
    page = (tmp_path / "comparison.html").read_text(encoding="utf-8")
    assert all(f"Neutrophils, {stage} review" in page for stage in ("before", "after"))


def test_compare_refuses_to_choose_between_two_results_of_one_specimen(tmp_path, run):
    for name in ("first", "second"):
        write_specimen(tmp_path / name, specimen())
    (tmp_path / "manual.csv").write_text("ID,Neut %\nS-1,60\n")
    with pytest.raises(InputError, match="first and second"):
        run("compare", tmp_path / "manual.csv", tmp_path, "--out", tmp_path)
