"""Every page, position and frame is a picture of its own, unless it is another focal plane of one."""

import zipfile

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from made_files import write_czi, write_dicom_fields
from PIL import Image
from pydicom import uid

from leukodiff.classes import Label
from leukodiff.demo import draw_cell, draw_smear
from leukodiff.errors import InputError, PictureError
from leukodiff.images import inputs
from leukodiff.images.inputs import checksum_of, list_inputs, open_image
from leukodiff.images.orientation import as_stored, upright
from leukodiff.images.slide import levels

GREY = {"photometric": "minisblack"}
RED, GREEN, BLUE = (np.outer(np.eye(3)[colour], np.arange(256)).astype(np.uint8) for colour in range(3))


@pytest.fixture(scope="module")
def fields():
    return np.stack([draw_smear(seed, (256, 192), 0.3, [Label.NEUTROPHIL]).pixels for seed in range(3)])


def through_focus(fields):
    """Return (fields, focal planes, rows, columns, colours), with the sharp plane at another depth in each field."""
    planes = [[cv2.GaussianBlur(field, (0, 0), 3), field, cv2.GaussianBlur(field, (0, 0), 1.5)] for field in fields]
    return np.stack([np.roll(stack, shift, axis=0) for shift, stack in enumerate(planes)])


def apart(values):
    """Give each colour a page."""
    return np.moveaxis(values, -1, -3)


def pages(path, pictures, ome=False, **options):
    with tifffile.TiffWriter(path, ome=ome) as file:
        for picture in pictures:
            file.write(picture, **options)


def with_thumbnails(path, fields, marked):
    with tifffile.TiffWriter(path) as file:
        for field in fields:
            file.write(field)
            file.write(field[::2, ::2], subfiletype=int(marked))


def animation(path, fields, format, **options):
    first, *rest = map(Image.fromarray, fields)
    first.save(path, format, save_all=True, append_images=rest, **options)


def ome(path, values, axes, **channel):
    photometric = "rgb" if axes.endswith("S") else "minisblack"
    tifffile.imwrite(path, values, ome=True, photometric=photometric, metadata={"axes": axes, "Channel": channel})


def imagej(path, values, axes, truncate=False, **facts):
    tifffile.imwrite(path, values, imagej=True, truncate=truncate, metadata={"axes": axes, **facts})


def zipped(path, fields):
    pages(path.with_name("stack.tif"), fields)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path.with_name("stack.tif"), "stack.tif")


def czi_of_channels(path, fields):
    planes = [({"S": s, "C": c}, field[..., 2 - c]) for s, field in enumerate(fields) for c in range(3)]
    write_czi(path, planes, channel_names=["TL Blue", "TL Green", "TL Red"])


