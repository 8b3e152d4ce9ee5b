"""Labelled pictures made ready for training: evenly lit, outlined where possible, and cached on disk."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Box, Mask, Point, RgbArray
from leukodiff.classes import DEBRIS, Label
from leukodiff.demo import DRAWABLE, draw_cell
from leukodiff.images.inputs import open_image
from leukodiff.learning.labelled import NAMES, LabelledPicture
from leukodiff.learning.network import colour_masks as masks
from leukodiff.smear.lighting import even_lighting
from leukodiff.smear.stain import to_density

FINEST_MPP = 0.2  # finer pictures are reduced to this
SCENE_UM = 52.0
CELL, NUCLEUS = 128, 255
DRAWN = "drawn"
# A granulocyte or monocyte whose nucleus spans more of its mask than this has lost pale cytoplasm.
LARGEST_CORE = {Label.NEUTROPHIL: 0.7, Label.EOSINOPHIL: 0.8, Label.MONOCYTE: 0.85}


@dataclass(frozen=True, eq=False)
class Scene:
    """The surroundings of one cell, or a whole field."""

    layers: NDArray[np.uint8]  # (rows, columns, 4): RGB, then the main cell's mask as 0, CELL or NUCLEUS
    mpp: float
    dataset: str
    split: str
    name: str | None  # the main cell's class; None for a whole field
    centre: Point
    nucleated: Sequence[Point] = ()  # every labelled nucleated cell
    strangers: Sequence[Point] = ()  # points on what may be unlabelled cells
    cell_known: bool = False  # otherwise the mask is only a rough cover
    nucleus_known: bool = False
    stain: Sequence[float] = ()  # the nucleus's optical density in R, G and B
    group: str = ""

    @property
    def label(self) -> Label | None:
        return NAMES[self.name][0] if self.name else None


def read_pixels(path: Path, mpp: float | None = None) -> tuple[RgbArray, float]:
    """Return a picture no finer than FINEST_MPP, and the factor by which it was resized."""
    image = open_image(path)
    zoom = min(1.0, mpp / FINEST_MPP) if mpp else 1.0
    size = (max(1, round(image.width * zoom)), max(1, round(image.height * zoom)))
    pixels = image.read(Box(0, 0, image.width, image.height), size)
    image.close()
    return pixels, zoom


def scenes_of(picture: LabelledPicture, full_mpp: float) -> Iterator[Scene]:
    raw, zoom = read_pixels(picture.path, full_mpp)
    mpp = full_mpp / zoom
    pixels = even_lighting(raw, mpp)
    height, width = pixels.shape[:2]
    middle = Point(width / 2, height / 2)
    centres = [Point(*(zoom * np.array(cell.box.centre))) if cell.box else middle for cell in picture.cells]
    nucleated = [centre for centre, cell in zip(centres, picture.cells, strict=True) if cell.label not in DEBRIS]
    given = np.zeros((height, width), np.uint8)
    if picture.mask and len(centres) == 1:
        given = np.asarray(
            cv2.resize(read_pixels(picture.mask)[0][..., 0], (width, height), interpolation=cv2.INTER_NEAREST_EXACT),
            np.uint8,
        )
    purple = masks.purpleness(pixels, mpp)
    level = float(np.median([masks.nuclear_level(purple, centre, mpp) for centre in nucleated] or [0.7]))
    strangers = _strangers(purple > 0.66 * level, nucleated, mpp) if picture.cells else []
    whole = Scene(np.dstack([pixels, given]), mpp, picture.dataset, picture.split, None, middle, nucleated, strangers)
    whole = replace(whole, group=picture.group)
    if not centres or min(height, width) * mpp > 1.5 * SCENE_UM:
        yield replace(whole, layers=np.dstack([pixels, np.zeros_like(given)]))
    for centre, cell in zip(centres, picture.cells, strict=True):
        yield _outlined(_around(replace(whole, name=cell.name, centre=centre), SCENE_UM))


def drawn_scenes(seed: int, each: int = 100) -> Iterator[Scene]:
    """The demo's drawn cells: the only ones whose nucleus masks are exact. They never enter validation."""
    rng = np.random.default_rng(seed)
    for label in DRAWABLE * each:
        pixels, mask = draw_cell(label, rng, FINEST_MPP)
        middle = Point(len(mask) / 2, len(mask) / 2)
        layers = np.dstack([even_lighting(pixels, FINEST_MPP), mask])
        yield _outlined(Scene(layers, FINEST_MPP, DRAWN, "train", label, middle, [middle]))


