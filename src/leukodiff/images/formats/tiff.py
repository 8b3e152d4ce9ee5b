"""SVS, OME-TIFF, ImageJ and plain TIFF. tifffile decodes JPEG tiles several times as fast as OpenSlide."""

import copy
import logging
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import tifffile

from leukodiff.errors import PictureError
from leukodiff.images.files import SLIDE_SUFFIXES
from leukodiff.images.formats.channels import FURTHER_CHANNELS, Channel, rgb_order
from leukodiff.images.formats.tiff_pixels import Page, is_cut_short, level_of
from leukodiff.images.formats.tiff_stacks import Stack, stacks_in
from leukodiff.images.orientation import known
from leukodiff.images.slide.levels import Contents, Plane, check_plane_count, damaged, same_shape
from leukodiff.images.stored import UNPACK, StoredFile
from leukodiff.images.stream import Stream

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # a damaged file gets one message, which is ours

UM_PER_RESOLUTION_UNIT = {2: 25400.0, 3: 1e4}
MASK = 4  # the bit of NewSubfileType that marks a page of transparency
OTHER_PLANES = "holds further focal planes, and only the scanner's own choice can be read in this format."
SPLIT_COLOURS = "holds only some of the colours of its picture. Export red, green and blue in one file."


def read_tiff(file: StoredFile) -> Contents:
    with file.stream() as stream:
        tiff = tifffile.TiffFile(stream.file, name=file.name, size=stream.size)
        if not len(tiff.pages):
            raise damaged(file.name, "it ends before its index")
        if _needs_openslide(tiff):
            return _through_openslide(file, tiff, stream)
        pages, cut_short = _pages(tiff, stream, file.name)
        check_plane_count(file.name, sum(page.imagedepth for page in pages))
        unread: list[str] = []
        planes = list(_planes(tiff, pages, stream, unread))
        if not planes:
            raise PictureError(file.name, unread[0]) if unread else damaged(file.name, "it holds no picture")
        format = "Aperio SVS" if tiff.is_svs else "OME-TIFF" if tiff.is_ome else "TIFF"
        noun = "image" if tiff.is_ome else "page"
        from_scanner = (tiff.is_svs and planes[0].tiled) or PurePath(file.name).suffix.lower() in SLIDE_SUFFIXES
        return Contents(format, planes, stream.close, noun, from_scanner, tuple(dict.fromkeys(unread)), cut_short)


def _needs_openslide(tiff: tifffile.TiffFile) -> bool:
    page = tiff.pages.first
    stitched = tiff.is_ndpi or tiff.is_scn or tiff.is_bif or tiff.is_philips or page.software.startswith("MedScan")
    return stitched or page.compression == tifffile.COMPRESSION.APERIO_JP2000_YCBC


def _through_openslide(file: StoredFile, tiff: tifffile.TiffFile, stream: Stream) -> Contents:
    from leukodiff.images.formats.vendors import read_with_openslide

    first = tiff.pages.first
    if file.member is not None:
        raise PictureError(file.name, f"a whole slide. {UNPACK}")
    if not tiff.is_ndpi and (fault := is_cut_short(first, stream)):  # an NDPI's offsets are not what they seem
        raise damaged(file.name, fault)
    stacked = first.imagedepth > 1 or (not tiff.is_scn and sum(page.shape == first.shape for page in tiff.pages) > 1)
    return replace(read_with_openslide(file.path), unread=(OTHER_PLANES,) if stacked else ())


