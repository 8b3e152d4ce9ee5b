import hashlib
import shutil
import zlib
from contextlib import closing

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made_files import write_czi, write_dicom
from made_slides import draw_film, reduced, write_svs
from PIL import Image
from pydicom import uid

from leukodiff.cells import Box
from leukodiff.errors import InputError
from leukodiff.images import slide as slides
from leukodiff.images import stacks
from leukodiff.images.formats.vendors import read_with_openslide
from leukodiff.images.inputs import list_inputs, open_image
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
    "an unspecified fourth channel": lambda p: (
        np.dstack([p, p[..., 0] // 4]),
        {"tile": (64, 64), "extrasamples": ["unspecified"]},
    ),
    "an empty alpha": lambda p: (np.dstack([p, 0 * p[..., 0]]), {"tile": (64, 64), "extrasamples": ["unassalpha"]}),
    "OME, blue first": lambda p: (
        np.moveaxis(p[..., ::-1], 2, 0),
        {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX", "Channel": {"Name": ["B", "G", "R"]}}},
    ),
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


def linear_profile():
    primaries = 0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1
    return imagecodecs.cms_profile("rgb", whitepoint=(0.3127, 0.329, 1), primaries=primaries, gamma=1.0)


@pytest.mark.parametrize("general", [False, True])
def test_a_colour_profile_is_applied_once(tmp_path, general):
    path = write_svs(tmp_path / "a.svs", np.full((256, 256, 3), 55, np.uint8), iccprofile=linear_profile())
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


def test_dicom_opens_by_folder_or_by_file_and_keeps_series_apart(tmp_path, pixels):
    write_dicom(tmp_path / "one.dcm", pixels[:250, :500])
    assert is_slide(tmp_path)
    np.testing.assert_array_equal(read_whole(tmp_path), pixels[:250, :500])
    write_dicom(tmp_path / "1.2.3", pixels[::-1][:250, :500], series="2")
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


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("narrowed", [False, True])
def test_ycbcr_without_jpeg_has_its_true_colours(tmp_path, pixels, planar, narrowed):
    ycbcr = np.asarray(Image.fromarray(pixels).convert("YCbCr"))
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "tile": (64, 64), "compression": "zlib"}
    if narrowed:
        ycbcr = np.round((ycbcr - np.array([0, 128, 128])) * [219 / 255, 112 / 127, 112 / 127] + [16, 128, 128])
        options["extratags"] = [(532, "2I", 6, (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1))]
    data = np.moveaxis(ycbcr, 2, 0) if planar else ycbcr
    tifffile.imwrite(tmp_path / "a.tif", data.astype(np.uint8), planarconfig=1 + planar, **options)
    assert cv2.absdiff(read_whole(tmp_path / "a.tif"), pixels).max() <= 5


def test_ycbcr_with_shared_chroma_has_its_true_colours(tmp_path, pixels):
    part = pixels[:64:2, :64:2].repeat(2, axis=0).repeat(2, axis=1)
    ycbcr = np.asarray(Image.fromarray(part).convert("YCbCr"))
    lumas = ycbcr[..., 0].reshape(32, 2, 32, 2).swapaxes(1, 2).reshape(32, 32, 4)
    tile = zlib.compress(np.dstack([lumas, ycbcr[::2, ::2, 1:]]).tobytes())
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "tile": (64, 64), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", iter([tile]), shape=part.shape, dtype=np.uint8, **options)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        file.pages.first.tags["YCbCrSubSampling"].overwrite((2, 2))
    assert cv2.absdiff(read_whole(tmp_path / "a.tif"), part).max() <= 4


def test_a_tile_that_a_reduced_level_lacks_is_rebuilt(tmp_path, pixels):
    path = write_svs(tmp_path / "a.svs", pixels, shrinks=[1, 2, 4], compression="zlib", tile=(64, 64))
    with tifffile.TiffFile(path, mode="r+b") as file:
        for page in file.pages[1:]:
            page.tags["TileByteCounts"].overwrite((0, *page.databytecounts[1:]))
    with open_slide(path) as slide:
        for shrink in (2, 4):
            assert cv2.absdiff(slide.read(WHOLE, (1000 // shrink, 500 // shrink)), reduced(pixels, shrink)).max() <= 1


def test_an_ome_scale_is_that_of_the_image_that_is_read(tmp_path, pixels):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(pixels[:90, :200], metadata={"Name": "label", "PhysicalSizeX": 12, "PhysicalSizeXUnit": "mm"})
        file.write(pixels, tile=(64, 64), metadata={"PhysicalSizeX": 0.25})
        file.write(pixels[::-1, :700], tile=(64, 64), metadata={"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm"})
    assert scales_and_widths(tmp_path / "a.ome.tif") == [(0.25, 1000), (0.5, 700)]


def scales_and_widths(path):
    found = []
    for item in list_inputs([path]).items:
        with closing(item.open()) as image:
            found.append((image.stated_mpp, image.width))
    return found


@pytest.mark.parametrize("layout", ["OME with levels", "plain", "plain with levels", "half as large", "CZI", "DICOM"])
def test_every_scene_of_a_slide_is_listed_and_opens_again(tmp_path, pixels, layout, monkeypatch):
    monkeypatch.setattr(slides, "TILED_SCAN_PIXELS", 10**5)
    monkeypatch.setattr(stacks, "WHOLE_VIEW_PIXELS", 10**5)
    scenes = [pixels, np.ascontiguousarray(pixels[::-1])]
    scenes[1] = scenes[1][:250, :500] if layout == "half as large" else scenes[1]
    path = tmp_path / "scan"
    if layout == "CZI":
        write_czi(path, [({"S": number}, scene) for number, scene in enumerate(scenes)], tile=250)
    elif layout == "DICOM":
        path.mkdir()
        for number, scene in enumerate(scenes):
            write_dicom(path / f"{number}.dcm", scene)
    else:
        ome = layout.startswith("OME")
        with tifffile.TiffWriter(path, ome=ome) as file:
            for scene in scenes:
                file.write(scene, tile=(64, 64), subifds=int(ome))
                if layout.endswith("levels"):
                    file.write(reduced(scene, 2), tile=(64, 64))
    items = list_inputs([path]).items
    assert [(item.name, item.medium) for item in items] == [("scene 1 of scan", "slide"), ("scene 2 of scan", "slide")]
    checksums = set()
    for item, scene in zip(items, scenes, strict=True):
        with item.slide() as slide, open_image(slide.path, slide.part) as again:
            np.testing.assert_array_equal(again.read(Box(0, 0, slide.width, slide.height), scene.shape[1::-1]), scene)
            assert len(slide.levels) == 1 + layout.endswith("levels")
            checksums |= {slide.checksum(), again.checksum()}
    assert len(checksums) == 2


@pytest.mark.parametrize("layout", ["TIFF", "CZI", "DICOM", "DICOM with places"])
def test_the_focal_planes_of_a_slide_are_one_scene(tmp_path, pixels, layout, monkeypatch):
    monkeypatch.setattr(slides, "TILED_SCAN_PIXELS", 10**5)
    monkeypatch.setattr(stacks, "WHOLE_VIEW_PIXELS", 10**5)
    planes, path = np.stack([cv2.GaussianBlur(pixels, (0, 0), blur) for blur in (4, 0.01, 2)]), tmp_path / "scan"
    if layout == "TIFF":
        tifffile.imwrite(path, planes, tile=(64, 64), photometric="rgb")
    elif layout == "CZI":
        write_czi(path, [({"Z": number}, plane) for number, plane in enumerate(planes)], tile=250)
    else:
        write_dicom(path, planes, sparse=layout.endswith("places"))
    listed = list_inputs([path])
    assert ([item.name for item in listed.items], [flag.code for flag in listed.flags]) == (["scan"], ["focal_planes"])
    with listed.items[0].slide() as slide:
        np.testing.assert_array_equal(slide.read(WHOLE, (1000, 500)), pixels)


@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian])
def test_a_dicom_series_may_have_any_levels_and_keeps_its_own_colours(tmp_path, pixels, syntax):
    write_dicom(tmp_path / "1.dcm", pixels[:250, :250], kind="LABEL", profile=linear_profile())
    write_dicom(tmp_path / "2.dcm", reduced(pixels, 3), syntax, mpp=1.5)
    write_dicom(tmp_path / "3.dcm", pixels, syntax)
    (item,) = list_inputs([tmp_path]).items
    with item.slide() as slide:
        assert ([level.width for level in slide.levels], slide.stated_mpp) == ([1000, 333], 0.5)
        assert cv2.absdiff(slide.read(WHOLE, (1000, 500)), pixels).mean() < 2


def test_a_level_that_is_padded_to_whole_tiles_is_no_second_scene(tmp_path, pixels):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(pixels, tile=(192, 192))
        file.write(np.pad(reduced(pixels, 2), ((0, 134), (0, 76), (0, 0)), constant_values=255), tile=(192, 192))
    assert scales_and_widths(tmp_path / "a.tif") == [(None, 1000)]


def test_a_czi_that_was_counted_before_scenes_were_parts_opens_as_it_did(tmp_path, pixels):
    path = write_czi(tmp_path / "a.czi", [({"S": 0}, pixels[::-1]), ({"S": 1}, pixels)], tile=250)
    with open_image(path) as slide:
        np.testing.assert_array_equal(slide.read(Box(9000, 0, 1000, 500), (1000, 500)), pixels)
        assert slide.checksum() == "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_czi_has_its_levels_and_its_scale(tmp_path, pixels):
    with open_slide(write_czi(tmp_path / "a.czi", [({}, pixels)], tile=250, shrinks=(1, 2))) as slide:
        assert ([level.width for level in slide.levels], slide.stated_mpp) == ([1000, 500], pytest.approx(0.5))
        np.testing.assert_array_equal(slide.read(WHOLE, (500, 250)), reduced(pixels, 2))


@pytest.mark.parametrize(("description", "origin"), [(None, (512, 256)), ("Aperio Image Library\n|MPP = 0.5", (0, 0))])
def test_a_sparse_tiff_has_the_bounds_that_openslide_gives(tmp_path, pixels, description, origin):
    tile = bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels[:256, :256])))
    tiles = [tile if row and column > 1 else b"" for row in range(3) for column in range(4)]
    layout = {"shape": (768, 1024, 3), "dtype": np.uint8, "tile": (256, 256), "compression": "jpeg", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", iter(tiles), description=description, **layout)
    with open_slide(tmp_path / "a.tif") as ours, with_openslide(tmp_path / "a.tif") as theirs:
        assert ours.origin == theirs.origin == origin


def test_a_slide_knows_the_corner_of_its_bounds_from_which_qupath_measures(tmp_path, pixels):
    view = '<view sizeX="{}" sizeY="{}" offsetX="{}" offsetY="{}"/>'.format
    description = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        '<collection sizeX="2000000" sizeY="1000000"><image><creationDate>2020-01-01</creationDate>'
        '<pixels><dimension sizeX="1000" sizeY="500" r="0" ifd="0"/></pixels>'
        f"{view(500_000, 250_000, 300_000, 100_000)}<scanSettings><objectiveSettings><objective>20</objective>"
        "</objectiveSettings><illuminationSettings><illuminationSource>brightfield</illuminationSource>"
        "</illuminationSettings></scanSettings></image></collection></scn>"
    )
    tifffile.imwrite(tmp_path / "a.scn", pixels, tile=(256, 256), description=description, metadata=None)
    with open_slide(tmp_path / "a.scn") as slide:
        assert (slide.format, slide.origin) == ("leica (OpenSlide)", (600, 200))
        np.testing.assert_array_equal(slide.read(Box(*slide.origin, 1000, 500), (1000, 500)), pixels)
