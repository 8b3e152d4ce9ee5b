"""`leukodiff count`: what it writes, says and returns."""

import csv
import json
import os
import subprocess
import sys

import pytest

from leukodiff.classes import Label
from leukodiff.store import append_decisions, read_specimen
from leukodiff.version import VERSION


def test_it_writes_four_files_and_says_what_to_do_next(cli, field, tmp_path):
    out = tmp_path / "my run"
    details = ["--specimen", "S1", "--patient", "P7", "--collected", "2026-03-14 09:30", "--wbc", 7.5, "--age", 40]
    status, said, complaints = cli("count", field.parent, "--out", out, *details)
    assert (status, complaints) == (0, "")
    assert sorted(path.name for path in out.iterdir()) == ["cells.csv", "report.html", "result.json", "specimen.db"]
    assert json.loads((out / "result.json").read_text())["differential"]["neutrophil"]["count"] == 2
    rows = list(csv.DictReader((out / "cells.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["id"], row["source"]) for row in rows] == [(id, "field.png") for id in "123"]
    stored = read_specimen(out).details
    assert (stored.patient_id, stored.collected.hour, stored.wbc, stored.age_years) == ("P7", 9, 7.5, 40)
    assert "S1: 3 leukocytes" in said
    assert "66.7" in said
    assert "9.4–99.2" in said
    assert "too few cells" in said.lower()
    assert said.replace('"', "'").endswith(f"leukodiff review '{out}'\n")  # Windows quotes with the first


def test_it_takes_the_patients_details_and_more_pictures(cli, field, tmp_path):
    given = ["--patient-name", "Zoë Müller", "--born", "1960-03-31", "--sex", "F", "--hb", "13.5 g/dL"]
    assert (
        cli("count", field, "--out", tmp_path / "run", *given, "--platelets", 250, "--clinical-details", "Tired")[0]
        == 0
    )
    assert cli("count", field, "--out", tmp_path / "run", "--add")[0] == 0
    stored = read_specimen(tmp_path / "run")
    details = stored.details
    assert (details.patient_name, str(details.born), details.sex) == ("Zoë Müller", "1960-03-31", "female")
    assert (details.haemoglobin, details.platelets, details.clinical_details) == (135, 250, "Tired")
    assert [cell.counted for cell in stored.cells] == [True] * 3 + [False] * 3
    assert cli("count", field, "--out", tmp_path / "other", "--born", "2999-01-01")[0] == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no control code in a name")
def test_one_bad_picture_is_named_and_skipped_and_its_name_stays_text(cli, field, tmp_path):
    (field.parent / "[red]\x1b[2Jbad.jpg").write_bytes(b"not a picture")
    status, _, complaints = cli("count", field.parent, "--out", tmp_path / "run")
    assert status == 0
    assert complaints.startswith("Skipped [red] [2Jbad.jpg: not a picture")
    assert "bad.jpg" in (tmp_path / "run" / "result.json").read_text()


def test_the_result_may_lie_among_the_pictures(cli, field):
    for _ in range(2):
        status, said, complaints = cli("count", field.parent, "--out", field.parent)
        assert (status, complaints) == (0, "")
        assert "3 leukocytes" in said
    assert len(list(field.parent.iterdir())) == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jpg"], "Check the name"),
        (["nothing"], "no pictures"),
        (["empty.jpg"], "empty"),
        (["empty.jpg", "text.png"], "None of the 2"),
        (["alone.mrxs"], "without its data folder"),
        (["alone.mrxs", "--crops"], "Leave out --crops"),
        (["fields", "--region", "text.png"], "Leave out --region"),
        (["fields", "--model", "nothing"], "manifest"),
        (["fields", "--settings", "missing.toml"], "missing.toml"),
        (["fields", "--out", "text.png"], "not a folder"),
        (["fields", "--out", "text.png/run"], "not a folder"),
    ],
)
def test_no_result_is_one_line_and_status_1(cli, field, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nothing").mkdir()
    for name, content in {"empty.jpg": b"", "text.png": b"text", "alone.mrxs": b"\xff\xd8\xff"}.items():
        (tmp_path / name).write_bytes(content)
    status, said, complaints = cli("count", "--out", "run", *arguments)
    assert (status, said, complaints.count("\n")) == (1, "", 1)
    assert cause in complaints
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "option",
    ["--mpp 0", "--mpp nan", "--mpp 250", "--cells 0", "--cells many", "--method best", "--wbc 7500", "--age -1",
     "--collected 14/03/2026", "--wbc-uncorrected"],
)  # fmt: skip
def test_wrong_usage_is_status_2(cli, field, tmp_path, option):
    assert cli("count", field, "--out", tmp_path / "run", *option.split())[0] == 2


def test_review_work_is_never_replaced(cli, field, tmp_path):
    cli("count", field, "--out", tmp_path / "run")
    append_decisions(tmp_path / "run", {1: (Label.BLAST, None)}, "A reviewer")
    status, _, complaints = cli("count", field, "--out", tmp_path / "run")
    assert status == 1
    assert "review" in complaints
    assert read_specimen(tmp_path / "run").cells[0].label is Label.BLAST


def test_the_standing_settings_apply_and_are_named(cli, field, tmp_path, monkeypatch):
    (tmp_path / "lab.toml").write_text('model = "our-model"')
    monkeypatch.setenv("LEUKODIFF_SETTINGS", str(tmp_path / "lab.toml"))
    assert "our-model" in cli("count", field, "--out", tmp_path / "run")[2]
    assert "Settings: lab.toml" in cli("count", field, "--out", tmp_path / "run", "--method", "ramesh")[1]


def test_version(cli):
    assert cli("--version") == (0, f"leukodiff {VERSION}\n", "")


WATCHED = """
import os, runpy, sys

def watch(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":  # platform.system() asks that on Windows
        print("NETWORK", event)
    if event == "import":
        print("IMPORT", arguments[0], os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(watch)
runpy.run_module("leukodiff", run_name="__main__")
"""


def watched(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", WATCHED, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_a_count_uses_no_network_no_telemetry_and_no_heavy_library(field, tmp_path):
    events = watched("count", field, "--out", tmp_path / "run")
    assert "NETWORK" not in events
    assert "IMPORT onnxruntime 1\n" in events
    assert "IMPORT onnxruntime None\n" not in events
    assert not [name for name in ("torch", "scipy", "sklearn", "skimage", "matplotlib") if f"IMPORT {name} " in events]


def test_the_help_needs_no_numpy():
    events = watched("--help")
    assert "IMPORT typer " in events
    assert "IMPORT numpy " not in events