STACKS = {
    "plain pages": lambda path, f: pages(path, f, metadata=None),
    "16-bit pages": lambda path, f: pages(path, f.astype(np.uint16) * 257, compression="lzw"),
    "big-endian BigTIFF": lambda path, f: tifffile.imwrite(path, f, bigtiff=True, byteorder=">", photometric="rgb"),
    "pages with thumbnails": lambda path, f: with_thumbnails(path, f, True),
    "pages with unmarked thumbnails": lambda path, f: with_thumbnails(path, f, False),
    "one page of some depth": lambda path, f: tifffile.imwrite(path, f, volumetric=True, photometric="rgb"),
    "focal planes, field by field": lambda path, f: pages(path, through_focus(f).reshape(-1, *f.shape[1:])),
    "focal planes, depth by depth": lambda path, f: pages(path, np.concatenate(through_focus(f).swapaxes(0, 1))),
    "fields that ImageJ calls focal planes": lambda path, f: imagej(path, f, "ZYXS"),
    "ImageJ with one page described": lambda path, f: imagej(path, f, "TYXS", truncate=True),
    "ImageJ hyperstack": lambda path, f: imagej(path, apart(through_focus(f)), "TZCYX", mode="composite"),
    "ImageJ, blue first": lambda path, f: imagej(path, apart(f[..., ::-1]), "TCYX", LUTs=[BLUE, GREEN, RED]),
    "channels that tifffile names": lambda path, f: tifffile.imwrite(path, apart(f), metadata={"axes": "TCYX"}, **GREY),
    "OME positions": lambda path, f: pages(path, f, ome=True),
    "tiled OME positions": lambda path, f: pages(path, f, ome=True, tile=(64, 64)),
    "OME in time and depth": lambda path, f: ome(path, through_focus(f), "TZYXS"),
    "OME, colour by colour": lambda path, f: ome(path, np.moveaxis(through_focus(f), -1, 0), "CTZYX"),
    "OME by names": lambda path, f: ome(path, apart(f[..., [1, 2, 0]]), "ZCYX", Name=["green", "BF_Blue", "Red"]),
    "OME by colours": lambda path, f: ome(path, apart(f[..., ::-1]), "TCYX", Color=[65535, 16711935, -16776961]),
    "OME by wavelengths": lambda path, f: ome(path, apart(f[..., ::-1]), "TCYX", EmissionWavelength=[450, 530, 630]),
    "animated PNG": lambda path, f: animation(path, f, "PNG"),
    "animated WebP": lambda path, f: animation(path, f, "WEBP", lossless=True, method=0),
    "animated GIF": lambda path, f: animation(path, f, "GIF"),
    "JPEG of several pictures": lambda path, f: animation(path, f, "MPO", quality=98),
    "DICOM frames": write_dicom_fields,
    "implicit DICOM frames": lambda path, f: write_dicom_fields(path, f, uid.ImplicitVRLittleEndian),
    "JPEG DICOM frames": lambda path, f: write_dicom_fields(path, f, uid.JPEGBaseline8Bit),
    "CZI scenes in depth": lambda path, f: write_czi(
        path, [({"S": s, "Z": z}, plane) for s, stack in enumerate(through_focus(f)) for z, plane in enumerate(stack)]
    ),
    "CZI channels": czi_of_channels,
    "a stack in a zip": zipped,
}


@pytest.mark.parametrize("layout", STACKS)
def test_each_field_is_listed_once_and_opens_again(fields, layout, tmp_path):
    STACKS[layout](tmp_path / "film", fields)
    listed = list_inputs([tmp_path / "film"])
    assert (len(listed.items), listed.left_out) == (3, ())
    checksums = set()
    for item, field in zip(listed.items, fields, strict=True):
        picture = item.picture()
        again = open_image(picture.path, picture.part)
        assert cv2.absdiff(again.scaled(1), field).mean() < (2 if "JPEG" in layout or "GIF" in layout else 0.01)
        checksums |= {picture.checksum, checksum_of(again)}
    assert len(checksums) == len({item.name for item in listed.items}) == 3
    (tmp_path / "film").rename(tmp_path / "moved")  # Windows refuses this while a file is held open


@pytest.mark.parametrize("layout", ["OME in time and depth", "CZI channels", "JPEG DICOM frames", "animated PNG"])
def test_damage_anywhere_in_a_file_gives_a_message_and_no_crash(fields, layout, tmp_path):
    STACKS[layout](tmp_path / "film", fields[:, :48, :64])
    whole, rng = np.frombuffer((tmp_path / "film").read_bytes(), np.uint8), np.random.default_rng(0)
    refused = 0
    for trial in range(25):
        broken = whole.copy()
        broken[rng.integers(-1500, 900, 12) % len(whole)] = rng.integers(256, size=12)
        (path := tmp_path / str(trial)).write_bytes(broken.tobytes())
        try:
            for item in list_inputs([path]).items:
                item.open().close()
        except InputError:
            refused += 1
    assert refused


def test_focal_planes_are_named_in_a_note(fields, tmp_path):
    pages(tmp_path / "z.tif", through_focus(fields)[0])
    listed = list_inputs([tmp_path / "z.tif"])
    assert [item.name for item in listed.items] == ["z.tif"]
    assert "2 in z.tif" in listed.flags[0].message


def test_focal_planes_are_one_field_though_the_stage_drifts_and_the_lamp_flickers(tmp_path):
    wide = draw_smear(1, (660, 500), 0.2).pixels
    noise = np.random.default_rng(0).normal(0, 3, (3, 480, 640, 3))
    planes = [
        cv2.GaussianBlur(wide, (0, 0), blur)[shift:, shift:][:480, :640] * light
        for blur, shift, light in ((6, 0, 0.9), (0.3, 2, 0.85), (3, 4, 0.8))
    ]
    pages(tmp_path / "z.tif", np.clip(planes + noise, 0, 255).astype(np.uint8))
    assert [item.part for item in list_inputs([tmp_path / "z.tif"]).items] == ["plane=1"]


