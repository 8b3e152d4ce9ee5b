"""The nucleated cells: what each class looks like, and how one is drawn."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from leukodiff.cells import Floats
from leukodiff.classes import Label
from leukodiff.demo.sketch import Colour, Sketch, blur, density, inside, paint
from leukodiff.errors import InputError


def _lobes(sketch: Sketch, radius: float, count: int, share: float) -> Floats:
    """Lobes along a horseshoe, joined by a thread of chromatin. Together they cover `share` of the cell."""
    rng = sketch.rng
    ring, half_angle = 0.5 * radius, {2: 1.05, 3: 1.75, 4: 2.15}[count]
    shape = sketch.arc(ring * rng.uniform(0.85, 1.15), rng.uniform(0.2, 0.5), half_angle)
    for angle, part in zip(np.linspace(-half_angle, half_angle, count), rng.dirichlet([14] * count), strict=True):
        reach = ring * rng.uniform(0.85, 1.08)
        at = (reach * np.cos(angle), reach * np.sin(angle))
        lobe = sketch.oval(radius * (share * part) ** 0.5, at, rng.uniform(1.15, 1.7), angle + rng.normal(1.57, 0.35))
        shape = np.maximum(shape, lobe)
    return blur(shape + 0.16 * sketch.noise(1.5), 0.2)


def _segmented(sketch: Sketch, radius: float) -> Floats:
    return _lobes(sketch, radius, int(sketch.rng.choice([3, 3, 4])), 0.33)


def _bilobed(sketch: Sketch, radius: float) -> Floats:
    return _lobes(sketch, radius, 2, 0.34)


def _kidney(sketch: Sketch, radius: float) -> Floats:
    rng = sketch.rng
    body = sketch.oval(0.72 * radius, (0.12 * radius, 0), rng.uniform(1.15, 1.4), np.pi / 2)
    notch = sketch.oval(0.24 * radius, (-rng.uniform(0.3, 0.45) * radius, rng.normal(0, 0.6)), 2, rng.normal(0, 0.3))
    return blur(np.minimum(body, -notch) + 0.3 * sketch.noise(2.5), 0.35)


def _round(low: float, high: float) -> Callable[[Sketch, float], Floats]:
    """A round nucleus to one side, between `low` and `high` times as wide as its cell."""

    def shape(sketch: Sketch, radius: float) -> Floats:
        size = sketch.rng.uniform(low, high) * radius
        oval = sketch.oval(size, (0.6 * (radius - size), 0), sketch.rng.uniform(1, 1.15), np.pi / 2)
        return oval + 0.1 * sketch.noise(2.5)

    return shape


@dataclass(frozen=True)
class Granules:
    colour: Colour
    per_um2: float
    radius_um: float
    over_nucleus: float = 0  # how strongly they show on top of the nucleus


@dataclass(frozen=True)
class Look:
    diameter_um: tuple[float, float]
    cytoplasm: Colour
    nucleus: Colour
    nucleus_shape: Callable[[Sketch, float], Floats]
    clumping: float  # the contrast of coarse chromatin
    granules: tuple[Granules, ...] = ()
    blue_rim: float = 0.1  # how much the cytoplasm deepens towards its edge
    ragged_um: float = 0.12
    vacuoles_per_um2: float = 0
    nucleoli: int = 0


LOOKS = {
    Label.NEUTROPHIL: Look(
        (12, 14), (228, 204, 228), (76, 38, 136), _segmented, 0.28,
        (Granules((200, 155, 208), 2.5, 0.12), Granules((150, 100, 185), 0.35, 0.12)),
    ),
    Label.LYMPHOCYTE: Look((8.6, 10.6), (146, 148, 212), (72, 36, 136), _round(0.8, 0.88), 0.19, blue_rim=0.45),
    Label.MONOCYTE: Look(
        (14.5, 17), (172, 164, 214), (104, 60, 158), _kidney, 0.18,
        (Granules((150, 118, 200), 1.8, 0.12),), blue_rim=0.2, ragged_um=0.4, vacuoles_per_um2=0.05,
    ),
    Label.EOSINOPHIL: Look(
        (12.5, 14.5), (226, 178, 200), (84, 50, 148), _bilobed, 0.26,
        (Granules((196, 104, 140), 4, 0.27), Granules((160, 78, 135), 0.8, 0.15)),
    ),
    Label.BASOPHIL: Look(
        (10.5, 12.5), (200, 150, 210), (88, 44, 152), _kidney, 0.14,
        (Granules((52, 16, 112), 1.5, 0.3, over_nucleus=0.7),),
    ),
    Label.BLAST: Look(
        (14, 17.5), (138, 138, 216), (116, 62, 172), _round(0.83, 0.9), 0.03, blue_rim=0.5, ragged_um=0.25, nucleoli=3
    ),
    Label.NUCLEATED_RED_CELL: Look((8, 9.8), (186, 166, 204), (40, 16, 104), _round(0.52, 0.62), 0.07, ragged_um=0.25),
}  # fmt: skip
DRAWABLE = (*LOOKS, Label.SMUDGE)


@dataclass(frozen=True, eq=False)
class Figure:
    """One cell at the sketch's scale."""

    stain: Floats
    cell: Floats  # cover, from 0 to 1
    nucleus: Floats


