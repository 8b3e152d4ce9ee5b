"""Which planes of a file show the same film: its reduced levels, and the focal planes of one field.

The pixels decide. ImageJ calls any stack's pages focal planes, and a plain TIFF says nothing of its pages at all.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Box, Floats, Point
from leukodiff.errors import InputError
from leukodiff.images.slide.levels import Contents, Plane, same_shape
from leukodiff.images.slide.pyramid import Slide

Grey = NDArray[np.uint8]

VIEW_PX = 1024  # on which sharpness is judged
SPOTS = 4  # each way, in the view of a large plane
MATCH_PX, BLOCK_PX = 256, 16  # two views are compared at this size, in blocks about as small as a cell
DETAIL_PX = 1.2  # the scale of what is compared: the edges of red cells, and not the lighting
DEFOCUS_PX = (0, 0.7, 1.1, 1.6, 2.2, 3, 4, 5.5, 7)
DRIFT_PX = -3, 3  # by which a stage may move while it focuses
FAINTEST_DETAIL = 0.6  # in grey levels; a block with less is bare
USUAL_MISMATCH, WORST_MISMATCH = 0.12, 0.5  # at most, among the blocks of one field
ROUGH_MISMATCH = 0.4
ALIKE = 0.5  # the correlation from afar above which two planes are compared closely
WHOLE_VIEW_PIXELS = 25 * 10**6  # a larger plane is judged at spots
NO_ORIGINAL = "holds an image that it calls a reduced copy, but of no other that it holds. That was not read."


def with_levels_joined(contents: Contents) -> Contents:
    """Make each smaller copy of another plane one of its levels, or drop it if it cannot serve as one."""
    planes: list[Plane] = []
    unread, widest = contents.unread, 0
    for plane in sorted(contents.planes, key=lambda plane: plane.reduced):
        larger = enumerate(planes) if plane.size[0] < widest else ()
        lacking = [index for index, other in larger if _shrink_between(plane, other)]
        if plane.reduced and len(lacking) == 1:
            owner: int | None = lacking[0]
        else:  # focal planes are stored level by level, and scenes one after another
            likely = dict.fromkeys(lacking[:4] + lacking[-4:])
            owner = next((index for index in likely if _is_reduction(plane, planes[index], contents)), None)
        if owner is not None:
            if plane.tiled == planes[owner].tiled and same_shape(plane.size, planes[owner].size):
                planes[owner] = replace(planes[owner], levels=planes[owner].levels + plane.levels)
        elif not plane.reduced or plane.size[0] >= widest:
            planes.append(plane)
            widest = max(widest, plane.size[0])
        elif plane.tiled and NO_ORIGINAL not in unread:  # an untiled one is a thumbnail or a label
            unread += (NO_ORIGINAL,)
    return replace(contents, planes=planes, unread=unread)


def distinct_fields(contents: Contents) -> list[list[int]]:
    """Return the indices of the planes, grouped by the field or scene that they show, with the sharpest first."""
    by_size = defaultdict(list)
    for index, plane in enumerate(contents.planes):
        by_size[plane.size].append(index)
    fields = []
    for indices in by_size.values():
        if len(indices) == 1:
            fields.append(indices)
            continue
        planes = [contents.planes[index] for index in indices]
        fields += [[indices[member] for member in group] for group in _grouped(len(planes), _viewer(planes, contents))]
    return sorted(fields, key=min)


def sharpest(planes: Sequence[Plane], contents: Contents) -> Plane:
    """Choose among planes of one size."""
    if len(planes) == 1:
        return planes[0]
    view = _viewer(planes, contents)
    return planes[max(range(len(planes)), key=lambda index: _sharpness(view(index)))]


def _mismatches(sharper: Grey, softer: Grey) -> Iterator[Floats]:
    """For each amount of defocus, yield how far `softer` is from `sharper` in each block that shows anything.

    0 is the same detail, and 1 unrelated detail. Nothing is yielded if both are bare.
    """
    side = min(MATCH_PX, *sharper.shape, *softer.shape)
    first, second = (_resized(view, side).astype(np.float32) for view in (sharper, softer))
    first *= (second.mean() + 1) / (first.mean() + 1)
    detail = _detail(second, DETAIL_PX)
    drift = (
        np.clip(cv2.phaseCorrelate(_detail(first, 2 * DETAIL_PX), _detail(second, 2 * DETAIL_PX))[0], *DRIFT_PX)
        if side > 8
        else (0, 0)
    )
    moved = cv2.warpAffine(first, np.column_stack([np.eye(2), drift]), (side, side), borderMode=cv2.BORDER_REFLECT)

    # From afar, any two cells alone on bare glass are alike, so those must match finely.
    busy = np.mean(_energy(_detail(first, DETAIL_PX), max(1, side // BLOCK_PX)) > (2 * FAINTEST_DETAIL) ** 2) > 0.5
    for blur in DEFOCUS_PX:
        blurred = cv2.GaussianBlur(moved, (0, 0), blur) if blur else moved
        if blur and detail.std() > 1.5 * _detail(blurred, DETAIL_PX).std() + FAINTEST_DETAIL / 2:
            return  # `softer` is not as soft as that
        # Defocus is no Gaussian blur, and may even invert fine detail. So only what is coarser than it is compared.
        scale = max(DETAIL_PX, blur) if busy else DETAIL_PX
        expected, seen = _detail(blurred, scale), _detail(second, scale)
        blocks = max(1, round(side / BLOCK_PX * (DETAIL_PX / scale) ** 0.5))
        both = _energy(expected, blocks) + _energy(seen, blocks)
        if (shown := both > 2 * FAINTEST_DETAIL**2).any():
            yield np.asarray(_energy(expected - seen, blocks) / (both + 2 * FAINTEST_DETAIL**2), np.float32)[shown]


def _energy(detail: Floats, blocks: int) -> Floats:
    """Return the mean square in each block, less the margin that drift may have filled."""
    margin = min(DRIFT_PX[1], len(detail) // 4)
    inner = detail[margin : len(detail) - margin, margin : len(detail) - margin]
    return np.asarray(cv2.resize(inner**2, (blocks, blocks), interpolation=cv2.INTER_AREA), np.float32)


def _same_field(sharper: Grey, softer: Grey) -> bool:
    """Every part must agree, because different fields share the rim of an eyepiece, a reticle and a scale bar."""
    return any(
        blocks.max() < WORST_MISMATCH and np.median(blocks) < USUAL_MISMATCH for blocks in _mismatches(sharper, softer)
    )


def _shrink_between(plane: Plane, larger: Plane) -> float | None:
    """Return how many times `plane` is reduced, if its size is that of a level which `larger` still lacks."""
    if plane.size[0] >= 0.9 * larger.levels[-1 if plane.tiled == larger.tiled else 0].width:
        return None
    ratios = np.divide(larger.size, plane.size)
    if same_shape(plane.size, larger.size):
        return float(ratios[0])
    # Some programs pad every level to whole tiles.
    shrink = 2 ** round(np.log2(ratios.max()))
    padded = (np.abs(plane.size - np.divide(larger.size, shrink)) <= plane.levels[0].tile).all()
    return shrink if plane.tiled and shrink > 1 and padded else None


def _is_reduction(plane: Plane, larger: Plane, contents: Contents) -> bool:
    """Compare the first of a few places that shows anything. A bare plane has no cell to lose."""
    ratio = _shrink_between(plane, larger) or 1
    side = min(MATCH_PX, *plane.size, max(64, 2048 * plane.size[0] // larger.levels[-1].width))
    try:
        small, large = Slide.of("", plane, contents), Slide.of("", larger, contents)
        for across, down in product((0.5, 0.2, 0.8), repeat=2):
            box = Box(round((small.width - side) * across), round((small.height - side) * down), side, side)
            wide = Box(*(round(value * ratio) for value in box))
            views = large.read(wide, (side, side))[..., 1], small.read(box, (side, side))[..., 1]
            # Levels that were made by skipping pixels match only roughly.
            for blocks in _mismatches(*views):
                return bool(np.median(blocks) < ROUGH_MISMATCH)
    except InputError:
        pass  # damaged, which is said when it is read
    return plane.tiled or plane.reduced


def _grouped(count: int, view: Callable[[int], Grey]) -> list[list[int]]:
    """Compare each plane closely with the one earlier plane that looks most like it from afar."""
    sharpness, sketches = np.zeros(count), np.zeros((count, 32 * 32), np.float32)
    group_of: list[list[int]] = []
    groups = []
    for index in range(count):
        sharpness[index] = _sharpness(view(index))
        sketch = _detail(_resized(view(index), 32).astype(np.float32), 0.6).ravel()
        sketches[index] = sketch / (np.linalg.norm(sketch) + 1e-6)
        likeness = sketches[:index] @ sketches[index]
        twin = int(likeness.argmax()) if index and likeness.max() > ALIKE else None
        if twin is not None and _same_field(*map(view, sorted((twin, index), key=lambda one: -sharpness[one]))):
            group_of.append(group_of[twin])
        else:
            group_of.append([])
            groups.append(group_of[-1])
        group_of[index].append(index)
    return [sorted(group, key=lambda index: -sharpness[index]) for group in groups]


def _viewer(planes: Sequence[Plane], contents: Contents) -> Callable[[int], Grey]:
    """Return a function that shows each of `planes` in the same way: whole, or as a patchwork of spots of its film."""
    width, height = planes[0].size
    spots = lru_cache(partial(_film_spots, planes[0], contents))

    @lru_cache(maxsize=4)
    def view(index: int) -> Grey:
        try:
            slide = Slide.of("", replace(planes[index], icc_profile=None), contents)
            if width * height <= WHOLE_VIEW_PIXELS:
                return slide.read(Box(0, 0, width, height), (min(width, VIEW_PX), min(height, VIEW_PX)))[..., 1]
            side = VIEW_PX // SPOTS
            patches = [slide.read(Box.around(spot, side), (side, side))[..., 1] for spot in spots()]
            return np.block([patches[start : start + SPOTS] for start in range(0, len(patches), SPOTS)])
        except InputError:  # a damaged plane matches no other, and so is named when it is counted
            return np.zeros((1, 1), np.uint8)

    return view


def _film_spots(plane: Plane, contents: Contents) -> list[Point]:
    """Choose spots where there is stain, however small a share of the slide that is."""
    slide = Slide.of("", plane, contents)
    green = slide.read(Box(0, 0, slide.width, slide.height), (64, 64))[..., 1].ravel()
    stained = np.flatnonzero((green < 0.97 * np.percentile(green, 98)) & (green > 20))
    pool = stained if len(stained) else np.arange(green.size)
    rows, columns = np.divmod(np.resize(np.random.default_rng(0).permutation(pool), SPOTS**2), 64)
    return list(map(Point, (columns + 0.5) * slide.width / 64, (rows + 0.5) * slide.height / 64))


def _sharpness(view: Grey) -> float:
    """The share of fine detail, a little coarser than noise, so that it does not depend on the exposure."""
    values = view.astype(np.float32)
    return float(_detail(values, 1).std() / (values.mean() + 1))


def _detail(values: NDArray[np.generic], sigma: float) -> Floats:
    fine, coarse = (cv2.GaussianBlur(np.asarray(values, np.float32), (0, 0), size) for size in (sigma, 2.5 * sigma))
    return np.asarray(cv2.subtract(fine, coarse), np.float32)


def _resized(view: Grey, side: int) -> Grey:
    return np.asarray(cv2.resize(view, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
