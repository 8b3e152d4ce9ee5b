"""EXIF orientations, 1 to 8. leukodiff works on the upright picture, and QuPath shows the stored one."""

import cv2
import numpy as np

from leukodiff.cells import Polygon, RgbArray

# To set a picture upright: whether to swap its rows and columns, then to mirror x, then to mirror y.
STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def known(orientation: object) -> int:
    """Cameras also write 0 and other values, which viewers take for upright."""
    return next((value for value in STEPS if value == orientation), 1)


def upright(pixels: RgbArray, orientation: int) -> RgbArray:
    swap, mirror_x, mirror_y = STEPS[orientation]
    turned = cv2.transpose(pixels) if swap else pixels
    if mirror_x or mirror_y:
        turned = cv2.flip(turned, -1 if mirror_x and mirror_y else int(mirror_x))
    return np.asarray(turned, np.uint8)


def as_stored(points: Polygon, width: int, height: int, orientation: int) -> Polygon:
    """Return where each (x, y) of an upright picture of `width` and `height` lies in the stored one."""
    swap, *mirrored = STEPS[orientation]
    places = np.where(mirrored, np.array([width, height], points.dtype) - points, points)
    return places[:, ::-1] if swap else places
