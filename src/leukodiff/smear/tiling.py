"""Cut a slide or a large picture into tiles."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Protocol, TypeVar

from leukodiff.cells import Box

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Map(Protocol):
    """The built-in `map`, or one that spreads the work over threads."""

    def __call__(self, work: Callable[[Item], Answer], items: Iterable[Item], /) -> Iterable[Answer]: ...


def tiles(width: int, height: int, side: int) -> list[Box]:
    """Return boxes that cover every pixel exactly once, row by row."""
    return [
        Box(x, y, min(side, width - x), min(side, height - y))
        for y, x in product(range(0, height, side), range(0, width, side))
    ]


def grown(box: Box, margin: int) -> Box:
    return Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
