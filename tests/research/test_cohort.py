"""A folder of specimens as tables, AnnData and crops, read back as a researcher would."""

import csv
import re
import shutil
import sys
import zipfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest
from made_specimens import COUNTED_AT, cells, specimen
from PIL import Image
from typer.testing import CliRunner

import leukodiff
from leukodiff.classes import Label
from leukodiff.cli import build_app
from leukodiff.demo import draw_smear
from leukodiff.errors import InputError
from leukodiff.evidence import Evidence
from leukodiff.research.columns import MEANINGS
from leukodiff.specimen import WITHDRAWN, Flag, Problem, Severity
from leukodiff.store import append_decisions, set_problems, write_specimen

SECRETS = ("Okoro", "MRN", "ACC-", "1961", "2025", "Reyes", "ward 9")


def export(folder, format, out, *options):
    arguments = ["export", folder, "--format", format, "--out", out, *options]
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def made(number, patient, width=4, **details):
    seen = Evidence(("lymphocyte", "blast"), np.float32([0.75, 0.25]), np.full(width, number, np.float32), 0.1)
    one = specimen(
        {}, cells("lymphocyte", 3, evidence=seen), specimen_id=f"ACC-{number}", patient_id=patient, **details
    )
    return replace(one, sources=(replace(one.sources[0], name="Okoro.png", checksum=f"sha256:{number}"),))


@pytest.fixture
def root(tmp_path):
    personal = {"patient_name": "Okoro", "born": date(1961, 5, 17), "collected": COUNTED_AT, "comment": "ward 9"}
    write_specimen(tmp_path / "all" / "Okoro 1", made(1, "=MRN1", wbc=6, **personal))
    write_specimen(tmp_path / "all" / "later" / "Okoro 2", made(2, "=MRN1", age_years=97))
    write_specimen(tmp_path / "all" / "other", made(3, None))
    append_decisions(tmp_path / "all" / "Okoro 1", {2: (Label.BLAST, None)}, "Reyes")
    return tmp_path / "all"


def test_the_tables_show_the_review_as_it_stands(root):
    cohort = leukodiff.Cohort(root)
    table = cohort.to_pandas().set_index(["specimen", "id"])
    assert len(table) == 9
    row = table.loc["Okoro 1", 2]
    assert (row.label, row.machine_label, row.reviewed, row.p_blast) == ("blast", "lymphocyte", True, 0.25)
    assert (row.cell_area_um2, row.nucleus_to_cell_ratio, row.lobes) == pytest.approx((156.25, 0.16, 1))
    append_decisions(root / "other", {1: (Label.MONOCYTE, None)}, "Reyes")
    specimens = cohort.to_pandas("specimens").set_index("specimen")
    assert specimens.monocyte_count.to_dict() == {"Okoro 1": 0, "later/Okoro 2": 0, "other": 1}
    assert specimens.loc["Okoro 1", ["blast_absolute", "urgent", "collected"]].tolist() == [2, True, COUNTED_AT]
    assert specimens.plasma_cell_percent.isna().all()


def test_one_result_gives_the_same_rows(root):
    alone, among = leukodiff.read(root / "Okoro 1"), leukodiff.Cohort(root)
    for rows, count in (("cells", 3), ("specimens", 1)):
        pd.testing.assert_frame_equal(alone.to_pandas(rows).iloc[:, 1:], among.to_pandas(rows).iloc[:count, 1:])


def test_every_column_is_explained(root):
    named = "|".join(re.sub("[A-Z]+", r"\\w+", name) for names in MEANINGS for name in names.split(", "))
    columns = [name for table in leukodiff.Cohort(root).tables("cells", "specimens") for name in table]
    assert [name for name in columns if not re.fullmatch(named, name)] == []


