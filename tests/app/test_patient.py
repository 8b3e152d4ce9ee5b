"""The patient over time."""

from datetime import UTC, datetime

import made_specimens
import pytest

from leukodiff.differential.result import summarise
from leukodiff.store import read_specimen, write_specimen

BLASTIC = {"neutrophil": 20, "lymphocyte": 30, "blast": 50}


@pytest.fixture
def write(app, root):
    def write(name, day, counts=made_specimens.NORMAL, **details):
        details = {"patient_id": "P1", "patient_name": "Ann Lee", "wbc": 10, **details}
        collected = datetime(2025, 3, day, tzinfo=UTC)
        write_specimen(root / name, made_specimens.specimen(counts, specimen_id=name, collected=collected, **details))
        return app.desk.key_of(root / name)

    return write


def codes(folder):
    return {flag.code for flag in summarise(read_specimen(folder)).flags}


def test_earlier_results_and_their_abnormal_cells_are_shown_and_a_stranger_is_not(client, write):
    write("S1", 1, BLASTIC)
    write("other patient", 2, patient_id="P2")
    write("stranger", 3, patient_name="Bo Chan")
    write("later", 20)
    history = client.get(f"/specimens/{write('S2', 9)}/patient")
    earlier, now = history["results"]
    assert (earlier["specimen_id"], now["specimen_id"]) == ("S1", "S2")
    blasts = earlier["lines"]["blast"]
    assert (blasts["percent"]["interval"], blasts["absolute"]["text"]) == ("39.8–60.2", "5.00")
    assert (earlier["abnormal"], len(earlier["cells"]), now["abnormal"]) == (50, 8, 0)
    messages = " ".join(flag["message"] for flag in history["flags"])
    assert "another name or date of birth, in stranger" in messages
    assert "Blasts have fallen from 5.00 × 10⁹/L" in messages


def test_the_flags_follow_the_patient_id_into_the_result(client, write, root):
    write("S1", 1, BLASTIC)
    key = write("S2", 9)
    seen = client.specimen(key)
    assert "blast_changed" in codes(root / "S2")
    client.act(key, seen, "details", name="patient_id", value="P9").raise_for_status()
    assert "blast_changed" not in codes(root / "S2")


def test_nobody_signs_without_seeing_a_flag_that_has_just_arisen(client, write, root):
    key = write("S2", 9)
    seen = client.specimen(key)
    write("S1", 1, BLASTIC)
    assert client.act(key, seen, "sign").status_code == 409
    client.act(key, client.specimen(key), "sign").raise_for_status()
    assert "blast_changed" in codes(root / "S2")