def in_an_eyepiece(seed):
    pixels = draw_smear(seed, (256, 256), 0.4, [Label.LYMPHOCYTE], crowding=0.1).pixels.copy()
    pixels[np.hypot(*(np.indices((256, 256)) - 128)) > 110] = pixels[127:129] = pixels[:, 127:129] = 0
    return pixels


def alone_on_glass(seed):
    pixels, mask = draw_cell(Label.LYMPHOCYTE, seed, 0.15)
    return np.where(mask[..., None] > 0, pixels, 240).astype(np.uint8)


@pytest.mark.parametrize("draw", [in_an_eyepiece, alone_on_glass])
def test_fields_that_only_look_alike_are_all_kept(draw, tmp_path):
    pages(tmp_path / "stack.tif", map(draw, range(12)))
    assert len(list_inputs([tmp_path / "stack.tif"]).items) == 12


@pytest.mark.parametrize("write", [pages, lambda path, f: imagej(path, f, "TYXS", truncate=True)])
@pytest.mark.parametrize("share", [0.34, 0.5, 0.68, 0.9])
def test_no_page_of_a_half_copied_stack_is_lost_in_silence(fields, tmp_path, write, share):
    write(path := tmp_path / "stack.tif", fields)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    listed = list_inputs([path])
    causes, read = [skipped.cause for skipped in listed.left_out], 0
    for item in listed.items:
        try:
            read += item.picture().width == 256
        except PictureError as error:
            causes.append(error.cause)
    assert read == int(3 * share)
    assert any("only partly copied" in cause for cause in causes)


def test_a_channel_beside_the_colours_is_named(fields, tmp_path):
    ome(tmp_path / "a.tif", apart(fields[0][..., [0, 0, 1, 2]]), "CYX", Name=["DAPI", "Red", "Green", "Blue"])
    listed = list_inputs([tmp_path / "a.tif"])
    np.testing.assert_array_equal(listed.items[0].picture().scaled(1), fields[0])
    assert "further channels" in listed.left_out[0].cause


def test_a_folder_of_dicom_and_czi_fields_is_a_folder_of_pictures(fields, tmp_path):
    write_dicom_fields(tmp_path / "1.dcm", fields[:1], PixelSpacing=[0.0003, 0.0003])
    write_dicom_fields(tmp_path / "2.dcm", fields[1:2])
    write_czi(tmp_path / "3.czi", [({}, fields[2])])
    pictures = [item.picture() for item in list_inputs([tmp_path]).items]
    np.testing.assert_array_equal([picture.scaled(1) for picture in pictures], fields)
    assert [picture.stated_mpp for picture in pictures] == [pytest.approx(0.3), None, pytest.approx(0.5)]


def test_a_stack_past_a_limit_is_refused_before_any_decoding(fields, tmp_path, monkeypatch):
    pages(tmp_path / "a.tif", fields)
    with monkeypatch.context() as patch:
        patch.setattr(inputs, "MOST_STACK_PIXELS", 10**5)
        with pytest.raises(InputError, match="gigapixels in a stack"):
            list_inputs([tmp_path / "a.tif"])
    monkeypatch.setattr(levels, "MOST_PLANES", 2)
    with pytest.raises(PictureError, match="over 2 pages"):
        list_inputs([tmp_path / "a.tif"]).items[0].picture()


def test_a_description_that_promises_billions_of_pages_costs_nothing(fields, tmp_path):
    ome(path := tmp_path / "a.tif", fields, "TYXS")
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace('"3"', '"3000000000"').encode())
    assert len(list_inputs([path]).items) == 3


@settings(max_examples=40)
@given(st.integers(1, 8), st.integers(0, 4), st.integers(0, 2))
def test_a_place_on_the_upright_picture_is_found_in_the_stored_one(orientation, x, y):
    stored = np.zeros((3, 5, 3), np.uint8)
    stored[y, x] = 255
    turned = upright(stored, orientation)
    place = np.argwhere(turned[..., 0])[:, ::-1] + 0.5
    assert as_stored(place, turned.shape[1], len(turned), orientation).tolist() == [[x + 0.5, y + 0.5]]
