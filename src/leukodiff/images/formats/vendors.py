"""The scanner makers' own formats, through OpenSlide."""

from pathlib import Path

import numpy as np
import openslide

from leukodiff.cells import Box, RgbArray
from leukodiff.errors import InputError
from leukodiff.images.slide.levels import Contents, Level, Plane, paste


class OpenSlideLevel:
    def __init__(self, slide: openslide.OpenSlide, index: int) -> None:
        self._slide, self._index = slide, index
        self.width, self.height = slide.level_dimensions[index]
        across, down = (slide.properties.get(f"openslide.level[{index}].tile-{side}") for side in ("width", "height"))
        self.tile = int(across or 256), int(down or 256)

    def opened(self, name: str, finer: Level | None) -> Level:
        return self

    def paint(self, box: Box, canvas: RgbArray) -> None:
        shrink = self._slide.level_downsamples[self._index]
        corner = round(box.x * shrink), round(box.y * shrink)
        paste(np.asarray(self._slide.read_region(corner, self._index, (box.width, box.height))), canvas)


def read_with_openslide(path: Path) -> Contents:
    try:
        slide = openslide.OpenSlide(path)
    except openslide.OpenSlideUnsupportedFormatError as error:
        raise InputError(
            f"{path.name} is empty, only partly copied, or in no slide format that is known. "
            "Copy it again, or export it from the scanner as SVS or OME-TIFF."
        ) from error
    facts, profile = slide.properties, slide.color_profile
    plane = Plane(
        tuple(OpenSlideLevel(slide, index) for index in range(slide.level_count)),
        tiled=True,
        stated_mpp=float(facts.get("openslide.mpp-x", 0)) or None,
        icc_profile=profile.tobytes() if profile else None,
        origin=(int(facts.get("openslide.bounds-x", 0)), int(facts.get("openslide.bounds-y", 0))),
    )
    return Contents(f"{facts['openslide.vendor']} (OpenSlide)", [plane], slide.close, from_scanner=True)