def draw_nucleated(label: Label, rng: Generator) -> Figure:
    if label not in DRAWABLE:
        raise InputError(f"A {label} cannot be drawn. Choose from: {', '.join(DRAWABLE)}.")
    if label == Label.SMUDGE:
        return _smudge(rng)
    look = LOOKS[label]
    radius = rng.uniform(*look.diameter_um) / 2
    sketch = Sketch.blank(rng, 2.2 * radius + 3)
    body = sketch.oval(radius, stretch=rng.uniform(1, 1.15), turn=rng.uniform(0, np.pi))
    body += look.ragged_um * sketch.noise(3.5) + 0.04 * sketch.noise(0.6)
    nucleus = np.minimum(look.nucleus_shape(sketch, radius), body - 0.25)

    stain = paint(_cytoplasm(sketch, look, body), _chromatin(sketch, look, nucleus), inside(nucleus))
    for granules in look.granules:
        showing = 1 - (1 - granules.over_nucleus) * inside(nucleus)
        stain = paint(stain, density(granules.colour), sketch.dots(granules.per_um2, granules.radius_um) * showing)
    uptake = rng.normal(1, 0.05) * rng.normal(1, 0.02, 3).astype(np.float32)
    return Figure(stain * uptake * inside(body)[..., None], inside(body), inside(nucleus))


def _cytoplasm(sketch: Sketch, look: Look, body: Floats) -> Floats:
    depth = 1 + 0.08 * sketch.noise(1.6) + 0.1 * sketch.noise(0.3) + look.blue_rim * inside(0.5 - body, 0.6)
    depth *= 1 - 0.9 * sketch.dots(look.vacuoles_per_um2, 0.4)
    return np.asarray(depth[..., None] * density(look.cytoplasm), np.float32)


def _chromatin(sketch: Sketch, look: Look, nucleus: Floats) -> Floats:
    clumps = np.tanh(sketch.noise(0.8) + 0.6 * sketch.noise(0.45))
    membrane = inside(0.3 - nucleus, 0.25)
    depth = 1 + look.clumping * clumps + 0.14 * sketch.noise(0.3) + 0.16 * membrane
    # Green is absorbed nearly whole, so thin chromatin looks pinker as well as paler.
    stain = np.asarray(density(look.nucleus) * np.maximum(depth, 0.2)[..., None] ** [1.15, 1, 0.75], np.float32)
    for _ in range(look.nucleoli):
        x, y = sketch.rng.uniform(-3, 3, 2)
        nucleolus = sketch.oval(sketch.rng.uniform(0.7, 1.2), (x, y), 1.2) + 0.1 * sketch.noise(0.6)
        stain = paint(stain, density((132, 104, 200)), 0.75 * inside(nucleolus, 0.3))
    return stain


def _smudge(rng: Generator) -> Figure:
    """A bare nucleus, burst and dragged into strands by the spreader."""
    sketch = Sketch.blank(rng, 26)
    body = sketch.oval(rng.uniform(5.5, 7.5), stretch=rng.uniform(1.1, 1.6))
    body += 0.8 * sketch.noise(3.5) + 0.3 * sketch.noise(1)
    strands = np.exp(-3 * sketch.noise(1.3) ** 2)
    depth = (0.7 + 0.3 * strands + 0.1 * sketch.noise(0.3) + 0.1 * sketch.noise(4)) * inside(body - 0.2, 0.7)
    return Figure(np.asarray(depth[..., None] * density((150, 88, 180)), np.float32), inside(body), inside(body))
