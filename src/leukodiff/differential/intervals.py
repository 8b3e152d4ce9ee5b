"""Counting error and rounding."""

import math
from collections.abc import Sequence
from typing import NamedTuple

TAIL = 0.025  # of the two-sided 95% interval


class Span(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g}–{self.high:g}"

    def times(self, factor: float) -> "Span":
        return Span(self.low * factor, self.high * factor)


def exact_interval(seen: int, total: int) -> Span:
    """Return the exact binomial (Clopper-Pearson) 95% interval of `seen` in `total`, in percent."""
    return Span(100 * _lower_limit(seen, total), 100 * (1 - _lower_limit(total - seen, total)))


def _lower_limit(seen: int, total: int) -> float:
    """Return the share at which `seen` or more turn up with probability TAIL.

    SciPy has this, but importing it takes longer than counting a field. The logarithm of the tail is concave in
    the logarithm of the share, so Newton's method cannot stray.
    """
    if seen == 0:
        return 0.0
    if seen == total:
        return math.pow(TAIL, 1 / total)
    log_ways = math.lgamma(total + 1) - math.lgamma(seen + 1) - math.lgamma(total - seen + 1)
    share, step = seen / total, math.inf
    while abs(step) > 1e-10:
        tail = term = 1.0  # as multiples of the probability of exactly `seen`
        for more in range(seen, total):
            term *= (total - more) / (more + 1) * share / (1 - share)
            tail += term
            if term < 1e-16 * tail:
                break
        log_tail = log_ways + seen * math.log(share) + (total - seen) * math.log1p(-share) + math.log(tail)
        step = (math.log(TAIL) - log_tail) * tail / seen
        share *= math.exp(step)
    return share


def tenths_of_percent(counts: Sequence[int]) -> list[int]:
    """Share 1000 tenths of a percent among `counts` by largest remainder, so that printed lines add to 100."""
    total = sum(counts)
    tenths = [1000 * count // total for count in counts]
    by_remainder = sorted(range(len(counts)), key=lambda index: -(1000 * counts[index] % total))
    for index in by_remainder[: 1000 - sum(tenths)]:
        tenths[index] += 1
    return tenths


def printed(value: float, decimals: int, *, seen: bool) -> str:
    """Return `value` as reports print it. What was seen never prints as zero."""
    text = f"{value:.{decimals}f}"
    return f"<{10**-decimals:.{decimals}f}" if seen and float(text) == 0 else text
