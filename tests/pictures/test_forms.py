"""The same fields give the same cells in whatever form they come."""

import zipfile

import numpy as np
import pytest
import tifffile
from made_files import write_czi, write_dicom_fields
from PIL import Image

import leukodiff
from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.errors import NotABloodFilmError

LABELS = [Label.NEUTROPHIL, Label.LYMPHOCYTE]


@pytest.fixture(scope="module")
def fields():
    return np.stack([draw_smear(seed, (480, 360), 0.2, LABELS).pixels for seed in range(4)])


def save(folder, pictures):
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number}.jpg", quality=95)


def mosaic(fields, gap, colour):
    tiles = [np.pad(field, ((0, gap), (0, gap), (0, 0)), constant_values=colour) for field in fields]
    return [np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])]


def in_a_window(field):
    screen = np.full((1080, 1920, 3), 60, np.uint8)
    screen[:70], screen[70:, :300], screen[300:660, 700:1180] = (40, 90, 200), 240, field
    return screen


def with_a_grid(field):
    pixels = np.pad(field, ((30, 30), (30, 30), (0, 0)))
    for offset in range(3):
        pixels[60 + offset :: 140] = pixels[:, 60 + offset :: 140] = 10
    return pixels


def zipped(folder, fields):
    save(folder, fields)
    with zipfile.ZipFile(folder / "film.zip", "w") as archive:
        for path in sorted(folder.glob("*.jpg")):
            archive.write(path, f"DCIM/100APPLE/{path.name}")
            path.unlink()


FORMS = {
    "loose": save,
    "a zip": zipped,
    "a stack": lambda folder, f: tifffile.imwrite(folder / "a.tif", f, imagej=True),
    "CZI scenes": lambda folder, f: write_czi(folder / "a.czi", [({"S": s}, field) for s, field in enumerate(f)]),
    "DICOM frames": lambda folder, f: write_dicom_fields(folder / "a.dcm", f),
    "a mosaic with thin gaps": lambda folder, f: save(folder, mosaic(f, 8, 0)),
    "a mosaic with wide gaps": lambda folder, f: save(folder, mosaic(f, 120, 0)),
    "a mosaic with white gaps": lambda folder, f: save(folder, mosaic((f * 0.8).astype(np.uint8), 40, 255)),
    "beside a bar": lambda folder, f: save(folder, np.pad(f, ((0, 0), (0, 0), (0, 400), (0, 0)))),
    "between bars": lambda folder, f: save(folder, np.pad(f, ((0, 0), (200, 200), (0, 0), (0, 0)))),
    "in a window": lambda folder, f: save(folder, map(in_a_window, f)),
    "under a grid": lambda folder, f: save(folder, map(with_a_grid, f)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_cell_is_counted_once(fields, form, tmp_path):
    FORMS[form](tmp_path, fields)
    result = leukodiff.count(tmp_path)
    assert (result.leukocytes, result.specimen.skipped) == (8, ())
    assert sorted(cell.label for cell in result.specimen.cells if cell.counted and cell.label in LABELS) == sorted(
        4 * LABELS
    )


def test_swapped_red_and_blue_get_no_differential(fields):
    with pytest.raises(NotABloodFilmError, match="red and blue look swapped"):
        leukodiff.count(np.hstack(fields)[..., ::-1])


def test_a_result_and_info_name_what_was_left_out(fields, tmp_path, cli):
    (tmp_path / "DCIM").mkdir()
    save(tmp_path / "DCIM", fields[:1])
    tifffile.imwrite(tmp_path / "stack.tif", fields[[1, 2, 2]], photometric="rgb")
    specimen = leukodiff.count(tmp_path).specimen
    assert [source.name for source in specimen.sources] == ["page 1 of stack.tif", "page 2 of stack.tif"]
    assert [skipped.name for skipped in specimen.skipped] == ["DCIM"]
    assert "focal_planes" in [flag.code for flag in specimen.flags]
    text = cli("info", tmp_path)[1]
    assert all(words in text for words in ("page 2 of stack.tif: picture", "DCIM: left out", "only the sharpest"))
