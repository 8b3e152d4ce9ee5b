import hashlib
import shutil

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made_slides import draw_film, reduced, write_svs
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import JPEG2000Lossless, VLWholeSlideMicroscopyImageStorage, generate_uid

from leukodiff.cells import Box
from leukodiff.errors import InputError
from leukodiff.images import slide as slides
from leukodiff.images.formats.vendors import read_with_openslide
from leukodiff.images.slide import Slide, is_slide, levels, open_slide, pyramid

WHOLE = Box(0, 0, 1000, 500)


@pytest.fixture(scope="module")
def pixels():
    return draw_film("mm", 1).pixels


def read_whole(path):
    with open_slide(path) as slide:
        return slide.read(Box(0, 0, slide.width, slide.height), (slide.width, slide.height))


def with_openslide(path):
    contents = read_with_openslide(path)
    return Slide.of(path.name, contents.planes[0], contents)


def assert_same_as_openslide(path):
    with open_slide(path) as fast, with_openslide(path) as general:
        assert "OpenSlide" not in fast.format
        assert [level.width for level in fast.levels] == [level.width for level in general.levels]
        assert fast.stated_mpp == pytest.approx(general.stated_mpp)
        for ours, theirs in zip(fast.levels, general.levels, strict=True):
            # OpenSlide interpolates where a box does not start on a whole pixel of the level.
            box = Box(-30, -30, 700, 400) if ours is not fast.levels[0] else Box(fast.width - 777, -30, 800, 1200)
            np.testing.assert_array_equal(fast.read_level(ours, box), general.read_level(theirs, box))


@pytest.mark.parametrize("coding", [{}, {"compressionargs": {"outcolorspace": "rgb"}, "subsampling": (1, 1)}])
def test_the_fast_path_gives_the_pixels_of_openslide(tmp_path, pixels, coding):
    assert_same_as_openslide(write_svs(tmp_path / "a.svs", pixels, **coding))


@pytest.mark.parametrize("name", ["aperio_jpeg2000.svs", "aperio_rgb_jpeg.svs", "generic_tiled.tiff"])
def test_the_fast_path_gives_the_pixels_of_openslide_on_real_files(shared, name):
    assert_same_as_openslide(shared / "formats" / name)


def test_a_real_dicom_series_shows_the_slide_it_was_made_from(shared):
    dicom, svs = read_whole(shared / "formats/dicom"), read_whole(shared / "formats/aperio_rgb_jpeg.svs")
    assert cv2.absdiff(dicom, svs).mean() < 4


