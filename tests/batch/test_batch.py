import errno
import json
import os
import shutil
from dataclasses import replace

from held_files import held_open
from made_batches import photograph, run, start, summary
from made_slides import draw_film, write_svs
from PIL import Image

from leukodiff.batch import State, job
from leukodiff.batch.inbox import list_inbox
from leukodiff.batch.table import read_details
from leukodiff.batch.watch import Watch
from leukodiff.classes import Label
from leukodiff.files import out_of_date
from leukodiff.pipeline import saving
from leukodiff.store import append_decisions, read_specimen

SECOND = "Ζ 2"  # noqa: RUF001


def cut_short(path):
    path.write_bytes(path.read_bytes()[:50_000])


def test_a_broken_slide_fails_alone_and_the_summary_agrees_with_the_results(inbox):
    cut_short(inbox / f"{SECOND}.SVS")
    (inbox / "=fields").mkdir()
    Image.fromarray(draw_film("m", 1).pixels).save(inbox / "=fields/1.png")
    table = "Monday\nSample ID;WBC (10^9/L);Age;Patient ID\nA.svs;7,5;41;=P1\n"
    assert run(inbox, table) == {"a": "counted", "=fields": "counted", SECOND: "failed"}
    rows, result = summary(inbox), json.loads((inbox.parent / "out/a/result.json").read_bytes())
    assert "only partly copied" in rows[SECOND]["cause"]
    assert not (inbox.parent / "out" / SECOND / "result.json").exists()
    assert [result["specimen"][key] for key in ("wbc", "age_years", "patient_id")] == [7.5, 41, "=P1"]
    assert int(rows["a"]["leukocytes"]) == result["leukocytes"] > 0
    assert float(rows["a"]["neutrophil_percent"]) == round(result["differential"]["neutrophil"]["percent"], 2)
    assert (rows["a"]["patient_id"], rows["'=fields"]["outcome"]) == ("'=P1", "counted")


def test_a_forgotten_table_wipes_no_details_and_other_files_inherit_none(inbox):
    run(inbox, "Specimen,Patient ID\na,P1\n")
    assert (run(inbox)["a"], summary(inbox)["a"]["patient_id"]) == ("unchanged", "P1")
    assert (run(inbox, cells=3)["a"], summary(inbox)["a"]["patient_id"]) == ("counted", "P1")
    write_svs(inbox / "a.svs", draw_film("mmm", 1).pixels)
    assert (run(inbox, cells=3)["a"], summary(inbox)["a"]["patient_id"]) == ("counted", "")
    assert "no longer has the details of patient P1" in summary(inbox)["a"]["cause"]


def test_a_rerun_counts_only_what_has_changed(inbox):
    run(inbox)
    before = summary(inbox)
    assert set(run(inbox).values()) == {State.UNCHANGED}
    assert summary(inbox)["a"] == before["a"] | {"outcome": "unchanged"}
    os.utime(inbox / "a.svs", (1, 1))  # as a copy would
    write_svs(inbox / f"{SECOND}.SVS", draw_film("mmm", 1).pixels)
    assert run(inbox) == {"a": "unchanged", SECOND: "counted"}
    content = (inbox / "a.svs").read_bytes()
    (inbox / "a.svs").write_bytes(content.replace(b"drawn", b"other"))
    assert run(inbox) == {"a": "counted", SECOND: "unchanged"}
    (inbox.parent / "out/a/result.json").unlink()
    assert run(inbox)["a"] == "counted"


def test_other_options_settings_or_details_count_again(inbox):
    (inbox / f"{SECOND}.SVS").unlink()
    settings, table = inbox.parent / "lab.toml", "specimen,wbc\na,5\n"
    run(inbox)
    for name in ("North", "South"):
        settings.write_text(f'laboratory = "{name}"')
        assert run(inbox, settings=settings) == {"a": "counted"}
    assert run(inbox, settings=settings, cells=3) == {"a": "counted"}
    assert run(inbox, table, settings=settings, cells=3) == {"a": "counted"}
    assert run(inbox, table, settings=settings, cells=3) == {"a": "unchanged"}


