"""The server's answers, its guard, and what it keeps across faults."""

import io
import json
import mimetypes
import os
import re
import signal
import zipfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import made_specimens
import pytest
from PIL import Image, ImageFilter
from review_servers import Tab, review_command, running, serving, write_film
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from leukodiff.cells import Point, Referral
from leukodiff.classes import CLASSES, Label
from leukodiff.errors import InputError
from leukodiff.images.inputs import checksum_of, open_image
from leukodiff.reports import folder as reports_folder
from leukodiff.reports.folder import is_stale, update_folder
from leukodiff.review.adding import in_counting_area
from leukodiff.review.desk import Desk
from leukodiff.review.server import LARGEST_REQUEST_BYTES, PAGE, Server, build_app, review_app
from leukodiff.specimen import SourceKind, Zone
from leukodiff.store import Editor, append_decisions, read_log, read_specimen, write_specimen

DOUBTFUL = made_specimens.cells("monocyte", 2, referral=Referral.DOUBTFUL)
COUNT = made_specimens.specimen({"neutrophil": 98}, DOUBTFUL)


@pytest.fixture
def folder(tmp_path):
    write_specimen(tmp_path / "run", COUNT)
    return tmp_path / "run"


@pytest.fixture
def tab(folder):
    with serving(folder) as link, Tab(link) as tab:
        yield tab


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    """One server for all the requests that must change nothing."""
    folder = tmp_path_factory.mktemp("untouched")
    write_specimen(folder, COUNT)
    (folder / "notes.txt").write_text("not for the page")
    with serving(folder) as link, Tab(link) as tab:
        yield tab
    assert read_log(folder) == []


def test_every_class_has_a_key_of_its_own():
    commands = re.findall(r'\[\s*\["([a-z])"', (PAGE / "js/keys.js").read_text(encoding="utf-8"))
    assert commands
    assert len({*(cell_class.key for cell_class in CLASSES.values()), *commands}) == len(CLASSES) + len(commands)


def test_the_page_names_no_other_site_and_writes_no_markup():
    for path in (path for path in PAGE.rglob("*") if path.suffix in (".html", ".js", ".css")):
        assert not re.search(r"https?://|innerHTML|insertAdjacentHTML", path.read_text(encoding="utf-8")), path


@pytest.mark.parametrize("path", ["/", "/?token=wrong", "/?token=é", "/api/specimens", "/page/js/main.js", "/nothing"])
def test_nothing_is_served_without_the_token(untouched, path):
    response = httpx.get(untouched.base_url.join(path), trust_env=False, verify=False)
    assert response.status_code == 401
    assert "set-cookie" not in response.headers


def test_the_cookie_is_kept_from_scripts_and_other_sites(untouched):
    (token,) = untouched.cookies.values()
    response = untouched.get("/", params={"token": token})
    assert "HttpOnly; SameSite=Strict" in response.headers["set-cookie"]
    assert response.headers["content-security-policy"].startswith("default-src 'self'")
    assert response.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.invalid"}, 403),
        ({"Host": "127.0.0.1.elsewhere.invalid"}, 403),
        ({"Host": "localhost"}, 200),
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(untouched, headers, status):
    assert untouched.get("/api/specimens", headers=headers).status_code == status


@pytest.mark.parametrize("path", ["/notes.txt", "/specimen.db", "/page/%2e%2e/server.py", "/api/specimens/%2e%2e"])
def test_other_files_are_not_served(untouched, path):
    assert untouched.get(path).status_code == 404


@pytest.mark.parametrize(
    "path",
    [
        *("cells/999/picture.jpg", "cells/999/close-up.jpg", "cells/1/close-up.jpg", f"cells/{10**30}/outline.svg"),
        *("sources/1", "export/db", "sources/0/tiles/0/0/0.jpg"),
    ],
)
def test_what_a_specimen_lacks_is_not_found(untouched, path):
    assert untouched.get(f"{untouched.address}/{path}").status_code == 404