LAYOUTS = {
    "tiled": lambda p: (p, {"tile": (128, 64), "compression": "zlib"}),
    "one raw strip": lambda p: (p, {"rowsperstrip": len(p)}),
    "raw strips": lambda p: (p, {"rowsperstrip": 7}),
    "compressed strips": lambda p: (p, {"rowsperstrip": 7, "compression": "lzw", "predictor": True}),
    "planar tiles": lambda p: (np.moveaxis(p, 2, 0), {"tile": (64, 64), "planarconfig": "separate"}),
    "planar strips": lambda p: (np.moveaxis(p, 2, 0), {"planarconfig": "separate"}),
    "16 bits, big-endian": lambda p: (p.astype(np.uint16) * 257, {"byteorder": ">"}),
    "12 bits of 16": lambda p: (np.round(p * (4095 / 255)).astype(np.uint16), {"tile": (64, 64)}),
    "OME": lambda p: (p, {"tile": (64, 64), "ome": True}),
    "OME, a page a colour": lambda p: (
        np.moveaxis(p, 2, 0),
        {"tile": (64, 64), "ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_pixels(tmp_path, pixels, layout):
    data, options = LAYOUTS[layout](pixels)
    tifffile.imwrite(tmp_path / "a.tif", data, **{"photometric": "rgb"} | options)
    np.testing.assert_array_equal(read_whole(tmp_path / "a.tif"), pixels)


def test_a_grey_slide_has_three_equal_channels(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a.tif", pixels[..., 1], tile=(64, 64))
    np.testing.assert_array_equal(read_whole(tmp_path / "a.tif"), pixels[..., [1, 1, 1]])


@pytest.fixture(scope="module")
def lossless(tmp_path_factory, pixels):
    with open_slide(write_svs(tmp_path_factory.mktemp("slide") / "a.svs", pixels, compression="zlib")) as slide:
        yield slide


@given(st.integers(-30, 260), st.integers(-30, 140), st.integers(1, 90), st.integers(1, 90), st.sampled_from([1, 4]))
def test_any_box_lands_on_its_own_pixels_at_any_level(lossless, pixels, x, y, width, height, shrink):
    framed = np.pad(reduced(pixels, shrink), ((130, 130), (130, 130), (0, 0)), constant_values=255)
    box = Box(x * shrink, y * shrink, width * shrink, height * shrink)
    np.testing.assert_array_equal(lossless.read(box, (width, height)), framed[y + 130 :, x + 130 :][:height, :width])


def test_a_large_read_in_bands_is_the_same_picture(lossless, pixels, monkeypatch):
    monkeypatch.setattr(pyramid, "BAND_PIXELS", 70_000)
    np.testing.assert_array_equal(lossless.read(WHOLE, (500, 250)), reduced(pixels, 2))


def test_a_far_view_of_a_flat_slide_decodes_only_some_of_it(tmp_path, monkeypatch):
    film = draw_film().pixels
    monkeypatch.setattr(pyramid, "DECODE_PIXELS", 3 << 20)
    decoded, decode = [], imagecodecs.jpeg_decode
    path = write_svs(tmp_path / "a.svs", film, shrinks=[1])
    monkeypatch.setattr(imagecodecs, "jpeg_decode", lambda *a, **k: decoded.append(1) or decode(*a, **k))
    with open_slide(path) as slide:
        view = slide.read(Box(0, 0, 6000, 2000), (12, 4))
    assert 0 < len(decoded) <= 24 * 8 / 3
    assert cv2.absdiff(view, reduced(film, 500)).mean() < 6


@pytest.mark.parametrize("general", [False, True])
def test_unscanned_tiles_are_background_and_not_black(tmp_path, general):
    path = tmp_path / "a.svs"
    tiles = iter([np.full((256, 256, 3), 90, np.uint8), None, np.full((256, 256, 3), 90, np.uint8)])
    layout = {"shape": (256, 768, 3), "dtype": np.uint8, "tile": (256, 256), "compression": "jpeg", "metadata": None}
    tifffile.imwrite(path, tiles, description="Aperio Image Library\n|MPP = 0.5", **layout)
    with with_openslide(path) if general else open_slide(path) as slide:
        assert slide.read(Box(0, 0, 768, 256), (3, 1))[0, :, 1].tolist() == [90, 255, 90]


def test_transparent_pixels_are_background(tmp_path):
    data = np.zeros((64, 128, 4), np.uint8)
    data[:, :40] = 90, 90, 90, 255
    tifffile.imwrite(tmp_path / "a.tif", data, tile=(64, 64), photometric="rgb", extrasamples=["unassalpha"])
    assert read_whole(tmp_path / "a.tif")[0, [0, 50, 100], 0].tolist() == [90, 255, 255]


@pytest.mark.parametrize("general", [False, True])
def test_a_colour_profile_is_applied_once(tmp_path, general):
    linear = imagecodecs.cms_profile(
        "rgb", whitepoint=(0.3127, 0.329, 1), primaries=(0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1), gamma=1.0
    )
    path = write_svs(tmp_path / "a.svs", np.full((256, 256, 3), 55, np.uint8), iccprofile=linear)
    with with_openslide(path) if general else open_slide(path) as slide:
        for side in (256, 64):
            assert slide.read(Box(0, 0, 256, 256), (side, side)).mean() == pytest.approx(128, abs=2)


@pytest.mark.parametrize("ome", [False, True])
def test_only_the_sharpest_focal_plane_is_read(tmp_path, pixels, ome):
    soft = cv2.GaussianBlur(pixels, (0, 0), 3)
    options = {"tile": (128, 128), "photometric": "rgb"}
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=ome) as writer:
        planes = np.stack([soft, soft, soft, pixels])
        writer.write(planes, subifds=1, metadata={"axes": "ZYXS", "PhysicalSizeX": 0.25}, **options)
        writer.write(np.stack([reduced(plane, 2) for plane in planes]), subfiletype=1, **options)
    with open_slide(tmp_path / "a.tif") as slide:
        assert (len(slide.contents.planes), len(slide.levels), slide.stated_mpp) == (4, 2, 0.25 if ome else None)
        np.testing.assert_array_equal(slide.read(WHOLE, (500, 250)), reduced(pixels, 2))


def write_dicom(path, pixels):
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = JPEG2000Lossless
    header.SOPClassUID = VLWholeSlideMicroscopyImageStorage
    for name in ("SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        setattr(header, name, generate_uid())
    header.ImageType, header.DimensionOrganizationType = ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"], "TILED_FULL"
    header.TotalPixelMatrixRows, header.TotalPixelMatrixColumns = 250, 500
    header.ImagedVolumeWidth, header.ImagedVolumeHeight, header.ImagedVolumeDepth = 0.25, 0.125, 1.0
    header.Rows, header.Columns, header.NumberOfFrames = 250, 250, 2
    header.SamplesPerPixel, header.PhotometricInterpretation, header.PlanarConfiguration = 3, "YBR_RCT", 0
    header.BitsAllocated, header.BitsStored, header.HighBit, header.PixelRepresentation = 8, 8, 7, 0
    measures, shared, light = Dataset(), Dataset(), Dataset()
    measures.PixelSpacing, measures.SliceThickness, light.OpticalPathIdentifier = [0.0005, 0.0005], 0.001, "0"
    shared.PixelMeasuresSequence = [measures]
    header.SharedFunctionalGroupsSequence, header.OpticalPathSequence = [shared], [light]
    frames = [np.ascontiguousarray(pixels[:250, x : x + 250]) for x in (0, 250)]
    header.PixelData = encapsulate([bytes(imagecodecs.jpeg2k_encode(frame, codecformat="j2k")) for frame in frames])
    header.save_as(path, enforce_file_format=True)


def test_dicom_opens_by_folder_or_by_file_and_keeps_series_apart(tmp_path, pixels):
    write_dicom(tmp_path / "one.dcm", pixels)
    assert is_slide(tmp_path)
    np.testing.assert_array_equal(read_whole(tmp_path), pixels[:250, :500])
    write_dicom(tmp_path / "1.2.3", pixels[::-1])
    np.testing.assert_array_equal(read_whole(tmp_path / "1.2.3"), pixels[::-1][:250, :500])
    with pytest.raises(InputError, match="2 DICOM series"):
        open_slide(tmp_path)


@pytest.mark.parametrize("name", ["a.svs", "a.ndpi", "a.dcm"])
@pytest.mark.parametrize("share", [0, 0.0002, 0.5, 0.98])
@pytest.mark.parametrize("space_set_aside", [False, True])
def test_a_half_copied_slide_is_named_for_what_it_is(tmp_path, pixels, name, share, space_set_aside, capfd):
    path = tmp_path / name
    (write_dicom if name.endswith("dcm") else write_svs)(path, pixels)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))].ljust(len(whole) * space_set_aside, b"\0"))
    assert is_slide(path)
    with pytest.raises(InputError, match=f"{name} is .*only partly copied"):
        read_whole(path)
    assert capfd.readouterr().err == ""