def _pages(tiff: Any, stream: Stream, name: str) -> tuple[list[Page], bool]:
    """Return the pages, and whether the file promises more than it holds."""
    check_plane_count(name, len(tiff.pages))
    pages = []
    try:
        for page in tiff.pages:
            pages.append(page.aspage())
    except (tifffile.TiffFileError, struct.error):
        return pages, True
    first = pages[0]
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if len(pages) == 1 and promised > 1 and first.is_final:
        # Above 4 GB, ImageJ describes only the first page, and the others follow it.
        count = min(promised, max(1, (stream.size - first.dataoffsets[0]) // first.nbytes))
        check_plane_count(name, count)
        pages = [copy.copy(first) for _ in range(count)]
        for index, page in enumerate(pages):
            page.dataoffsets = tuple(offset + index * first.nbytes for offset in first.dataoffsets)
        return pages, count < promised
    # The last page points to no other. tifffile stops without a word at a pointer beyond the end.
    pointer = stream.read_at(tiff.pages.next_page_offset or 0, tiff.tiff.offsetsize)
    return pages, any(pointer) or not pages[-1].tags


def _planes(tiff: Any, pages: list[Page], stream: Stream, unread: list[str]) -> Iterator[Plane]:
    """Yield a plane for every page or set of colour pages, and add to `unread` the cause for any that is no plane."""
    stacks = stacks_in(tiff, pages)
    described = {page for stack in stacks for page in stack.pages.values()}
    rest = [index for index in range(len(pages)) if index not in described]
    if tiff.is_svs and pages[0].is_tiled:
        rest = [index for index in rest if pages[index].is_tiled]  # the others are the thumbnail, label and macro
    stacks.append(Stack({}, dict(enumerate(rest)), mpp=_aperio_mpp(pages[0]) if tiff.is_svs else None))
    any_film = any(stack.is_film and stack.pages for stack in stacks)
    for stack in stacks:
        for group in _colour_groups(stack, pages, unread) if stack.is_film or not any_film else ():
            first = group[0]
            if first.subfiletype & MASK or not first.imagewidth or not first.imagelength:
                continue
            reductions = zip(*([sub.aspage() for sub in page.pages or ()] for page in group), strict=False)
            levels = [group, *sorted(filter(lambda subs: _is_level(subs[0], first), reductions), key=_widest_first)]
            for depth in range(first.imagedepth):
                yield Plane(
                    tuple(level_of(level, stream, depth) for level in levels if depth < level[0].imagedepth),
                    tiled=first.is_tiled,
                    stated_mpp=stack.mpp,
                    dpi_mpp=_dpi_mpp(first),
                    icc_profile=first.iccprofile or (pages[0].iccprofile if first.shape == pages[0].shape else None),
                    origin=_bounds_corner(first) if first.is_tiled and not (tiff.is_svs or tiff.is_ome) else (0, 0),
                    orientation=known(first.tags.valueof("Orientation")),
                    reduced=first.is_reduced or (tiff.is_svs and first.imagewidth < pages[0].imagewidth),
                )


def _colour_groups(stack: Stack, pages: list[Page], unread: list[str]) -> Iterator[list[Page]]:
    """Yield each page that is a picture by itself, and each red, green and blue page together."""
    count = min(stack.sizes.get("C", 1), 64)
    order = rgb_order([*stack.channels, *[Channel()] * count][:count]) if count > 1 else None
    for channels in stack.by_channel():
        group = {channel: pages[page] for channel, page in channels.items()}
        if order is None or any(page.samplesperpixel > 1 for page in group.values()):
            yield from ([page] for page in group.values())
        elif not set(order) <= set(group):
            unread.append(SPLIT_COLOURS)
        else:
            unread += [FURTHER_CHANNELS] * (len(group) > 3)
            yield [group[channel] for channel in order]


def _is_level(page: Page, full: Page) -> bool:
    sizes = [(one.imagewidth, one.imagelength) for one in (page, full)]
    return sizes[0] < sizes[1] and same_shape(*sizes) and not page.subfiletype & MASK


def _widest_first(pages: tuple[Page, ...]) -> int:
    return -int(pages[0].imagewidth)


def _bounds_corner(page: Page) -> tuple[int, int]:
    """OpenSlide, and so QuPath, bounds a plain TIFF by the tiles that it holds."""
    columns, rows = math.ceil(page.imagewidth / page.tilewidth), math.ceil(page.imagelength / page.tilelength)
    held = np.flatnonzero(page.databytecounts[: rows * columns])
    return (
        (int((held % columns).min()) * page.tilewidth, int(held[0] // columns) * page.tilelength)
        if len(held)
        else (0, 0)
    )


def _aperio_mpp(page: Page) -> float | None:
    found = re.search(r"\|MPP = (\d*[.,]?\d+)", page.description)
    return float(found[1].replace(",", ".")) or None if found else None


def _dpi_mpp(page: Page) -> float | None:
    count, length = page.tags.valueof("XResolution", (0, 0))
    if count <= length:  # 1/1 is what a writer puts for "unknown"
        return None
    return float(UM_PER_RESOLUTION_UNIT.get(page.resolutionunit, 0) * length / count) or None
