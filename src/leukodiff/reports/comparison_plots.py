"""The geometry of the comparison's plots, which its template draws as SVG so that each point can name its specimen."""

import math
from dataclasses import dataclass
from statistics import median

from leukodiff.differential.comparison.statistics import envelope
from leukodiff.differential.comparison.study import Agreement, Pair

SIDE = 200  # of the plotting area, in the SVG's units

Place = tuple[float, float]


@dataclass(frozen=True)
class Plot:
    x_title: str
    y_title: str
    x_ticks: list[float]
    y_ticks: list[float]
    points: list[tuple[Place, Pair]]
    lines: list[tuple[str, Place, Place]]  # each with its style
    band: list[Place]

    def x(self, value: float) -> float:
        return round(SIDE * (value - self.x_ticks[0]) / (self.x_ticks[-1] - self.x_ticks[0]), 1)

    def y(self, value: float) -> float:
        return round(SIDE * (self.y_ticks[-1] - value) / (self.y_ticks[-1] - self.y_ticks[0]), 1)


def regression_plot(agreement: Agreement, stage: str) -> Plot:
    """Ours against manual, with the line of identity, the fitted line and the binomial envelope."""
    pairs = agreement.pairs
    ticks = _ticks(0, max(max(pair.manual, pair.ours) for pair in pairs))
    top = ticks[-1]
    lines = [("identity", (0.0, 0.0), (top, top))]
    if fit := agreement.regression:
        lines.append(("fit", (0.0, fit.intercept.value), (top, fit.intercept.value + fit.slope.value * top)))
    manual_cells, our_cells = median(pair.manual_cells for pair in pairs), median(pair.our_cells for pair in pairs)
    weight = our_cells / (manual_cells + our_cells)
    per_hundred = pairs[0].per_hundred
    reach = 2 * top if per_hundred else min(100, 1.2 * top)
    pooled = [reach * (step / 40) ** 2 for step in range(41)]  # finer where the edge bends
    gaps = [(percent, envelope(percent, manual_cells, our_cells, per_hundred=per_hundred)) for percent in pooled]
    gaps += [(percent, -gap) for percent, gap in reversed(gaps)]
    band = [(percent - weight * gap, percent + (1 - weight) * gap) for percent, gap in gaps]
    points = [((pair.manual, pair.ours), pair) for pair in pairs]
    return Plot(
        f"Manual, {_unit(agreement)}", f"leukodiff {stage}, {_unit(agreement)}", ticks, ticks, points, lines, band
    )


def difference_plot(agreement: Agreement, stage: str) -> Plot:
    """The Bland-Altman plot, with the bias and the limits of agreement."""
    points = [(((pair.manual + pair.ours) / 2, pair.ours - pair.manual), pair) for pair in agreement.pairs]
    levels = [("identity", 0.0)]
    if found := agreement.differences:
        levels += [("fit", found.bias.value), ("limit", found.lower_limit), ("limit", found.upper_limit)]
    reach = 1.05 * max(abs(value) for value in [*(y for (_, y), _ in points), *(level for _, level in levels)])
    across = _ticks(0, max(x for (x, _), _ in points))
    lines = [(style, (0.0, level), (across[-1], level)) for style, level in levels]
    up = _ticks(-max(reach, 1), max(reach, 1))
    return Plot(f"Mean of the two, {_unit(agreement)}", f"leukodiff {stage} less manual", across, up, points, lines, [])


def _unit(agreement: Agreement) -> str:
    return "per 100" if agreement.pairs[0].per_hundred else "%"


def _ticks(low: float, high: float) -> list[float]:
    high = max(high, 1)
    step = next(step * 10**power for power in range(-1, 9) for step in (1, 2, 5) if 6 * step * 10**power >= high - low)
    return [round(step * index, 6) for index in range(math.floor(low / step), math.ceil(high / step) + 1)]