@pytest.mark.parametrize(
    ("do", "fields", "words"),
    [
        ("classify", {"cells": [1], "classes": ["unicorn"]}, "classes"),
        ("classify", {"cells": [1, 2], "classes": ["blast"]}, "classes"),
        ("classify", {"cells": [True], "classes": ["blast"]}, "cells"),
        ("classify", {"cells": [999], "classes": ["blast"]}, "no cell 999"),
        ("take_out", {"cells": [1], "reviewer": ""}, "name"),
        ("take_out", {"cells": [1], "seen": -1}, "seen"),
        ("add", {"class": "blast", "source": 0, "x": -5, "y": 5}, "outside field.png"),
        ("details", {"name": "wbc", "value": "7500"}, "another unit"),
        ("details", {"name": "wbc", "value": "-1"}, "not possible"),
        ("details", {"name": "age_years", "value": "40 years"}, "not a plain number"),
        ("details", {"name": "comment", "value": "x" * 10_001}, "too long"),
        ("details", {"name": "specimen_id", "value": "another"}, "name"),
        ("sign", {}, "await review"),
        ("undo", {}, "nothing to undo"),
        ("dance", {}, "do"),
    ],
)
def test_a_bad_action_is_refused_in_words(untouched, do, fields, words):
    response = untouched.act(do, **fields)
    assert response.status_code == 400
    assert words in response.text


@pytest.mark.parametrize(
    ("content", "media_type", "status"),
    [
        ("{", "application/json", 400),
        ("[" * 100_000, "application/json", 400),
        ("{}", "text/plain", 400),
        (" " * (LARGEST_REQUEST_BYTES + 1), "application/json", 413),
    ],
    ids=["broken", "deep", "not json", "too large"],
)
def test_a_bad_request_is_refused(untouched, content, media_type, status):
    response = untouched.post(untouched.address + "/actions", content=content, headers={"Content-Type": media_type})
    assert response.status_code == status


def test_an_answer_brings_the_new_differential(tab, folder):
    tab.act("details", name="wbc", value="8,0")
    news = tab.act("classify", cells=[99, 100], classes=["blast", "band"]).json()
    rows = {row["class"]: row["texts"] for row in news["summary"]["table"]["rows"]}
    assert (rows["neutrophil"]["percent"], rows["neutrophil"]["absolute"]) == ("99.0", "7.92")
    assert (rows["band"]["count"], news["summary"]["awaiting_review"]) == ("1", 0)
    assert news["summary"]["flags"][0]["severity"] == "urgent"
    assert read_specimen(folder).cells[98].label is Label.BLAST


def test_the_history_says_who_changed_what(tab):
    tab.act("classify", cells=[99, 100], classes=["blast", "monocyte"])
    tab.act("take_out", cells=[1], reviewer="B")
    tab.act("undo", reviewer="B")
    tab.act("details", name="age_years", value="0.5")
    tab.act("sign")
    history = tab.get(tab.address + "/history").json()
    assert [(entry["reviewer"], entry["headline"], *entry["changes"]) for entry in reversed(history)] == [
        ("A", "Decided 2 cells", "Cell 99: monocyte → blast", "Cell 100: monocyte confirmed"),
        ("B", "Cell 1 (neutrophil): counted → taken out by the reviewer"),
        ("B", "Undid no. 2. Cell 1 (neutrophil): taken out by the reviewer → counted"),
        ("A", "Age: none → 0.5"),
        ("A", "Signed version 1"),
    ]


def test_every_export_is_offered_for_every_version(tab):
    tab.act("classify", cells=[99, 100], classes=["blast", "band"])
    tab.act("sign")
    tab.act("take_out", cells=[1])
    files = {}
    for export in tab.get("/api/vocabulary").json()["exports"]:
        response = tab.get(f"{tab.address}/export/{export['id']}?version=1").raise_for_status()
        assert "attachment; filename*=UTF-8''S-1-version-1" in response.headers["content-disposition"]
        files[export["id"]] = response.content
    assert json.loads(files["json"])["leukocytes"] == 100
    assert tab.get(tab.address + "/export/json").json()["leukocytes"] == 99
    assert {name.split("/")[0] for name in zipfile.ZipFile(io.BytesIO(files["cells"])).namelist()} == {"blast", "band"}