def test_an_mrxs_without_its_data_folder_is_not_taken_for_its_thumbnail(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "Film 1.MRXS", "JPEG")
    assert is_slide(tmp_path / "Film 1.MRXS")
    with pytest.raises(InputError, match=r'without its data folder.*"Film 1"'):
        open_slide(tmp_path / "Film 1.MRXS")


def test_slides_are_told_from_pictures_by_content(tmp_path, pixels):
    shutil.copy(write_svs(tmp_path / "a.svs", pixels), tmp_path / "scan.jpg")
    Image.fromarray(pixels).save(tmp_path / "photo.svs", "JPEG")
    Image.fromarray(pixels).save(tmp_path / "photo.tif")
    assert [is_slide(tmp_path / name) for name in ("scan.jpg", "photo.svs", "photo.tif", ".")] == [True, *[False] * 3]


def test_an_untiled_strip_of_film_is_a_slide_although_it_has_few_pixels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((200, 12_000, 3), np.uint8), compression="zlib")
    assert is_slide(tmp_path / "a.tif")


def test_what_is_past_the_limits_is_refused_before_any_decoding(tmp_path, pixels, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", pixels, rowsperstrip=500, compression="zlib")
    monkeypatch.setattr(slides, "MOST_PIXELS", 400_000)
    with pytest.raises(InputError, match="1000 x 500 pixels, and the limit is"):
        open_slide(tmp_path / "a.tif")
    monkeypatch.undo()
    monkeypatch.setattr(levels, "MOST_TILE_PIXELS", 400_000)
    with pytest.raises(InputError, match="Export it as a tiled TIFF"):
        open_slide(tmp_path / "a.tif")


def test_the_checksum_is_that_of_the_file(lossless):
    assert lossless.checksum() == "sha256:" + hashlib.sha256(lossless.files[0].read_bytes()).hexdigest()
