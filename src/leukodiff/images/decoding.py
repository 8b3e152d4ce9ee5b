"""From the bytes of a JPEG, PNG or other plain picture to RGB pixels. The content decides the format."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ExifTags, JpegImagePlugin

from leukodiff.cells import RgbArray
from leukodiff.errors import InputError, PictureError
from leukodiff.images.colour import image_in_srgb, to_eight_bits, white_of
from leukodiff.images.files import HEIC_BRANDS, JPEG_START, PNG_START
from leukodiff.images.orientation import STEPS, known, upright

MOST_PIXELS = 250_000_000  # the largest phone cameras give 200 million
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "JPEG2000", "PPM")
JPEG_END, JPEG_SCAN = b"\xff\xd9", b"\xff\xda"
PLAIN_MODES = {"RGB", "CMYK", "L"}

# Pillow's own guard against huge pictures would warn about ordinary phones; ours is in `check_size`.
PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS and max(PIL.Image.MAX_IMAGE_PIXELS, MOST_PIXELS)


class JpegHeader(NamedTuple):
    width: int  # when upright
    height: int
    orientation: int
    profile: bytes | None  # which `decode` leaves to be applied


def open_with_pillow(stream: IO[bytes], name: str) -> PIL.Image.Image:
    """Read the header alone, and refuse too many pixels."""
    formats: tuple[str, ...] = FORMATS
    stream.seek(0)
    if stream.read(12)[4:] in HEIC_BRANDS:
        try:
            import pillow_heif
        except ImportError as error:
            cause = "a HEIC picture, which needs the extra `heic`. Install leukodiff[heic], or save it as JPEG."
            raise PictureError(name, cause) from error
        pillow_heif.register_heif_opener()
        formats = ("HEIF", *FORMATS)
    stream.seek(0)
    image = PIL.Image.open(stream, formats=formats)
    check_size(name, *image.size)
    return image


def jpeg_header(content: bytes, name: str) -> JpegHeader:
    with explained(name):
        image = JpegImagePlugin.JpegImageFile(io.BytesIO(content))
        check_size(name, *image.size)
        orientation = orientation_of(image)
        width, height = image.size[::-1] if STEPS[orientation][0] else image.size
        return JpegHeader(width, height, orientation, _take_rgb_profile(image))


def decode(content: bytes, name: str, shrink: int = 1) -> RgbArray:
    """Return the upright picture in sRGB. A JPEG comes in its own RGB, and reduced `shrink` (1, 2, 4 or 8) times."""
    return upright(*decode_as_stored(content, name, shrink))


def decode_as_stored(content: bytes, name: str, shrink: int = 1) -> tuple[RgbArray, int]:
    """As `decode`, but return the pixels as they are stored, and their orientation."""
    with explained(name):
        if content.startswith(JPEG_START):
            image = _open_jpeg(content, name, shrink)
            _take_rgb_profile(image)
        else:
            image = _open_other(content, name)
        return flattened(image), orientation_of(image)


def orientation_of(image: PIL.Image.Image) -> int:
    return known(image.getexif().get(ExifTags.Base.Orientation))


def from_array(array: NDArray[Any]) -> RgbArray:
    """Accept grey, RGB or RGBA values: whole numbers of up to 16 bits, or fractions from 0 to 1."""
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    if not shaped or not array.size or array.dtype.kind not in "uif":
        raise InputError(f"An array of {array.dtype} shaped {array.shape} is no picture. Give (rows, columns, 3) RGB.")
    check_size("The array", array.shape[1], array.shape[0])
    return flattened(_eight_bit_image(array))


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading a picture into one PictureError."""
    try:
        yield
    except PictureError as error:
        raise PictureError(name, error.cause) from error
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise PictureError(name, f"{error.strerror}. Check the name, and that you may read it.") from error
    except PIL.UnidentifiedImageError as error:
        raise PictureError(name, "not a picture that leukodiff can read. Save it as JPEG, PNG or TIFF.") from error
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning) as error:
        raise _too_large(name) from error
    except MemoryError as error:
        raise PictureError(name, "too large for this computer's memory. Cut it into smaller pictures.") from error
    except Exception as error:  # every codec has exceptions of its own
        raise _damaged(name) from error


