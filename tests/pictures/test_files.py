"""However a picture was saved, it opens to the same upright sRGB pixels."""

import io
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import leukodiff
from leukodiff.cells import Box
from leukodiff.errors import InputError, PictureError
from leukodiff.images.picture import open_picture, picture_of

TURNS = Image.Transpose
STORED_AS = {2: TURNS.FLIP_LEFT_RIGHT, 3: TURNS.ROTATE_180, 5: TURNS.TRANSPOSE, 6: TURNS.ROTATE_90, 8: TURNS.ROTATE_270}


def saved(pixels, format, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode, dither=0, palette=Image.Palette.ADAPTIVE).save(file, format, **options)
    return file.getvalue()


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **{"photometric": "rgb", **options})
    return file.getvalue()


def deep(pixels, bits):
    return np.round(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


def turned(pixels, format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(np.asarray(Image.fromarray(pixels).transpose(STORED_AS[orientation])), format, exif=exif)


def with_swapped_primaries(pixels, format):
    """Stored as blue, green, red, which only the profile reveals."""
    profile = imagecodecs.cms_profile("srgb").replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ")
    return saved(pixels[..., ::-1], format, quality=95, icc_profile=profile.replace(b"tXYZ", b"bXYZ"))


def heic(pixels):
    file = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(file, quality=80, enc_params={"preset": "ultrafast"})
    return file.getvalue()


WRITERS = {
    "16-bit TIFF": lambda p: tiff(deep(p, 16)),
    "12 bits of a 16-bit TIFF": lambda p: tiff(deep(p, 12), compression="lzw"),
    "planar 16-bit TIFF": lambda p: tiff(np.moveaxis(deep(p, 16), 2, 0), planarconfig="separate"),
    "planar 8-bit TIFF": lambda p: tiff(np.moveaxis(p, 2, 0), planarconfig="separate"),
    "12 bits with 16-bit alpha": lambda p: tiff(np.dstack([deep(p, 12), np.full(p.shape[:2], 65535, np.uint16)])),
    "turned 16-bit TIFF": lambda p: tiff(deep(np.rot90(p), 16), extratags=[(274, "H", 1, 6)]),
    "ImageJ channels": lambda p: tiff(np.moveaxis(p, 2, 0), imagej=True, photometric=None, metadata={"axes": "CYX"}),
    "floating-point TIFF": lambda p: tiff(p.astype(np.float32) / 255),
    "12 bits of a 16-bit PNG": lambda p: imagecodecs.png_encode(deep(p, 12), level=1),
    "palette": lambda p: saved(p, "PNG", "P"),
    "alpha": lambda p: saved(p, "PNG", "RGBA", compress_level=1),
    "CMYK JPEG": lambda p: saved(p, "JPEG", "CMYK", quality=95),
    "CMYK TIFF": lambda p: saved(p, "TIFF", "CMYK"),
    "PNG with a colour profile": lambda p: with_swapped_primaries(p, "PNG"),
    "JPEG with a colour profile": lambda p: with_swapped_primaries(p, "JPEG"),
    "damaged colour profile": lambda p: saved(p, "JPEG", quality=95, icc_profile=b"nonsense"),
    "BMP": lambda p: saved(p, "BMP"),
    "WebP": lambda p: saved(p, "WEBP", quality=95, method=0),
    "HEIC": heic,
    "dpi tag": lambda p: saved(p, "TIFF", dpi=(72, 72)),
    "JPEG without its last bytes": lambda p: saved(p, "JPEG", quality=95)[:-9],
    "progressive JPEG without its last bytes": lambda p: saved(p, "JPEG", quality=95, progressive=True)[:-9],
    **{f"EXIF {turn}": lambda p, turn=turn: turned(p, "JPEG", turn) for turn in STORED_AS},
    **{f"turned {format}": lambda p, format=format: turned(p, format, 6) for format in ("PNG", "TIFF")},
}


@pytest.mark.parametrize("kind", WRITERS)
def test_an_ordinary_file_gives_the_same_pixels_and_the_same_count(kind, smear, tmp_path):
    path = tmp_path / "поле 血 1.JPG"  # the wrong extension for most of them
    path.write_bytes(WRITERS[kind](smear.pixels))
    picture = open_picture(path)
    assert (picture.width, picture.height) == (640, 480)
    assert np.abs(picture.scaled(1).astype(int) - smear.pixels).mean() < 3.5

    specimen = leukodiff.count(path).specimen
    assert [cell.label for cell in specimen.cells] == [cell.label for cell in smear.cells]
    assert np.allclose([cell.box for cell in specimen.cells], [cell.box for cell in smear.cells], atol=8)
    assert specimen.sources[0].scale.mpp == pytest.approx(0.2, rel=0.2)


def test_what_is_transparent_looks_like_glass(smear):
    pixels = np.dstack([smear.pixels, np.full((480, 640), 255, np.uint8)])
    pixels[:, :100] = 0
    assert picture_of(pixels, "a").pixels()[:, :100].min() > 190


def png_header(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\1IDAT"


def first_half(content):
    return content[: len(content) // 2]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda p: b"", "empty"),
        (lambda p: b"<html>Please log in</html>", "not a picture"),
        (lambda p: first_half(saved(p, "JPEG")), "partly copied"),
        (lambda p: first_half(saved(p, "JPEG", progressive=True)), "partly copied"),
        (lambda p: first_half(saved(p, "PNG")), "partly copied"),
        (lambda p: first_half(tiff(deep(p, 16))), "partly copied"),
        (lambda p: saved(p, "JPEG")[:20], "partly copied"),
        (lambda p: png_header(20_000, 15_000), "limit of 250 megapixels"),
        (lambda p: png_header(90_000, 90_000), "limit of 250 megapixels"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(write, cause, smear, tmp_path):
    (tmp_path / "bad.jpg").write_bytes(write(smear.pixels))
    with pytest.raises(PictureError, match=f"^bad.jpg: .*{cause}"):
        open_picture(tmp_path / "bad.jpg").pixels()


def test_heic_without_its_extra_names_the_extra(smear, tmp_path, monkeypatch):
    (tmp_path / "a.heic").write_bytes(heic(smear.pixels[:64, :64]))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(PictureError, match=r"leukodiff\[heic\]"):
        open_picture(tmp_path / "a.heic")


@pytest.mark.parametrize("array", [np.zeros((3, 50, 50)), np.zeros(9), np.zeros((0, 5, 3)), np.array([["a"]])])
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(InputError, match="rows, columns, 3"):
        picture_of(array, "array")


@pytest.fixture(scope="module")
def dot(tmp_path_factory):
    """A JPEG with one dark square, whose middle is at (403, 301)."""
    pixels = np.full((640, 800, 3), 250, np.uint8)
    pixels[281:321, 383:423] = 0
    path = tmp_path_factory.mktemp("dot") / "dot.jpg"
    path.write_bytes(saved(pixels, "JPEG", quality=100))
    return path


@given(x=st.integers(-200, 330), y=st.integers(-200, 230), side=st.integers(700, 900), size=st.integers(60, 500))
def test_a_read_puts_things_where_they_are_at_any_reduction(dot, x, y, side, size):
    darkness = np.maximum(0, 245.0 - open_picture(dot).read(Box(x, y, side, side), (size, size))[..., 1])
    middles = (np.arange(size) + 0.5) * side / size
    seen = [darkness.sum(axis=axis) @ middles / darkness.sum() for axis in (0, 1)]
    # The corner and the width are each rounded to a decoded pixel, which can be a little larger than one of the result.
    assert seen == pytest.approx([403 - x, 301 - y], abs=1.15 * side / size)


def test_reducing_does_not_alias():
    stripes = np.zeros((300, 300, 3), np.uint8)
    stripes[:, ::2] = 200
    assert picture_of(stripes, "a").read(Box(-11, 7, 290, 290), (41, 41))[:, 3:].std() < 15
