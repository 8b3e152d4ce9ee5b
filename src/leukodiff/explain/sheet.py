"""The page that every method's figure is drawn on: lettered panels, and a list of values beside them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from string import ascii_lowercase

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from leukodiff.cells import Box, Mask, RgbArray
from leukodiff.explain.figure import Figure, Path, Place, Square, Text

SIDE, ACROSS, DOWN = 176, 190, 204  # a panel, and the steps between panels
MARGIN, TOP, FOOT, LIST_WIDTH = 18, 88, 14, 240
CELL_COLOUR, NUCLEUS_COLOUR, EDGE_COLOUR, FAINT, BAR_COLOUR = "#0072b2", "#f0a500", "#d55e00", "#666666", "#9ecae1"


@dataclass(frozen=True)
class Panel:
    """Draws in the pixels of its picture, where (0, 0) is the top-left corner of the top-left pixel."""

    figure: Figure
    corner: Place
    shown: Box  # the square of the picture that fills the panel

    def line(self, points: ArrayLike, colour: str, width: float = 1.4) -> None:
        self.figure.marks.append(Path(self._places(points), colour, width))

    def polygon(self, points: ArrayLike, colour: str, width: float | None = 1.4) -> None:
        places = self._places(points)
        self.figure.marks.append(Path([*places, places[0]], colour, width))

    def rectangle(self, x: float, y: float, across: float, down: float, colour: str, width: float | None = 1.4) -> None:
        self.polygon([(x, y), (x + across, y), (x + across, y + down), (x, y + down)], colour, width)

    def dot(self, point: ArrayLike, colour: str) -> None:
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        ring = 2.4 * self.shown.width / SIDE * np.column_stack([np.cos(angles), np.sin(angles)])
        self.polygon(ring + point, colour, None)

    def text(self, point: Place, words: str, size: float = 9) -> None:
        self.figure.marks.append(Text(self._places([point])[0], words, size))

    def border(self, mask: Mask, colour: str) -> None:
        zoom = 4  # so that the line follows the pixels' outer edges
        large = mask.astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)
        for contour in cv2.findContours(large, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            self.polygon((contour.reshape(-1, 2) + 0.5) / zoom, colour)

    def scale_bar(self, mpp: float) -> None:
        side = self.shown.width
        self.line([(0.05 * side, 0.94 * side), (0.05 * side + 5 / mpp, 0.94 * side)], "#000000", 2.5)
        self.text((0.05 * side, 0.91 * side), "5 µm", 8)

    def _places(self, points: ArrayLike) -> list[Place]:
        places = (np.asarray(points, float) - self.shown[:2]) * SIDE / self.shown.width + self.corner
        return [(x, y) for x, y in places.tolist()]


class Sheet:
    def __init__(self, rows: int, columns: int = 4) -> None:
        self.figure = Figure(2 * MARGIN + columns * ACROSS + LIST_WIDTH, TOP + rows * DOWN + FOOT)
        self._columns = columns
        self._panels = count()

    def head(self, title: str, caption: str, foot: str) -> None:
        self.figure.marks.append(Text((MARGIN, 32), title, 17, bold=True))
        self.figure.marks.append(Text((MARGIN, 52), caption, 10, FAINT))
        self.figure.marks.append(Text((MARGIN, self.figure.height - FOOT), foot, 9, FAINT))

    def panel(self, title: str, pixels: RgbArray | Mask, shown: Box | None = None) -> Panel:
        """Show a square colour picture, a grey one or a mask; or the part of it in `shown`."""
        picture = Image.fromarray(pixels).convert("RGB")
        x, y, side, _ = shown = shown or Box(0, 0, *picture.size)
        panel = self._next(title, shown)
        self.figure.marks.append(Square(panel.corner, SIDE, picture.crop((x, y, x + side, y + side))))
        panel.rectangle(*shown, FAINT, 0.6)
        return panel

    def scores(self, title: str, scores: Mapping[str, float]) -> None:
        """Draw a bar for each score, from 0 to 1."""
        panel, step = self._chart(title), 1 / len(scores)
        for row, (name, score) in enumerate(scores.items()):
            panel.rectangle(0, step * (row + 0.12), min(max(score, 0), 1), 0.76 * step, BAR_COLOUR, None)
            panel.text((0.03, step * (row + 0.5) + 0.02), f"{name}: {score:.2f}")

    def histogram(self, title: str, heights: Iterable[float]) -> None:
        panel, bars = self._chart(title), list(heights)
        for column, bar in enumerate(bars):
            height = 0.95 * bar / (max(bars) or 1)
            panel.rectangle((column + 0.1) / len(bars), 1 - height, 0.8 / len(bars), height, CELL_COLOUR, None)

    def values(self, title: str, rows: Sequence[tuple[str, str]]) -> None:
        left, right = MARGIN + self._columns * ACROSS + 6, self.figure.width - MARGIN
        step = min(22, (self.figure.height - TOP - 3 * FOOT) / len(rows))
        self.figure.marks.append(Text((left, TOP - 6), title, 10, bold=True))
        for row, (name, value) in enumerate(rows):
            y = TOP + step * (row + 0.7)
            self.figure.marks.extend([Text((left, y), name), Text((right, y), value, anchor="end")])

    def _chart(self, title: str) -> Panel:
        panel = self._next(title, Box(0, 0, 1, 1))
        panel.rectangle(0, 0, 1, 1, FAINT, 0.6)
        return panel

    def _next(self, title: str, shown: Box) -> Panel:
        index = next(self._panels)
        row, column = divmod(index, self._columns)
        x, y = MARGIN + column * ACROSS, TOP + row * DOWN
        self.figure.marks.append(Text((x, y - 6), f"{ascii_lowercase[index]})  {title}", 10))
        return Panel(self.figure, (x, y), shown)