def test_the_manual_explains_the_columns_in_the_same_words():
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8").replace("`", "")
    assert [names for names, meaning in MEANINGS.items() if f"| {names} | {meaning} |" not in manual] == []


def test_what_is_left_out_is_named(root, tmp_path):
    set_problems(root / "other", [Problem(Flag(WITHDRAWN, Severity.URGENT, "The recount failed."))])
    (root / "Okoro 1" / "specimen.db").write_bytes(b"broken" * 100)
    with pytest.warns(UserWarning, match="is left out") as warned:
        assert set(leukodiff.Cohort(root).to_pandas().specimen) == {"later/Okoro 2"}
    assert len(warned) == 2
    assert "other is left out. The recount failed." in export(root, "xlsx", tmp_path / "a.xlsx").stderr
    with pytest.raises(InputError, match="no readable specimens"):
        leukodiff.Cohort(tmp_path / "nothing").to_pandas()


def test_parquet_holds_both_tables(root, tmp_path):
    export(root, "parquet", tmp_path / "study.parquet")
    for name, rows in (("study.parquet", "cells"), ("study-specimens.parquet", "specimens")):
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / name), leukodiff.Cohort(root).to_pandas(rows))


def test_the_workbook_needs_no_extra_and_keeps_text_as_text(root, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    monkeypatch.setattr("leukodiff.research.workbook.SHEET_ROWS", 5)
    export(root, "xlsx", tmp_path / "study.xlsx")
    book = openpyxl.load_workbook(tmp_path / "study.xlsx")
    assert [(sheet.title, sheet.max_row) for sheet in book][:3] == [("Specimens", 4), ("Cells", 6), ("Cells 2", 5)]
    first = {name.value: cell for name, cell in zip(*book["Specimens"][1:2], strict=True)}
    assert (first["patient_id"].value, first["patient_id"].data_type) == ("=MRN1", "s")
    assert [first[name].value for name in ("wbc", "haemoglobin", "urgent")] == [6, None, True]
    assert first["collected"].value == COUNTED_AT.replace(tzinfo=None)
    with pytest.raises(InputError, match=r"leukodiff\[research\]"):
        export(root, "parquet", tmp_path / "study.parquet")


def test_anndata_keeps_each_embedding_with_its_cell(root, tmp_path):
    write_specimen(root / "old", specimen({"neutrophil": 2}))
    assert "no embedding (added in review, or counted by 0.1): 2" in export(root, "h5ad", tmp_path / "a.h5ad").stderr
    found = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert found.shape == (9, 4)
    assert [f"ACC-{value:g}" for value in found.X[:, 0]] == found.obs.specimen_id.tolist()
    assert found.obs.label["Okoro 1:2"] == "blast"


def test_embeddings_of_different_networks_are_not_mixed(root):
    write_specimen(root / "wide", made(4, None, width=8))
    with pytest.raises(InputError, match="cannot be compared"):
        leukodiff.Cohort(root).to_anndata()


def _everything_in(path):
    if path.is_dir():
        return " ".join(str(file.relative_to(path)) for file in path.rglob("*")) + (path / "crops.csv").read_text()
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as book:
            return " ".join(book.read(name).decode() for name in book.namelist() if name.startswith("xl/"))
    if path.suffix == ".h5ad":
        return (found := anndata.read_h5ad(path)).obs.to_csv() + str(found.uns)
    return "".join(pd.read_parquet(file).to_csv() for file in path.parent.glob(f"{path.stem}*.parquet"))


@pytest.mark.parametrize("format", ["xlsx", "parquet", "h5ad", "crops"])
def test_an_anonymous_export_holds_no_identifier(root, tmp_path, format):
    export(root, format, tmp_path / f"named.{format}")
    export(root, format, tmp_path / f"coded.{format}", "--anonymous")
    assert "Okoro" in _everything_in(tmp_path / f"named.{format}")
    coded = re.sub(r"(specimen|patient)-[0-9a-f]{12}|\.\d+", "", _everything_in(tmp_path / f"coded.{format}"))
    assert [secret for secret in SECRETS if secret in coded] == []


def test_codes_keep_a_patient_together_and_are_the_same_each_time(root):
    table = leukodiff.Cohort(root, anonymous=True).to_pandas("specimens")
    assert table.groupby("patient_id").age_years.agg(sorted).tolist() == [[63, 90]]
    assert table.collected.isna().all()
    assert set(leukodiff.Cohort(root, anonymous=True).to_pandas().specimen) == set(table.specimen)


def test_a_copied_folder_keeps_its_own_rows(root):
    shutil.copytree(root / "other", root / "copy")
    assert leukodiff.Cohort(root, anonymous=True).to_pandas("specimens").specimen.nunique() == 4


def test_a_report_cannot_be_asked_for_without_identifiers(root, tmp_path):
    assert export(root / "other", "pdf", tmp_path / "a.pdf", "--anonymous").exit_code == 2


def test_crops_have_the_originals_pixels_and_masks_that_lie_on_the_cells(tmp_path):
    smear = draw_smear(0, (900, 600), 0.1, [Label.NEUTROPHIL, Label.LYMPHOCYTE], centres=[(250, 300), (650, 300)])
    (tmp_path / "film").mkdir()
    Image.fromarray(smear.pixels).save(tmp_path / "film" / "field.png")
    counted = leukodiff.count(tmp_path / "film", out=tmp_path / "run", mpp=0.1, method="ramesh").specimen.cells
    append_decisions(tmp_path / "run", {1: (Label.BLAST, None)}, "A")

    def rows(name, *options):
        export(tmp_path / "run", "crops", tmp_path / name, *options)
        return list(csv.DictReader((tmp_path / name / "crops.csv").read_text().splitlines()))

    first, second = found = rows("crops")
    assert (first["image"], second["image"].split("/")[1]) == ("images/reviewed/blast/run_1.png", "model-labelled")
    for row, cell in zip(found, counted, strict=True):
        x, y, side, _ = cell.picture_box
        image, mask = (np.asarray(Image.open(tmp_path / "crops" / row[key])) for key in ("image", "mask"))
        assert np.array_equal(image, smear.pixels[y : y + side, x : x + side])
        assert image[mask == 2].mean() < 0.7 * image[mask == 1].mean()
    area = leukodiff.read(tmp_path / "run").to_pandas().cell_area_um2[1]
    assert np.count_nonzero(mask) * 0.1**2 == pytest.approx(area, rel=0.04)
    with pytest.raises(InputError, match="not an empty folder"):
        rows("crops")

    shutil.move(tmp_path / "film", tmp_path / "moved")
    assert {(row["full_detail"], row["um_per_px"]) for row in rows("small")} == {("false", "0.2")}
    assert {row["full_detail"] for row in rows("found", "--images", tmp_path / "moved")} == {"true"}