def _damaged(name: str) -> PictureError:
    return PictureError(name, "damaged or only partly copied. Copy it again.")


def _too_large(name: str) -> PictureError:
    return PictureError(name, f"over the limit of {MOST_PIXELS // 10**6} megapixels. Count it alone, as a TIFF slide.")


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise _too_large(name)


def _open_jpeg(content: bytes, name: str, shrink: int) -> PIL.Image.Image:
    def load(content: bytes) -> PIL.Image.Image:
        image = JpegImagePlugin.JpegImageFile(io.BytesIO(content))
        check_size(name, *image.size)
        image.draft(None, (max(1, image.width // shrink), max(1, image.height // shrink)))
        image.load()
        return image

    try:
        return load(content)
    except OSError:
        image = load(content + JPEG_END)
    # Some cameras and transfers drop the last few bytes. Accept that, but not a picture with a real part missing.
    if not (_reached_last_scan(content) if image.info.get("progressive") else _reached_last_rows(image, shrink)):
        raise _damaged(name)
    return image


def _take_rgb_profile(image: PIL.Image.Image) -> bytes | None:
    """Converting all of a phone's picture takes as long as decoding it, so only the parts that are read are."""
    return image.info.pop("icc_profile", None) if image.mode == "RGB" else None


def _reached_last_rows(image: PIL.Image.Image, shrink: int) -> bool:
    """The decoder fills what is missing with middle grey, in rows of blocks 16 pixels high."""
    missing_rows = (np.abs(np.asarray(image).astype(np.int16) - 128) <= 1).reshape(image.height, -1).all(axis=1)
    return bool(missing_rows.sum() * shrink <= 16)


def _reached_last_scan(content: bytes) -> bool:
    """A progressive JPEG ends with the scan that gives the last bit of the finest detail in brightness."""
    components, first, _, _, finest, bits = content[content.rfind(JPEG_SCAN) + 4 :][:6]
    return (components, first, finest, bits & 15) == (1, 1, 63, 0)


def _open_other(content: bytes, name: str) -> PIL.Image.Image:
    image = open_with_pillow(io.BytesIO(content), name)
    if content.startswith(PNG_START) and content[24] == 16:  # Pillow would keep only the upper 8 bits
        from imagecodecs import png_decode

        deep = _eight_bit_image(png_decode(content))
        deep.info = {key: image.info[key] for key in ("icc_profile", "exif") if key in image.info}
        return deep
    image.load()
    return image


def _eight_bit_image(values: NDArray[Any]) -> PIL.Image.Image:
    values = values.reshape(*values.shape[:2], -1)
    return PIL.Image.fromarray(to_eight_bits(values, 255 if values.dtype == np.uint8 else white_of(values)))


def flattened(image: PIL.Image.Image) -> RgbArray:
    """Return sRGB pixels, with what is transparent painted as bare glass."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _eight_bit_image(np.asarray(image))
    if not image.has_transparency_data:
        return np.asarray(image_in_srgb(image if image.mode in PLAIN_MODES else image.convert("RGB"), profile))
    image = image.convert("RGBA")
    colours, alpha = image_in_srgb(image.convert("RGB"), profile), image.getchannel("A")
    opaque = np.asarray(colours)[::4, ::4][np.asarray(alpha)[::4, ::4] > 127]
    if not len(opaque):  # some cameras write a fourth channel that means nothing
        return np.asarray(colours)
    return np.asarray(PIL.Image.composite(colours, PIL.Image.new("RGB", image.size, background_of(opaque)), alpha))


def background_of(colours: NDArray[np.uint8]) -> tuple[int, ...]:
    """Return roughly the colour of bare glass among `colours`, shaped (any, 3)."""
    rank = len(colours) * 9 // 10
    return tuple(np.partition(colours, rank, axis=0)[rank].tolist())
