"""A figure as a list of marks, which can be written as PNG, PDF or SVG. Lengths are in points, and y runs down."""

import io
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from html import escape
from typing import Literal

from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from leukodiff.reports import fonts
from leukodiff.reports.facts import without_controls

PNG_PX_PER_POINT = 2
Place = tuple[float, float]


@dataclass(frozen=True)
class Text:
    place: Place  # on the baseline
    words: str
    size: float = 9.5
    colour: str = "#000000"
    bold: bool = False
    anchor: Literal["start", "middle", "end"] = "start"

    @property
    def font(self) -> str:
        return fonts.BOLD if self.bold else fonts.REGULAR


@dataclass(frozen=True)
class Path:
    places: list[Place]
    colour: str
    width: float | None = 1.4  # None fills it


@dataclass(frozen=True)
class Square:
    corner: Place
    side: float
    picture: Image.Image


@dataclass(frozen=True)
class Figure:
    width: float
    height: float
    marks: list[Text | Path | Square] = field(default_factory=list)


def as_png(figure: Figure) -> bytes:
    zoom = 2 * PNG_PX_PER_POINT  # Pillow's lines are jagged, so they are drawn large and reduced
    page = Image.new("RGB", (round(zoom * figure.width), round(zoom * figure.height)), "white")
    pen = ImageDraw.Draw(page)
    for mark in figure.marks:
        if isinstance(mark, Text):
            anchor = {"start": "ls", "middle": "ms", "end": "rs"}[mark.anchor]
            place = zoom * mark.place[0], zoom * mark.place[1]
            pen.text(place, mark.words, mark.colour, _pillow_font(mark.font, zoom * mark.size), anchor)
        elif isinstance(mark, Square):
            picture = mark.picture.resize((round(zoom * mark.side),) * 2, Image.Resampling.NEAREST)
            page.paste(picture, (round(zoom * mark.corner[0]), round(zoom * mark.corner[1])))
        elif mark.width is None:
            pen.polygon([(zoom * x, zoom * y) for x, y in mark.places], mark.colour)
        else:
            pen.line([(zoom * x, zoom * y) for x, y in mark.places], mark.colour, round(zoom * mark.width), "curve")
    return _png(page.reduce(2))


def as_pdf(figure: Figure) -> bytes:
    file, top = io.BytesIO(), figure.height
    canvas = Canvas(file, (figure.width, top), initialFontName=fonts.pdf_font(fonts.REGULAR).fontName)
    canvas.setLineJoin(1)
    for mark in figure.marks:
        if isinstance(mark, Square):
            x, y = mark.corner
            canvas.drawImage(ImageReader(_enlarged(mark.picture)), x, top - y - mark.side, mark.side, mark.side)
            continue
        canvas.setFillColor(mark.colour)
        canvas.setStrokeColor(mark.colour)
        if isinstance(mark, Text):
            canvas.setFont(fonts.pdf_font(mark.font).fontName, mark.size)
            draw = {"start": canvas.drawString, "middle": canvas.drawCentredString, "end": canvas.drawRightString}
            draw[mark.anchor](mark.place[0], top - mark.place[1], mark.words)
        else:
            path = canvas.beginPath()
            for index, (x, y) in enumerate(mark.places):
                (path.lineTo if index else path.moveTo)(x, top - y)
            canvas.setLineWidth(mark.width or 0)
            canvas.drawPath(path, stroke=mark.width is not None, fill=mark.width is None)
    canvas.save()
    return file.getvalue()


def as_svg(figure: Figure) -> bytes:
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {figure.width} {figure.height}" '
        f'width="{figure.width}pt" font-family="Noto Sans, Segoe UI, Arial, sans-serif" stroke-linejoin="round">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for mark in figure.marks:
        if isinstance(mark, Text):
            style = f'font-size="{mark.size}" font-weight="{700 if mark.bold else 400}" text-anchor="{mark.anchor}"'
            place = 'x="{:.1f}" y="{:.1f}"'.format(*mark.place)
            elements.append(f'<text {place} {style} fill="{mark.colour}">{escape(without_controls(mark.words))}</text>')
        elif isinstance(mark, Square):
            box = f'x="{mark.corner[0]}" y="{mark.corner[1]}" width="{mark.side}" height="{mark.side}"'
            content = b64encode(_png(_enlarged(mark.picture))).decode()
            elements.append(f'<image {box} href="data:image/png;base64,{content}"/>')
        else:
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in mark.places)
            stroke = f'fill="none" stroke="{mark.colour}" stroke-width="{mark.width}"'
            paint = f'fill="{mark.colour}"' if mark.width is None else stroke
            elements.append(f'<polyline points="{points}" {paint}/>')
    return "\n".join([*elements, "</svg>\n"]).encode(errors="replace")


WRITERS: dict[str, Callable[[Figure], bytes]] = {"png": as_png, "pdf": as_pdf, "svg": as_svg}


@cache
def _pillow_font(name: str, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(io.BytesIO(fonts.font_file(name)), size)


def _enlarged(picture: Image.Image) -> Image.Image:
    """Viewers blur a small picture, and its pixels are what the method sees."""
    return picture.resize((picture.width * max(1, 360 // picture.width),) * 2, Image.Resampling.NEAREST)


def _png(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue()
