"""Conversions of pixels that pictures and slides share."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from leukodiff.cells import RgbArray

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform


def resize(pixels: RgbArray, size: tuple[int, int]) -> RgbArray:
    """Resample to `size` (width, height), averaging when reducing so that fine texture does not alias."""
    # Halving is many times quicker than averaging by any other ratio, and so far above `size` it does not show.
    while pixels.shape[1] >= 4 * size[0] and len(pixels) >= 4 * size[1]:
        half = (pixels.shape[1] + 1) // 2, (len(pixels) + 1) // 2
        pixels = np.asarray(cv2.resize(pixels, half, interpolation=cv2.INTER_LINEAR), np.uint8)
    how = cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size, interpolation=how), np.uint8)


def to_jpeg(pixels: RgbArray, quality: int) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[
        1
    ].tobytes()


def white_of(values: NDArray[Any]) -> float:
    """Return the full scale of the camera that gave these samples. Many put 10, 12 or 14 bits in a 16-bit file."""
    colours = values[..., : 3 if values.shape[2] >= 3 else 1]  # alpha spans all 16 bits even where the colours use 12
    brightest = float(np.nan_to_num(colours, posinf=0).max())
    if values.dtype.kind in "bf" and brightest < 2:
        return 1
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16, 32) if brightest < 2**bits), brightest)


def to_eight_bits(values: NDArray[Any], white: float) -> RgbArray:
    """Return RGB or RGBA for (rows, columns, samples) of grey or RGB, either with or without alpha."""
    if values.shape[2] < 3:
        values = values[..., [0, 0, 0, 1][: values.shape[2] + 2]]
    if values.dtype == np.uint8:
        return values
    whites = [white] * 3 + ([white_of(values[..., 3:])] if values.shape[2] == 4 else [])
    numbers = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    numbers *= 255 / np.array(whites, np.float32)
    return np.asarray(np.clip(numbers + 0.5, 0, 255), np.uint8)


def from_ycbcr(values: NDArray[Any]) -> RgbArray:
    """Convert 8-bit luma and chroma, in the full range that JPEG uses."""
    return np.asarray(cv2.cvtColor(np.ascontiguousarray(values[..., [0, 2, 1]]), cv2.COLOR_YCrCb2RGB), np.uint8)


def to_srgb(pixels: RgbArray, profile: bytes | None) -> RgbArray:
    if not profile or _transform(profile, "RGB") is None:
        return pixels
    return np.array(image_in_srgb(PIL.Image.fromarray(pixels), profile))


def image_in_srgb(image: PIL.Image.Image, profile: bytes | None) -> PIL.Image.Image:
    """Return an RGB, CMYK or grey image as RGB, through its colour profile."""
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None for sRGB itself, and for a profile that is damaged or made for another mode, which viewers ignore too."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return None
        # Without its cache of the last pixel, a transform may be shared between threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
