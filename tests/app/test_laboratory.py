"""The laboratory's settings, teaching the model, comparing, and exporting many reports."""

import io
import zipfile

import made_specimens
import pypdf
import pytest
from app_servers import field

from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.differential.settings import load_settings, usual_file
from leukodiff.images.colour import to_jpeg
from leukodiff.specimen import WITHDRAWN, Flag, Problem, Severity
from leukodiff.store import (
    Author,
    Editor,
    append_decisions,
    find_specimens,
    read_specimen,
    set_problems,
    write_specimen,
)


def test_the_form_saves_what_was_changed_and_only_that(client):
    form = client.get("/settings")
    assert client.post("/settings", ranges=form["ranges"], critical=form["critical"]) == form
    usual_file().write_text("# agreed in May\n", encoding="utf-8")
    client.post("/settings", laboratory=" Hôpital <Nord> ", stock_comments="One.\n\nTwo.")
    assert "ranges" not in usual_file().read_text(encoding="utf-8")
    form["ranges"][-1]["absolute"] |= {"neutrophil": "1,8 - 7,5", "basophil": ""}
    form["ranges"][0]["is_own"] = True
    client.post("/settings", ranges=form["ranges"], critical={"wbc": "0.8 to 50", "neutrophil": "0.2-"})
    settings = load_settings()
    assert (settings.laboratory, settings.stock_comments) == ("Hôpital <Nord>", ("One.", "Two."))
    adult = settings.ranges[-1]
    assert (adult.absolute[Label.NEUTROPHIL], Label.BASOPHIL in adult.absolute) == ((1.8, 7.5), False)
    assert [group.example for group in settings.ranges] == [False, *[True] * 6, False]
    assert settings.critical == {"wbc": (0.8, 50), "neutrophil": (0.2, float("inf"))}
    assert "# agreed in May" in usual_file().read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"absolute": {"monocyte": "7-2"}}, "adult, monocytes: '7-2' is not a range"),
        ({"from_years": "adult"}, "not an age"),
        ({"from_years": "10"}, "overlap"),
    ],
)
def test_a_wrong_range_is_named_and_nothing_is_saved(client, change, cause):
    *children, adult = client.get("/settings")["ranges"]
    assert cause in client.try_post("/settings", laboratory="Ours", ranges=[*children, adult | change]).text
    assert not usual_file().exists()


def test_a_taught_model_counts_only_once_chosen_and_there_is_a_way_back(client, root):
    labels = [Label.NEUTROPHIL, Label.LYMPHOCYTE] * 12
    jpeg = to_jpeg(draw_smear(1, (1400, 1000), 0.25, labels).pixels, 95)
    key = client.count(("a.jpg", jpeg), specimen_id="S1")["result"]["specimen"]
    assert "Teaching needs at least" in client.finished(client.post("/models/teach"))["error"]
    (folder,) = find_specimens(root)
    append_decisions(folder, {cell.id: (cell.label, None) for cell in read_specimen(folder).cells}, "A")
    assert client.finished(client.post("/models/teach"))["error"] is None
    taught, shipped = client.get("/models")["models"]
    assert (taught["is_in_use"], shipped["is_in_use"], load_settings().model) == (False, True, None)
    assert sum(taught["gain"]["cells"].values()) >= len(labels)

    client.post("/models/use", checksum=taught["checksum"])
    client.count(("a.jpg", field(0)), specimen_id="S2")
    assert read_specimen(folder.with_name("S2")).provenance.model_checksum == taught["checksum"]
    more = client.post(f"/specimens/{key}/count", upload=client.upload(("b.jpg", field(1))), reviewer="A")
    assert client.finished(more)["error"] is None  # with the model that counted the rest of it
    assert "the model in use has counted" in client.finished(client.post("/models/teach"))["error"]
    client.post("/models/use", checksum=shipped["checksum"])
    assert load_settings().model is None


def test_the_empty_table_once_filled_in_gives_a_comparison(client, root):
    for name in ("S1", "S2"):
        write_specimen(root / name, made_specimens.specimen(specimen_id=name))
    table = client.http.get("/app/page/manual-counts.csv").content + b"S1,60,29,7,3,1,0,0,0,200\n"
    job = client.finished(client.post("/comparisons", upload=client.upload(("ours.csv", table))))
    assert client.get("/comparisons") == [job["result"]["name"]]
    address = f"/app/api/comparisons/{job['result']['name']}/"
    assert "before_review,S1,neutrophil,60.0,200,60.0,200,true" in client.http.get(address + "pairs.csv").text
    assert "Before review" in client.http.get(address + "comparison.html").text
    assert client.http.get(address + "manual counts.csv").status_code == 404
    error = client.finished(client.post("/comparisons", upload=client.upload(("bad.csv", b"a,b\n1,2\n"))))["error"]
    assert error.startswith("bad.csv")


def test_the_zip_holds_the_final_reports_that_the_search_finds_and_names_the_rest(client, root):
    folders = {"a": "S1", "b": "S1", "open": "S3", "referred": "S4", "withdrawn": "S5", "elsewhere": "S6"}
    for name, specimen_id in folders.items():
        patient = "Q1" if name == "elsewhere" else "P1"
        write_specimen(
            root / name, made_specimens.specimen({"neutrophil": 3}, specimen_id=specimen_id, patient_id=patient)
        )
        if name != "open":
            Editor(root / name).sign(Author("A"))
    Editor(root / "referred").refer("Blasts?", Author("A"))
    set_problems(root / "withdrawn", [Problem(Flag(WITHDRAWN, Severity.URGENT, "Its recount failed."))])
    archive = zipfile.ZipFile(io.BytesIO(client.http.get("/app/api/signed/pdf?text=P1").content))
    assert archive.namelist() == ["S1-version-1.pdf", "S1-version-1 (2).pdf", "NOT EXPORTED.txt"]
    assert "P1" in pypdf.PdfReader(io.BytesIO(archive.read("S1-version-1.pdf"))).pages[0].extract_text()
    assert archive.read("NOT EXPORTED.txt").decode().splitlines() == [
        "S3: Preliminary.",
        "S4: Awaits second signature.",
        "S5: Its recount failed.",
    ]
