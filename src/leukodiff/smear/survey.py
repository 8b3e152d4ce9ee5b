"""A first look at a slide: an overview, and close looks at a few places from its palest to its darkest."""

import math
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from leukodiff.cells import Box, Floats, Mask, Point, RgbArray
from leukodiff.images.slide import Slide
from leukodiff.smear.tiling import Map, tiles

OVERVIEW_PX = 1800  # at most, along the longer side
STRIPS = 4  # in which the overview is read, so that threads can share it
PIECE_PX = 2048  # in which the edge of a film is read in full,
MOST_EDGE_PIXELS = 600 * 10**6  # if it takes no more than this
FAINTEST_FILM = 0.97  # the most green light that any part of a film lets through
PROBE_PX = 512
PROBES = 16
FIELDS = 6  # the probes that are kept, for the scale and for a method's thresholds
NO_DATA = 12  # converters write black where nothing was scanned, and no stain is that dark
FAINTEST_CELL = 0.95  # the most green light that a red cell lets through
USUAL_CELL = 0.65  # and what is assumed where no single one shows
FIT = 0.38  # see `_unfitness`


@dataclass(frozen=True, eq=False)
class Probe:
    box: Box
    pixels: RgbArray
    light: Floats  # the colour of its brightest parts
    cover: float  # the share that is stained
    patchiness: float  # how much that share differs from part to part
    stained: float  # the green value of that share


@dataclass(frozen=True, eq=False)
class Survey:
    width: int
    height: int
    overview: RgbArray
    scanned: Mask  # over the overview
    glass: Floats  # the colour of bare glass
    red_cell: float  # the share of green light that passes through one red cell
    fields: tuple[Probe, ...]  # the best views of single red cells