def test_a_cell_added_outside_the_counting_area_is_known_to_be():
    square = made_specimens.square
    zones = (Zone(None, square(0, 0, 100), (square(40, 40, 20),)), Zone("too thick", square(100, 0, 100)))
    slide = replace(COUNT.sources[0], zones=zones)
    assert [in_counting_area(slide, Point(x, 50)) for x in (20, 50, 150, 500)] == [True, False, False, False]
    assert in_counting_area(COUNT.sources[0], Point(150, 50))


def test_a_recount_is_noticed(tab, folder):
    write_specimen(folder, made_specimens.specimen())
    assert tab.act("take_out", cells=[1]).status_code == 409
    assert tab.get(tab.address + "/changes", params={"run": tab.specimen["run"], "since": 0}).status_code == 409


def test_a_folder_without_specimens_or_a_taken_port_gets_one_line(tmp_path, untouched, folder):
    with pytest.raises(InputError, match="holds no specimen"):
        review_app(tmp_path / "missing")
    with pytest.raises(InputError, match="Try another --port"):
        Server(review_app(folder), port=untouched.base_url.port)


@pytest.mark.skipif(os.name == "nt", reason="it sends Ctrl-C as a POSIX signal")
def test_decisions_survive_a_kill_and_the_files_catch_up(folder):
    update_folder(folder)
    with review_command(folder) as (process, link), Tab(link) as tab:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", link)
        tab.act("classify", cells=[99], classes=["blast"]).raise_for_status()
        process.kill()
    assert read_specimen(folder).cells[98].label is Label.BLAST
    assert is_stale(folder)

    with review_command(folder, "--port", str(urlsplit(link).port)) as (process, link), Tab(link):
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert "Traceback" not in process.stderr.read()
    assert json.loads((folder / "result.json").read_bytes())["differential"]["blast"]["count"] == 1
    assert ",blast," in (folder / "cells.csv").read_text(encoding="utf-8")
    assert not is_stale(folder)


def test_the_files_catch_up_with_a_second_count_that_was_killed_before_it_moved_them(folder):
    update_folder(folder)
    write_specimen(folder, made_specimens.specimen({"lymphocyte": 7}))
    with serving(folder) as link, Tab(link):
        pass
    assert json.loads((folder / "result.json").read_bytes())["leukocytes"] == 7


def test_a_decision_during_a_rewrite_leaves_the_files_stale(folder, monkeypatch):
    def write_slowly(folder, files, write=reports_folder.keep_current):
        append_decisions(folder, {1: (Label.BLAST, None)}, "A")
        return write(folder, files)

    monkeypatch.setattr(reports_folder, "keep_current", write_slowly)
    update_folder(folder)
    assert is_stale(folder)


def test_signing_leaves_the_pdf_though_another_file_cannot_be_written(folder):
    append_decisions(folder, dict.fromkeys((99, 100), (Label.MONOCYTE, None)), "A")
    blocked = folder / "cells.csv"
    if os.name != "nt":  # only Windows refuses to replace a file that is open
        blocked.mkdir()
    desk = Desk(folder)
    with blocked.open("w") if os.name == "nt" else nullcontext(), running(build_app(desk)) as link, Tab(link) as tab:
        tab.act("sign").raise_for_status()
    assert (folder / "report-version-1.pdf").read_bytes().startswith(b"%PDF")
    assert json.loads((folder / "result.json").read_bytes())["status"] == "signed"
    assert "cells.csv is out of date" in desk.rewriter.problems[desk.root]


def test_scripts_keep_their_type_whatever_the_system_says(folder):
    for suffix in (".js", ".css"):
        mimetypes.add_type("text/plain", suffix)  # as some Windows registries have it
    with serving(folder) as link, Tab(link) as tab:
        assert tab.get("/page/js/main.js").headers["content-type"].startswith("text/javascript")
        assert tab.get("/leaflet/leaflet.css").headers["content-type"].startswith("text/css")


