"""The statistics of agreement between paired measurements: `x` is the manual count and `y` is ours."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Z = 1.959964  # two-sided 95%
MIN_PAIRS = 3


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # 95% limits; None where the data set none
    high: float | None


@dataclass(frozen=True)
class Regression:
    slope: Estimate
    intercept: Estimate


@dataclass(frozen=True)
class Differences:
    bias: Estimate
    lower_limit: float  # of agreement: 95% of differences lie between the two
    upper_limit: float


def passing_bablok(x: Values, y: Values) -> Regression | None:
    """Return the line of Passing and Bablok (1983), or None where the points fix no line."""
    if len(x) < MIN_PAIRS:
        return None
    slopes = np.concatenate([_slopes(x[i + 1 :] - x[i], y[i + 1 :] - y[i]) for i in range(len(x) - 1)])
    slopes.sort()
    total, below = len(slopes), int(np.searchsorted(slopes, -1))

    def ranked(rank: int) -> float | None:
        """Ranks count from 1, and start after the slopes below -1: that makes x and y interchangeable."""
        inside = rank >= 1 and rank + below <= total and math.isfinite(slopes[rank + below - 1])
        return float(slopes[rank + below - 1]) if inside else None

    def intercept(slope: float | None) -> float | None:
        return None if slope is None else float(np.median(y - slope * x))

    first, second = ranked((total + 1) // 2), ranked(total // 2 + 1)
    if first is None or second is None:
        return None
    slope = (first + second) / 2
    rank = round((total - Z * math.sqrt(len(x) * (len(x) - 1) * (2 * len(x) + 5) / 18)) / 2)
    low, high = ranked(rank), ranked(total - rank + 1)
    return Regression(Estimate(slope, low, high), Estimate(intercept(slope) or 0.0, intercept(high), intercept(low)))


def _slopes(across: Values, up: Values) -> Values:
    across, up = across.round(9), up.round(9)  # so that ties and slopes of exactly -1 survive the subtraction
    kept = up != -across  # also drops identical points
    with np.errstate(divide="ignore"):
        return np.where(across[kept] == 0, np.inf, up[kept] / across[kept])


def bland_altman(x: Values, y: Values) -> Differences | None:
    if len(x) < MIN_PAIRS:
        return None
    bias, spread = float(np.mean(y - x)), float(np.std(y - x, ddof=1))
    error = students_t(len(x) - 1) * spread / math.sqrt(len(x))
    return Differences(Estimate(bias, bias - error, bias + error), bias - 1.96 * spread, bias + 1.96 * spread)


def students_t(freedom: int) -> float:
    """Return the two-sided 95% point of Student's t."""
    # With t = sqrt(freedom) tan(angle), the density is a power of the angle's cosine, over a finite range.
    edges = np.linspace(0, np.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))


def concordance(x: Values, y: Values) -> float | None:
    """Return Lin's coefficient, or None where a method gave the same value throughout."""
    if len(x) < MIN_PAIRS or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    return float(2 * np.mean((x - x.mean()) * (y - y.mean())) / (x.var() + y.var() + (x.mean() - y.mean()) ** 2))


def envelope(percent: float, cells_x: float, cells_y: float, *, per_hundred: bool = False) -> float:
    """Return how far apart two counts of a film with this percentage fall 95 times in 100, by sampling alone.

    A class that is given `per_hundred` leukocytes is no part of them, so its spread keeps growing past 100.
    """
    return Z * math.sqrt(
        max(percent * (100 + percent if per_hundred else 100 - percent), 0) * (1 / cells_x + 1 / cells_y)
    )


def inside_envelope(x: float, cells_x: int, y: float, cells_y: int, *, per_hundred: bool = False) -> bool:
    pooled = (x * cells_x + y * cells_y) / (cells_x + cells_y)
    return abs(y - x) <= envelope(pooled, cells_x, cells_y, per_hundred=per_hundred)