def survey_slide(slide: Slide, parallel: Map = map) -> Survey:
    """Needs no scale, since that is to be checked on the fields which this finds."""
    overview = _overview(replace(slide, background=(0, 0, 0)), parallel)
    black = cv2.inRange(overview, np.zeros(3, int), np.full(3, NO_DATA))
    scanned = cv2.dilate(black, np.ones((3, 3))) == 0  # the rim is part black

    probes = list(parallel(partial(_probe, slide), _places(overview, scanned, slide)))
    # Between the cells of the thick end there is stained plasma, so only the brighter probes show glass.
    by_light = sorted(probes, key=lambda probe: probe.light[1])
    glass = np.maximum(by_light[len(by_light) * 3 // 4].light, 1)
    fields = sorted(probes, key=lambda probe: _unfitness(probe, float(glass[1])))[:FIELDS]
    fit = [probe for probe in fields if _unfitness(probe, float(glass[1])) < FIT]
    passed = np.median([probe.stained for probe in fit]) / glass[1] if fit else USUAL_CELL
    red_cell = float(np.clip(passed, 0.05, FAINTEST_CELL))
    overview[~scanned] = 255
    return Survey(slide.width, slide.height, overview, scanned, glass, red_cell, tuple(fit or fields[:3]))


def _overview(slide: Slide, parallel: Map) -> RgbArray:
    """Reduce a stored level a whole number of times, which is up to ten times as fast as by any other ratio."""
    level = slide.level_for(max(slide.width, slide.height) / OVERVIEW_PX)
    shrink = slide.shrink_of(level) * math.ceil(max(level.width, level.height) / OVERVIEW_PX)
    width, height = max(1, int(slide.width / shrink)), max(1, int(slide.height / shrink))

    def view(part: Box) -> tuple[Box, tuple[int, int]]:
        return Box(*(round(value * shrink) for value in part)), (part.width, part.height)

    def read(part: Box) -> RgbArray:
        return slide.read(*view(part))

    step = math.ceil(height / STRIPS)
    strips = [Box(0, top, width, min(step, height - top)) for top in range(0, height, step)]
    overview = np.concatenate(list(parallel(read, strips)))
    # A slide with no reduced levels is only sampled, which blurs away the edges of a small film. So read those in full.
    if blur := slide.blur_of(*view(strips[0])) / shrink:
        side, decoded = max(1, int(PIECE_PX * slide.shrink_of(level) / shrink)), slide.shrink_of(level) / shrink
        pieces = _along_the_edge(overview, blur, side)
        if len(pieces) * (side / decoded) ** 2 <= MOST_EDGE_PIXELS:
            for piece, pixels in zip(pieces, parallel(read, pieces), strict=True):
                overview[piece.y : piece.y + piece.height, piece.x : piece.x + piece.width] = pixels
    return overview


def _along_the_edge(overview: RgbArray, blur: float, side: int) -> list[Box]:
    """Return the squares within `blur` of the film's edge; none if the film is too large for that to matter."""
    green = np.ascontiguousarray(overview[..., 1])
    stained = ((green < FAINTEST_FILM * np.percentile(green, 90)) & (green > NO_DATA)).view(np.uint8)
    near = cv2.dilate(stained, np.ones((2 * round(blur / 2) + 1,) * 2, np.uint8))
    edge = near > cv2.erode(stained, np.ones((2 * round(1.5 * blur) + 1,) * 2, np.uint8))
    if np.count_nonzero(edge) < np.count_nonzero(near) / 2:
        return []
    squares = tiles(green.shape[1], len(green), side)
    return [box for box in squares if edge[box.y : box.y + box.height, box.x : box.x + box.width].any()]


def _places(overview: RgbArray, scanned: Mask, slide: Slide) -> list[Point]:
    """Choose places of every darkness, however small a share of the slide the film takes."""
    size = max(1, min(96, slide.width // PROBE_PX)), max(1, min(96, slide.height // PROBE_PX))
    green = cv2.resize(overview[..., 1], size, interpolation=cv2.INTER_AREA).ravel()
    whole = cv2.resize(scanned.astype(np.float32), size, interpolation=cv2.INTER_AREA).ravel()
    blocks = np.flatnonzero(whole >= 0.99 * whole.max())
    blocks = np.random.default_rng(0).permutation(blocks)  # so that equals come from all over the slide
    blocks = blocks[np.argsort(green[blocks], kind="stable")]
    film = blocks[green[blocks] < FAINTEST_FILM * green[blocks[len(blocks) * 98 // 100]]]
    # Most of a film is too thick, so the paler end is sampled more closely.
    ranks = 1 - np.linspace(0.12, 0.97, PROBES - 1) ** 1.5
    pool = film if len(film) else blocks
    chosen = np.unique([*pool[(ranks * len(pool)).astype(int)], blocks[len(blocks) * 98 // 100]])
    rows, columns = np.divmod(chosen, size[0])
    return list(map(Point, (columns + 0.5) * slide.width / size[0], (rows + 0.5) * slide.height / size[1]))


def _probe(slide: Slide, place: Point) -> Probe:
    box = slide.tile_aligned(place, PROBE_PX)
    pixels = slide.read(box, (box.width, box.height))
    colours = np.ascontiguousarray(pixels[::2, ::2]).reshape(-1, 3)
    green = np.ascontiguousarray(colours[:, 1])
    # Nuclei are clipped away, or in leukaemia the split would fall between them and the red cells.
    darkest, bright = np.percentile(green, [12, 92])
    split, _ = cv2.threshold(np.maximum(green, np.uint8(darkest)), 0, 255, cv2.THRESH_OTSU)
    is_stained = green <= max(split, darkest)
    covers = cv2.resize(
        is_stained.reshape(pixels[::2, ::2].shape[:2]).astype(np.float32), (3, 3), interpolation=cv2.INTER_AREA
    )
    light = colours[green >= 0.97 * bright].mean(axis=0, dtype=np.float32)
    return Probe(box, pixels, light, float(covers.mean()), float(covers.std()), float(np.median(green[is_stained])))


def _unfitness(probe: Probe, glass: float) -> float:
    """0 for a probe that is red cells and bare glass, evenly mixed; 1 or more for one that shows no cells."""
    murk = max(0.0, 1 - float(probe.light[1]) / glass)
    return (
        abs(probe.cover - 0.45) + probe.patchiness + 3 * murk + (probe.stained > FAINTEST_CELL * float(probe.light[1]))
    )