def _strangers(dark: Mask, known: Sequence[Point], mpp: float) -> list[Point]:
    dark = masks.opened(dark, 1.5 / mpp)
    for centre in known:
        dark &= ~masks.disc(dark.shape, centre, 7.5 / mpp)
    step = max(1, round(2.5 / mpp))
    return [Point(float(x * step), float(y * step)) for y, x in np.argwhere(dark[::step, ::step])]


def _around(scene: Scene, side_um: float) -> Scene:
    box = Box.around(scene.centre, side_um / scene.mpp)
    left, top = max(0, box.x), max(0, box.y)

    def moved(points: Sequence[Point]) -> list[Point]:
        return [Point(x - left, y - top) for x, y in points]

    return replace(
        scene,
        layers=scene.layers[top : box.y + box.height, left : box.x + box.width].copy(),
        centre=moved([scene.centre])[0],
        nucleated=moved(scene.nucleated),
        strangers=moved(scene.strangers),
    )


def _outlined(scene: Scene) -> Scene:
    """Fill in the main cell's mask, and move its centre to that of the mask."""
    if scene.label in DEBRIS:
        return scene
    near, mpp = _around(scene, 30.0), scene.mpp
    pixels, given = np.ascontiguousarray(near.layers[..., :3]), near.layers[..., 3]
    purple = masks.purpleness(pixels, mpp)
    rough = masks.rough_nucleus(purple, near.centre, mpp)
    if not rough.any():
        return scene
    cell = given > 0 if given.any() else masks.cell_mask(pixels, rough, mpp)
    largest_core = LARGEST_CORE.get(scene.label or Label.OTHER_LEUKOCYTE, 2.0)
    if cell is not None and not given.any() and masks.hull(rough).sum() > largest_core * cell.sum():
        cell = None
    nucleus = given == NUCLEUS if (given == NUCLEUS).any() else None
    if cell is not None and nucleus is None:
        nucleus = masks.nucleus_mask(purple, cell, masks.nuclear_level(purple, near.centre, mpp), mpp)

    cover = masks.grown(masks.hull(rough), 2.5 / mpp) if cell is None else cell
    mask = np.where((rough if nucleus is None else nucleus) & cover, NUCLEUS, CELL * cover)
    left, top = round(scene.centre.x - near.centre.x), round(scene.centre.y - near.centre.y)
    scene.layers[top : top + mask.shape[0], left : left + mask.shape[1], 3] = mask
    centre = scene.centre
    if cell is not None:
        y, x = np.argwhere(cell).mean(axis=0) + 0.5
        centre = Point(float(x + left), float(y + top))
    return replace(
        scene,
        centre=centre,
        nucleated=[centre if point == scene.centre else point for point in scene.nucleated],
        cell_known=cell is not None,
        nucleus_known=nucleus is not None,
        stain=np.median(to_density(pixels)[rough], axis=0).tolist(),
    )


def cached(stem: Path, make: Callable[[], Iterable[Scene]]) -> list[Scene]:
    """Return the scenes that `make` gives, mapped from disk so that they cost no memory of their own."""
    index, layers = stem.with_suffix(".json"), stem.with_suffix(".layers")
    if not index.exists():
        entries = []
        with layers.open("wb") as file:
            for scene in make():
                entries.append({**vars(scene), "layers": [file.tell(), *scene.layers.shape]})
                file.write(scene.layers.tobytes())
        draft = stem.with_suffix(".draft")
        draft.write_text(json.dumps(entries))
        draft.replace(index)
    flat = np.asarray(np.memmap(layers, np.uint8, "r"))
    scenes = []
    for entry in json.loads(index.read_text()):
        start, *shape = entry["layers"]
        view = flat[start : start + int(np.prod(shape))].reshape(shape)
        scenes.append(Scene(**{**entry, "layers": view, "centre": Point(*entry["centre"])}))
    return scenes
