"""The drawn parts of the PDF report. Lengths are in points."""

import io
from collections.abc import Callable, Sequence

from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Image, Table

from leukodiff.cells import PICTURE_UM, Cell, Polygon
from leukodiff.differential.lines import Line
from leukodiff.morphology import Finding
from leukodiff.reports import chart
from leukodiff.reports.maps import Map
from leukodiff.reports.palette import THEME
from leukodiff.reports.pdf_text import Typesetter, padding

CELL_SIDE = 60
CELLS_IN_ROW = 8
CELL_STEP = 64
PINNED_SIDE, PINNED_STEP, PINNED_IN_ROW = 72, 85, 6


class Sketch(Flowable):  # type: ignore[misc]
    """A box of fixed size that a function fills."""

    def __init__(self, width: float, height: float, paint: Callable[[Canvas], None]) -> None:
        super().__init__()
        self.width, self.height, self._paint = width, height, paint

    def draw(self) -> None:
        self._paint(self.canv)


def axis(font: str, width: float) -> Sketch:
    def paint(canvas: Canvas) -> None:
        canvas.setFont(font, 5.5)
        canvas.setFillColor(THEME["muted"])
        for tick in chart.TICKS:
            canvas.drawCentredString(width * chart.position(tick) / 100, 2, str(tick))

    return Sketch(width, 8, paint)


def plot(line: Line, width: float) -> Sketch:
    def x(percent: float) -> float:
        return width * chart.position(percent) / 100

    def paint(canvas: Canvas) -> None:
        if usual := line.usual_percent:
            canvas.setFillColor(THEME["usual"])
            canvas.rect(x(usual.low), 0, x(usual.high) - x(usual.low), 10, stroke=0, fill=1)
        if line.interval and line.percent is not None:
            canvas.setFillColor(line.label.colour)
            canvas.rect(x(line.interval.low), 4.3, x(line.interval.high) - x(line.interval.low), 1.4, 0, 1)
            canvas.circle(x(line.percent), 5, 2.6, stroke=0, fill=1)

    return Sketch(width, 10, paint)


def ruler(font: str) -> Sketch:
    def paint(canvas: Canvas) -> None:
        length = CELL_SIDE * 10 / PICTURE_UM
        canvas.rect(0, 4, length, 1.5, stroke=0, fill=1)
        canvas.setFont(font, 7)
        canvas.drawString(length + 4, 2, "10 µm in every picture.  ? awaits review.  • was decided by a reviewer.")

    return Sketch(CELLS_IN_ROW * CELL_STEP, 12, paint)


def cell_row(cells: Sequence[Cell], font: str) -> Sketch:
    def paint(canvas: Canvas) -> None:
        canvas.setFont(font, 5.5)
        for column, cell in enumerate(cells):
            canvas.drawImage(ImageReader(io.BytesIO(cell.picture)), column * CELL_STEP, 11, CELL_SIDE, CELL_SIDE)
            name = cell.subtype.split("_")[0] if cell.subtype else cell.label.short_name
            state = " ?" if cell.awaiting_review else "" if cell.reviewer is None else " •"
            canvas.drawString(column * CELL_STEP, 4, f"{cell.id} {name}{state}")

    return Sketch(CELLS_IN_ROW * CELL_STEP, CELL_SIDE + 11, paint)


def pinned_row(pinned: Sequence[tuple[Finding, Cell]], text: Typesetter) -> Table:
    pictures = [Image(io.BytesIO(cell.picture), PINNED_SIDE, PINNED_SIDE) for _, cell in pinned]
    captions = [text(f"{finding.text}\ncell {cell.id}", 6.5) for finding, cell in pinned]
    style = [*padding(0, 1), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    return Table([pictures, captions], PINNED_STEP, style=style, hAlign="LEFT", spaceBefore=4)


def slide_overview(slide: Map, font: str, width: float, most_height: float) -> Sketch:
    source, areas = slide.source, slide.areas
    scale = min(width / source.width, most_height / source.height)
    legend_height = 10 * len(areas) + 4
    top = legend_height + scale * source.height
    radius = 1.5 if len(slide.cells) < 500 else 0.6
    marks = ", with a dot for each cell" + (" and a line for the track" if slide.track else "")

    def trace(canvas: Canvas, rings: Sequence[Polygon], *, closed: bool, filled: bool) -> None:
        path = canvas.beginPath()
        for ring in rings:
            for index, (x, y) in enumerate(ring.tolist()):
                (path.lineTo if index else path.moveTo)(scale * x, top - scale * y)
            if closed:
                path.close()
        canvas.drawPath(path, stroke=not filled, fill=filled, fillMode=0)

    def paint(canvas: Canvas) -> None:
        picture = ImageReader(io.BytesIO(bytes(source.overview or b"")))
        canvas.drawImage(picture, 0, legend_height, scale * source.width, scale * source.height)
        canvas.setFont(font, 7)
        for row, area in enumerate(reversed(areas)):
            canvas.setFillColor(THEME["ink"], alpha=1)
            canvas.drawString(14, 10 * row + 1, area.name + (marks if area.counted else ""))
            canvas.setStrokeColor(area.colour)
            canvas.setFillColor(area.colour, alpha=0.25)
            canvas.rect(0, 10 * row, 10, 7, stroke=area.counted, fill=not area.counted)
            trace(canvas, area.rings, closed=True, filled=not area.counted)
        if source.track is not None and len(source.track):
            canvas.setStrokeColor(THEME["ink"])
            canvas.setLineWidth(0.5)
            trace(canvas, [source.track], closed=False, filled=False)
        canvas.setFillColor(THEME["ink"], alpha=1)
        for x, y in (cell.box.centre for cell in slide.marked):
            canvas.circle(scale * x, top - scale * y, radius, stroke=0, fill=1)

    return Sketch(width, top, paint)
