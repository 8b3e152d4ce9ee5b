"""What OME, ImageJ and tifffile write about a TIFF's pages: which make up one colour picture, and at what scale."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import numpy as np

from leukodiff.images.formats.channels import Channel

UM_PER_UNIT = {"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
IMAGEJ_UM_PER_UNIT = UM_PER_UNIT | {"micron": 1.0, "microns": 1.0, "\\u00B5m": 1.0}
NOT_FILM = re.compile(r"(slide ?)?(label|macro|overview|preview|thumbnail)( image)?", re.IGNORECASE)


@dataclass(frozen=True)
class Stack:
    """The pages of one image."""

    sizes: dict[str, int]  # of each axis, the slowest first; C is the channel
    pages: dict[int, int]  # the file's page, for each place along those axes that this file holds
    channels: list[Channel] = field(default_factory=list)
    mpp: float | None = None
    is_film: bool = True

    def by_channel(self) -> list[dict[int, int]]:
        """Return the page of each channel, for every place along the other axes."""
        axes, count = list(self.sizes), self.sizes.get("C", 1)
        step = math.prod(self.sizes[axis] for axis in axes[axes.index("C") + 1 :]) if count > 1 else 1
        places: dict[int, dict[int, int]] = defaultdict(dict)
        for place, page in sorted(self.pages.items()):
            channel = place // step % count
            places[place - channel * step][channel] = page
        return list(places.values())


def stacks_in(tiff: Any, pages: list[Any]) -> list[Stack]:
    """Return nothing for a description that makes no sense, since each page can still be counted by itself."""
    try:
        if tiff.is_ome:
            return list(_ome_stacks(ElementTree.fromstring(pages[0].description), len(pages)))
        if tiff.is_imagej:
            return [_imagej_stack(tiff.imagej_metadata, pages)]
        return list(_shaped_stacks(pages))
    except (ElementTree.ParseError, ValueError, KeyError, TypeError, ZeroDivisionError):
        return []


def _ome_stacks(root: ElementTree.Element, page_count: int) -> Iterator[Stack]:
    own = root.get("UUID")
    for image in root.iterfind("{*}Image"):
        for pixels in image.iterfind("{*}Pixels"):
            channels = pixels.findall("{*}Channel")
            sizes = {axis: int(pixels.attrib[f"Size{axis}"]) for axis in pixels.attrib["DimensionOrder"][:1:-1]}
            sizes["C"] = max(1, sizes["C"] // int(channels[0].get("SamplesPerPixel", 1) if channels else 1))
            pages: dict[int, int] = {}
            for data in pixels.iterfind("{*}TiffData"):
                if own and data.findtext("{*}UUID", own).strip() != own:  # in another file
                    continue
                first = int(data.get("IFD", 0))
                count = int(data.get("PlaneCount", data.get("NumPlanes", 1 if "IFD" in data.attrib else page_count)))
                place = 0
                for axis, size in sizes.items():
                    place = place * size + int(data.get(f"First{axis}", 0))
                count = min(count, math.prod(sizes.values()) - place, page_count - first)
                pages |= {place + step: first + step for step in range(count)}
            mpp = float(pixels.get("PhysicalSizeX", 0)) * UM_PER_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm"), 0)
            is_film = not NOT_FILM.fullmatch(image.get("Name", "").strip())
            yield Stack(sizes, pages, list(map(_ome_channel, channels)), mpp or None, is_film)


def _ome_channel(channel: ElementTree.Element) -> Channel:
    rgba = (int(channel.get("Color", -1)) % 2**32).to_bytes(4)
    return Channel(channel.get("Name", ""), tuple(rgba[:3]), float(channel.get("EmissionWavelength", 0)))


def _imagej_stack(facts: dict[str, Any], pages: list[Any]) -> Stack:
    labels = facts.get("Labels", [])
    # ImageJ's "RGB Stack" may be saved as three slices, named for their colours.
    as_slices = len(pages) == len(labels) == 3 and {label.lower() for label in labels} == {"red", "green", "blue"}
    counts = {"T": facts.get("frames", 1), "Z": facts.get("slices", 1), "C": facts.get("channels", 1)}
    sizes = {"C": 3} if as_slices else {axis: counts[axis] for axis in facts.get("order", "czt").upper()[::-1]}
    tables = [table[:, -1].tolist() for table in np.reshape(facts.get("LUTs", []), (-1, 3, 256))]
    channels = [
        Channel(labels[index] if index < len(labels) else "", tables[index] if index < len(tables) else None)
        for index in range(min(sizes["C"], len(pages)))
    ]
    count, length = pages[0].tags.valueof("XResolution", (1, 0))
    mpp = IMAGEJ_UM_PER_UNIT.get(facts.get("unit", ""), 0) * length / max(1, count)
    return Stack(sizes, {page: page for page in range(len(pages))}, channels, mpp or None)


def _shaped_stacks(pages: list[Any]) -> Iterator[Stack]:
    for first, page in enumerate(pages):
        if page.shaped_description and page.shaped_description.startswith("{"):
            facts = json.loads(page.shaped_description)
            sizes = dict(list(zip(facts.get("axes", ""), facts["shape"], strict=False))[: -page.ndim])
            count = min(math.prod(sizes.values()), len(pages) - first)
            if "C" in sizes:
                yield Stack(sizes, {step: first + step for step in range(count)})
