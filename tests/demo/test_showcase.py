"""`leukodiff demo`."""

import json

import pytest
from made_specimens import NORMAL, specimen
from typer.testing import CliRunner

from leukodiff.classes import LEUKOCYTES, Label
from leukodiff.cli import build_app
from leukodiff.demo import showcase
from leukodiff.errors import InputError
from leukodiff.store import write_specimen


def test_the_demo_counts_what_it_drew_and_can_be_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = CliRunner().invoke(build_app(), ["demo"], catch_exceptions=False).stdout
    out = tmp_path / "leukodiff-demo"
    assert {path.name for path in out.iterdir()} >= {"fields", "cells.csv", "report.html", "specimen.db"}
    result = json.loads((out / "result.json").read_text())
    for label in showcase.CELLS.keys() & LEUKOCYTES:
        assert result["differential"][label]["count"] == pytest.approx(showcase.CELLS[label], abs=3)
    assert result["awaiting_review"] > 0
    assert "drawn" in [flag["code"] for flag in result["flags"]]
    assert "no one's blood" in " ".join(printed.split())

    monkeypatch.setattr(showcase, "CELLS", {Label.NEUTROPHIL: 3})
    monkeypatch.setattr(showcase, "FIELDS", 1)
    assert showcase.run_demo(out).leukocytes == 3


def test_the_demo_never_replaces_a_real_count(tmp_path):
    write_specimen(tmp_path, specimen(NORMAL))
    with pytest.raises(InputError, match="holds a real count"):
        showcase.run_demo(tmp_path)
    assert not (tmp_path / "fields").exists()