def test_reviewed_work_is_kept_and_a_stale_result_is_withdrawn(inbox):
    run(inbox)
    reviewed = inbox.parent / "out/a"
    append_decisions(reviewed, {1: (Label.BLAST, None)}, "Reviewer")
    for slide in inbox.iterdir():
        cut_short(slide)
    assert run(inbox) == {"a": "reviewed", SECOND: "failed"}
    assert read_specimen(reviewed).cells[0].reviewer == "Reviewer"
    assert float(summary(inbox)["a"]["blast_percent"]) > 0
    assert not (inbox.parent / "out" / SECOND / "result.json").exists()


def test_a_full_disk_leaves_no_half_result(inbox, monkeypatch):
    def full(folder, specimen):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(saving, "write_specimen", full)
        assert set(run(inbox).values()) == {State.FAILED}
    assert sorted(file.name for file in (inbox.parent / "out").iterdir()) == [".outcomes.json", "summary.csv"]
    assert set(run(inbox).values()) == {State.COUNTED}


def test_a_worker_with_another_model_or_settings_refuses(inbox):
    batch = start(inbox)
    batch._workers.run = lambda jobs: (job.run_job(replace(one, recipe="other")) for one in jobs)
    causes = {outcome.cause for outcome in batch.count(batch.listing().entries, read_details(None))}
    assert ["another version, model or settings" in cause for cause in causes] == [True]


def test_the_inbox_lists_each_specimen_once_under_a_name_of_its_own(inbox):
    for name in ("Thumbs.db", "._a.svs", "b.svs.part", "notes.txt", "m.mrxs", "m/Slidedat.ini", "done/specimen.db"):
        (inbox / name).parent.mkdir(exist_ok=True)
        (inbox / name).touch()
    shutil.copy(inbox / "a.svs", inbox / "A.ndpi")
    shutil.copy(inbox / "a.svs", inbox / "c.ome.tiff")
    (inbox / "results").mkdir()
    listing = list_inbox(inbox, inbox / "results")
    assert [entry.name for entry in listing.entries] == ["A.ndpi", "a.svs", "c", "m", SECOND]
    assert listing.passed_over == ("notes.txt",)


def test_a_zip_and_a_video_are_specimens(inbox, tmp_path):
    photograph(tmp_path / "fields")
    shutil.make_archive(inbox / "zipped", "zip", tmp_path / "fields")
    (inbox / "sweep.MOV").write_bytes(b"no video")
    assert run(inbox) == {"a": "counted", "sweep": "failed", "zipped": "counted", SECOND: "counted"}
    os.utime(inbox / "zipped.zip", (1, 1))
    assert run(inbox)["zipped"] == "unchanged"


def test_watching_waits_until_a_slide_lies_still_and_tries_a_failure_ever_less_often(inbox):
    batch, table = start(inbox), read_details(None)
    watch = Watch(batch, quiet_s=10)

    def counted(now):
        return [outcome.name for outcome in batch.count(watch.ready(table, now), table)]

    assert counted(0) == []
    cut_short(inbox / "a.svs")
    assert [counted(now) for now in (9, 10, 18, 19)] == [[], [SECOND], [], ["a"]]
    assert [now for now in range(20, 60) if counted(now)] == [24, 34, 54]
    write_svs(inbox / "a.svs", draw_film("mm", 2).pixels)
    assert [counted(now) for now in (61, 71, 80, 999)] == [[], ["a"], [], []]


def test_files_that_excel_holds_are_marked_and_rewritten_once_they_are_closed(inbox):
    (inbox / f"{SECOND}.SVS").unlink()
    run(inbox)
    out = inbox.parent / "out"
    with held_open(out / "summary.csv"), held_open(out / "a/cells.csv"):
        assert run(inbox, "specimen,wbc\na,5\n") == {"a": "counted"}
    assert json.loads((out / "a/result.json").read_bytes())["wbc"] == 5
    assert (list(out_of_date(out)), list(out_of_date(out / "a"))) == (["summary.csv"], ["cells.csv"])
    assert run(inbox) == {"a": "unchanged"}
    assert (out_of_date(out), out_of_date(out / "a"), summary(inbox)["a"]["wbc"]) == ({}, {}, "5.0")
