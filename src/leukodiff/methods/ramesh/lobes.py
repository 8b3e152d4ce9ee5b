"""Step one: is the nucleus segmented? Shape and colour rules first, then geometric rules on its boundary."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Mask
from leukodiff.methods import masks
from leukodiff.methods.fitted import Reals

ROUNDNESS_LIMIT = 0.75  # λ1
SOLIDITY_LIMIT = 0.85  # λ2
PINK_LIMIT = 0.3  # λ3
CORNER_RATIO = 1.5  # R
OPPOSITE_LIMIT = 0.0  # Th1
PERPENDICULAR_LIMIT = 0.4  # Th2
SMOOTHING_PX = 1.5

Indices = NDArray[np.intp]  # places along a boundary; an edge is a row of two


@dataclass(frozen=True, eq=False)
class Boundary:
    """A closed, smoothed curve."""

    points: Reals  # (n, 2) as x, y
    tangents: Reals  # of unit length
    curvature: Reals


def trace(contour: NDArray[np.int32]) -> Boundary:
    """Smooth a contour, and take its curvature by the paper's equation 1."""
    z = _smoothed(contour)
    first, second = (z[3:-1] - z[1:-3]) / 2, z[3:-1] - 2 * z[2:-2] + z[1:-3]
    speed = np.maximum(np.abs(first), 1e-6)
    curvature = (first.real * second.imag - first.imag * second.real) / speed**3
    return Boundary(z[2:-2].view(np.float64).reshape(-1, 2), (first / speed).view(np.float64).reshape(-1, 2), curvature)


def perimeter_of(contour: NDArray[np.int32]) -> float:
    """Return the length of the smoothed contour."""
    points = _smoothed(contour)[2:-2].view(np.float64).reshape(-1, 2)
    # Half a pixel all round lies outside a line through the boundary pixels' middles.
    return cv2.arcLength(points.astype(np.float32), closed=True) + np.pi


def _smoothed(contour: NDArray[np.int32]) -> NDArray[np.complex128]:
    """Return the points as x + iy, with two more before the first and after the last."""
    kernel = _gaussian()
    margin = len(kernel) // 2 + 2
    wrapped = contour.take(np.arange(-margin, len(contour) + margin), axis=0, mode="wrap").astype(np.float64)
    return np.asarray(np.convolve(wrapped.view(np.complex128).ravel(), kernel, "valid"), np.complex128)


@cache
def _gaussian() -> Reals:
    return np.asarray(cv2.getGaussianKernel(2 * round(4 * SMOOTHING_PX) + 1, SMOOTHING_PX), np.float64).ravel()


def roundness(area: float, perimeter: float) -> float:
    """Equation 3: 1 for a circle."""
    return 4 * np.pi * area / perimeter**2


def curvature_maxima(curvature: Reals) -> Indices:
    """Return the maxima of |curvature| that stand out from the mean between the minima on either side (equation 2)."""
    size = np.abs(curvature)
    before, after = np.roll(size, 1), np.roll(size, -1)
    maxima, minima = (
        np.flatnonzero((size > before) & (size >= after)),
        np.flatnonzero((size < before) & (size <= after)),
    )
    if not len(minima):
        return minima
    minima = np.concatenate([minima[-1:] - len(size), minima, minima[:1] + len(size)])
    following = np.searchsorted(minima, maxima)
    starts, ends = minima[following - 1], minima[following]
    running = np.concatenate([[0], np.cumsum(np.tile(size, 3))])
    means = (running[ends + len(size) + 1] - running[starts + len(size)]) / (ends - starts + 1)
    return np.asarray(maxima[size[maxima] > CORNER_RATIO * means])


def delaunay_edges(boundary: Boundary, corners: Indices) -> Indices:
    points = boundary.points[corners].astype(np.float32)
    # The triangulation starts from a far triangle around this square; a wide one keeps the edges of the hull.
    mesh = cv2.Subdiv2D((-10_000, -10_000, 20_000, 20_000))
    corner_at = {(x, y): corner for (x, y), corner in zip(points.tolist(), corners.tolist(), strict=True)}
    for point in corner_at:
        mesh.insert(point)
    ends = np.reshape(mesh.getEdgeList(), (-1, 4)).tolist()
    edges = [(corner_at.get((x1, y1)), corner_at.get((x2, y2))) for x1, y1, x2, y2 in ends]
    return np.array([edge for edge in edges if None not in edge], np.intp).reshape(-1, 2)


def inside_nucleus(edges: Indices, boundary: Boundary, nucleus: Mask) -> Indices:
    """Drop the edges that cross the background or the boundary."""
    starts, ends = boundary.points[edges[:, :1]], boundary.points[edges[:, 1:]]
    along = np.rint(starts + (ends - starts) * np.linspace(0.15, 0.85, 24)[:, None]).astype(np.intp)
    return np.asarray(edges[nucleus[along[..., 1], along[..., 0]].all(axis=1)])


def opposite_tangents(edges: Indices, boundary: Boundary) -> Indices:
    """Keep the edges at whose ends the boundary runs in opposite directions."""
    return np.asarray(edges[boundary.tangents[edges].prod(axis=1).sum(axis=1) <= OPPOSITE_LIMIT])


def perpendicular(edges: Indices, boundary: Boundary) -> Indices:
    """Keep the edges that meet the boundary squarely at both ends."""
    vectors = boundary.points[edges[:, 1:]] - boundary.points[edges[:, :1]]
    cosines = (boundary.tangents[edges] * vectors).sum(axis=2) / np.linalg.norm(vectors, axis=2)
    return np.asarray(edges[np.abs(cosines).max(axis=1) <= PERPENDICULAR_LIMIT])


def same_curvature(edges: Indices, boundary: Boundary) -> Indices:
    """Keep the edges at whose ends the boundary bends the same way."""
    return np.asarray(edges[boundary.curvature[edges].prod(axis=1) >= 0])


def geometric_rules(boundary: Boundary, nucleus: Mask) -> Iterator[tuple[str, Indices]]:
    """Yield the edges that are left after each step. Any left at the end part two lobes."""
    yield "Delaunay edges", (edges := delaunay_edges(boundary, curvature_maxima(boundary.curvature)))
    yield "Inside the nucleus", (edges := inside_nucleus(edges, boundary, nucleus))
    yield "Opposite tangents", (edges := opposite_tangents(edges, boundary))
    yield "Square to the boundary", (edges := perpendicular(edges, boundary))
    yield "Same curvature", same_curvature(edges, boundary)


def is_segmented(nucleus: Mask, pink_share: float) -> tuple[bool, str]:
    """Return the answer and the rule that gave it. `pink_share` is the share of the cell that is red or pink."""
    parts = masks.contours(nucleus)
    if pink_share > PINK_LIMIT:
        return True, "the cell is pink"
    if len(parts) != 1:
        return len(parts) > 1, f"the nucleus has {len(parts)} parts"
    area = masks.area_of(nucleus)
    if roundness(area, perimeter_of(parts[0])) > ROUNDNESS_LIMIT:
        return False, "the nucleus is round"
    if area / masks.area_of(masks.hull_of(parts, nucleus.shape)) > SOLIDITY_LIMIT:
        return False, "the nucleus is convex"
    *_, (_, edges) = geometric_rules(trace(parts[0]), nucleus)
    return len(edges) > 0, f"{len(edges)} of the edges passed the geometric rules"