def test_added_routes_stand_behind_the_guard(folder):
    extra = Route("/extra", lambda _: PlainTextResponse("more"))
    with running(build_app(Desk(folder), [extra], ["/extra.js"])) as link, Tab(link) as tab:
        assert tab.get("/extra").text == "more"
        assert tab.get("/api/vocabulary").json()["modules"] == ["/extra.js"]
        assert httpx.get(tab.base_url.join("/extra"), trust_env=False, verify=False).status_code == 401


def test_a_listed_cell_is_not_added_again_from_its_rim(tmp_path):
    write_film(tmp_path)
    with serving(tmp_path) as link, Tab(link) as tab:
        for x in (425, 448, 454):
            assert "That is cell 1" in tab.act("add", **{"class": "blast"}, source=0, x=x, y=425).text


@pytest.mark.parametrize("stored", [r"C:\Scans\MÜLLER.png", "/Volumes/Scans/Mu\u0308ller.png"])
def test_a_path_from_another_system_is_reconnected(tmp_path, stored):
    write_film(tmp_path / "archive")
    (tmp_path / "archive/film.png").rename(tmp_path / "archive/Müller.png")
    counted = read_specimen(tmp_path / "archive")
    write_specimen(tmp_path / "run", replace(counted, sources=(replace(counted.sources[0], path=Path(stored)),)))
    for images, is_found in (([], False), ([tmp_path / "archive"], True)):
        with serving(tmp_path / "run", images) as link, Tab(link) as tab:
            assert (tab.get(tab.address + "/sources/0").json()["problem"] is None) == is_found


def test_the_sharpest_field_comes_first(tmp_path):
    write_film(tmp_path)
    with Image.open(tmp_path / "film.png") as film:
        film.filter(ImageFilter.GaussianBlur(4)).save(tmp_path / "soft.png")
    counted = read_specimen(tmp_path)
    (sharp,), (cell,) = counted.sources, counted.cells
    soft = replace(sharp, path=tmp_path / "soft.png", checksum=checksum_of(open_image(tmp_path / "soft.png")))
    write_specimen(tmp_path, replace(counted, sources=(soft, sharp), cells=(cell, replace(cell, id=2, source=1))))
    with serving(tmp_path) as link, Tab(link) as tab:
        assert [field["source"] for field in tab.get(tab.address + "/fields").json()] == [1, 0]


def test_the_manual_lists_each_class_under_its_key():
    manual = (Path(__file__).parents[2] / "docs/review.md").read_text(encoding="utf-8")
    for cell_class in CLASSES.values():
        assert f"| {cell_class.key.upper()} | {cell_class.display_name} |" in manual


def test_a_frame_that_only_the_specimen_holds_is_shown_and_takes_a_cell(tmp_path):
    frame = io.BytesIO()
    Image.new("RGB", (600, 500), (200, 100, 50)).save(frame, "JPEG")
    made = made_specimens.specimen({"neutrophil": 1})
    source = replace(made.sources[0], kind=SourceKind.FRAME, width=600, height=500, picture=frame.getvalue())
    write_specimen(tmp_path, replace(made, sources=(source,)))
    with serving(tmp_path) as link, Tab(link) as tab:
        tile = Image.open(io.BytesIO(tab.get(tab.address + "/sources/0/tiles/0/0/0.jpg").content))
        assert tile.getpixel((300, 300)) == pytest.approx((200, 100, 50), abs=4)
        assert tab.act("add", **{"class": "blast"}, source=0, x=400, y=300).json()["touched"] == [2]


def test_more_fields_reach_an_open_page(tab, folder):
    more = made_specimens.specimen({"neutrophil": 98}, [*DOUBTFUL, *made_specimens.cells("blast")])
    Editor(folder).extend(more)
    news = tab.get(tab.address + "/changes", params={"run": tab.specimen["run"], "since": 0}).json()
    assert (len(news["cells"]), news["summary"]["leukocytes"], len(news["count"]["sources"])) == (101, 101, 1)
