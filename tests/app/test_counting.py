"""New specimens from uploads, and adding to stored ones."""

import io
import shutil
import threading
import zipfile
from contextlib import closing, contextmanager
from types import SimpleNamespace

import made_sweeps
import pytest
from app_servers import Client, field, running_app
from hypothesis import given
from hypothesis import strategies as st

from leukodiff.app import uploads
from leukodiff.app.names import safe_name
from leukodiff.pipeline import count
from leukodiff.store import Author, Editor, append_decisions, find_specimens, read_specimen


def files_under(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and path.name != ".leukodiff-index")


def decide_and_sign(folder):
    cells = read_specimen(folder).cells
    append_decisions(folder, {cell.id: (cell.label, None) for cell in cells if cell.awaiting_review}, "A")
    Editor(folder).sign(Author("A"))


def test_files_a_folder_and_a_zip_that_are_dropped_together_are_all_counted(client, root):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packing:
        packing.writestr("c.jpg", field(3))
    dropped = [
        ("image.jpg", field(0)),
        ("image.jpg", field(1)),
        ("DCIM/b.jpg", field(2)),
        ("z.zip", archive.getvalue()),
    ]
    job = client.count(
        *dropped,
        ("torn.jpg", field(4)[:300]),
        ("DCIM/specimen.db", b"an old result"),
        specimen_id="24/117",
        patient_name="Müller, Anna",
        wbc="7,5",
    )
    assert job["result"]["leukocytes"] == 12
    assert [text.partition(":")[0] for text in job["result"]["left_out"]] == ["torn.jpg"]
    (folder,) = find_specimens(root)
    specimen = read_specimen(folder)
    assert (folder.name, specimen.details.specimen_id, specimen.details.wbc) == ("24_117", "24/117", 7.5)
    assert all(source.path.is_relative_to(folder / "originals") and source.path.exists() for source in specimen.sources)
    assert [row["key"] for row in client.rows()] == [job["result"]["specimen"]]
    assert files_under(root / uploads.FOLDER) == []


def test_a_video_and_more_pictures_join_a_specimen_and_a_signed_one_only_by_consent(client, root, tmp_path):
    video = made_sweeps.write_video(tmp_path / "v.mp4", made_sweeps.sweep(made_sweeps.STOPS[:2]))
    first = client.count(("v.mp4", video.read_bytes()), specimen_id="S1")["result"]
    (folder,) = find_specimens(root)
    assert first["leukocytes"] == 4
    assert not (folder / "originals").exists()
    decide_and_sign(folder)
    address, upload = f"/specimens/{first['specimen']}/count", client.upload(("a.jpg", field(0)))
    assert "has been signed" in client.try_post(address, upload=upload, reviewer="B").text
    job = client.finished(client.post(address, upload=upload, reviewer="B", amending=1, second_film=True))
    specimen = read_specimen(folder)
    assert (job["result"]["leukocytes"], specimen.sources[-1].film, specimen.signature) == (7, 2, None)
    assert "pictures or a signature" in client.try_post(f"/specimens/{first['specimen']}/discard").text


def test_a_count_that_fails_has_a_row_until_it_succeeds(client, root):
    job = client.count(("notes.jpg", b"no picture"), specimen_id="S1", patient_id="P1")
    assert job["state"] == "failed"
    assert "notes.jpg" in job["error"]
    assert str(root) not in job["error"]
    (row,) = client.rows()
    assert (row["name"], row["status"], row["problem"]) == ("S1", "Not counted", job["error"])
    assert client.get(f"/attempts/{job['id']}")["typed"]["patient_id"] == "P1"
    client.count(("a.jpg", field(0)), specimen_id="S1", patient_id="P1")
    assert [(row["status"], row["folder"].split("/")[1]) for row in client.rows()] == [("Preliminary", "S1")]


@contextmanager
def endless_count(client, monkeypatch):
    began = threading.Event()

    def count_for_ever(inputs, options, details, progress):
        while True:
            progress("Finding cells", 1, 2)
            began.set()
            threading.Event().wait(0.02)

    monkeypatch.setattr(count, "count_specimen", count_for_ever)
    job = client.post("/new/count", upload=client.upload(("a.jpg", field(0))), details={"specimen_id": "S1"})
    assert began.wait(60)
    yield job


def test_a_cancelled_count_leaves_nothing(client, root, monkeypatch):
    with endless_count(client, monkeypatch) as job:
        assert client.get(f"/jobs/{job['id']}")["step"] == ["Finding cells", 1, 2]
        assert [row["status"] for row in client.rows()] == ["Not counted yet"]
        assert client.finished(client.post(f"/jobs/{job['id']}/cancel"))["state"] == "cancelled"
    assert (client.rows(), files_under(root)) == ([], [])


def test_a_count_that_was_cut_off_has_a_row_after_a_restart(root, tmp_path, monkeypatch):
    with running_app(root) as app, closing(Client(app.link)) as client, endless_count(client, monkeypatch) as job:
        killed = shutil.copytree(root, tmp_path / "as a kill leaves it")
    for folder in (root, killed):
        with running_app(folder) as app, closing(Client(app.link)) as client:
            assert [row["problem"] for row in client.rows()] == ["leukodiff was closed during the count."]
            client.post(f"/attempts/{job['id']}/forget")
            assert (client.rows(), files_under(folder)) == ([], [])


def test_an_upload_keeps_to_its_limits_and_its_folder(client, root, monkeypatch):
    assert "the limit is 20 GB" in client.try_post("/uploads", files=1, bytes=uploads.MOST_BYTES + 1).text
    upload = client.post("/uploads", files=2, bytes=10)["id"]
    client.put(upload, "../../C:\\a.jpg", b"12345").raise_for_status()
    assert [path.name for path in (root / uploads.FOLDER / upload).rglob("*.jpg")] == ["C__a.jpg"]
    assert "Not every file" in client.try_post("/new/count", upload=upload, details={"specimen_id": "S"}).text
    assert "larger than was announced" in client.put(upload, "b.jpg", b"123456").text
    assert files_under(root.parent) == []
    monkeypatch.setattr(uploads.shutil, "disk_usage", lambda _: SimpleNamespace(free=6 * 10**8))
    assert "only 600 MB free" in client.try_post("/uploads", files=1, bytes=2 * 10**8).text


@given(st.text(max_size=300))
def test_any_text_gives_one_part_of_a_path(text):
    name = safe_name(text + ".jpg")
    assert name.endswith(".jpg")
    assert len(name.encode()) <= 255
    assert not set(name) & set('/\\:*?"<>|\0')


@pytest.mark.parametrize(("text", "name"), [("..", "_"), ("", "_"), ("NUL.jpg", "_NUL.jpg"), ("S1. ", "S1")])
def test_names_that_a_system_refuses_are_changed(text, name):
    assert safe_name(text) == name


def test_slips_in_the_details_are_caught_before_any_file_is_sent(client, root):
    assert "7500 per µL is 7.5" in client.try_post("/new/check", details={"specimen_id": "S", "wbc": "7500"}).text
    assert "specimen id is empty" in client.try_post("/new/check", details={"specimen_id": " "}).text
    key = client.post("/new/empty", details={"specimen_id": "S1", "patient_id": "P1", "patient_name": "Ann Lee"})
    check = client.post("/new/check", details={"specimen_id": "s1", "patient_id": "P1", "patient_name": "Bo Lee"})
    assert check == {"twin": key["specimen"], "stranger": ["S1", "Ann Lee", None]}
    client.post(f"/specimens/{key['specimen']}/discard")
    assert files_under(root) == []
