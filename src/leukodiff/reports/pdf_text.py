"""Text for a PDF: never markup, and never an empty box where the font lacks a letter."""

import unicodedata
from collections.abc import Collection, Iterable
from html import escape
from itertools import groupby
from pathlib import Path

from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Flowable, Paragraph, Spacer, Table

from leukodiff.reports.facts import without_controls
from leukodiff.reports.fonts import BOLD, REGULAR, SIGNS, pdf_font
from leukodiff.reports.palette import THEME

LEFT, RIGHT = 0, 2
WIDTH = 512  # of the text, in points
NAME_WIDTH = 86


class Typesetter:
    """Sets text in the laboratory's font where it has the letter, else in Noto Sans."""

    def __init__(self, font: Path | None) -> None:
        self._own = [font] if font else []
        self.plain_font: str = pdf_font(REGULAR).fontName  # for the product's own words
        self.missing: set[str] = set()

    def __call__(
        self,
        text: str,
        size: float = 8.5,
        colour: str = THEME["ink"],
        *,
        bold: bool = False,
        align: int = LEFT,
        indent: float = 0,
    ) -> Paragraph:
        fonts: list[str | Path] = [*self._own, BOLD if bold else REGULAR, SIGNS]
        markup = ""
        for font, run in groupby(without_controls(unicodedata.normalize("NFC", text)), lambda c: _font_for(c, fonts)):
            letters = "".join(run)
            if font is None:
                self.missing.update(letters)
                markup += "".join(f"[U+{ord(letter):04X}]" for letter in letters)
            else:
                markup += f'<font name="{font}">' + escape(letters).replace("\n", "<br/>") + "</font>"
        style = ParagraphStyle(
            "",
            fontName=self.plain_font,
            fontSize=size,
            leading=1.3 * size,
            textColor=colour,
            alignment=align,
            leftIndent=indent,
        )
        return Paragraph(markup, style)

    def heading(self, title: str) -> list[Flowable]:
        return [Spacer(0, 10), self(title, 11, bold=True), Spacer(0, 3)]

    def fact_list(self, facts: Iterable[tuple[str, str]], size: float, bold: Collection[str] = ()) -> Table:
        rows = [[self(name, size, THEME["muted"]), self(fact, size, bold=name in bold)] for name, fact in facts]
        style = [*padding(0, 1), ("VALIGN", (0, 0), (-1, -1), "TOP")]
        return Table(rows, [NAME_WIDTH, "*"], style=style)


def padding(across: float, down: float) -> list[tuple[object, ...]]:
    """Return the style that pads every cell of a table so."""
    sides = {"LEFT": across, "RIGHT": across, "TOP": down, "BOTTOM": down}
    return [(f"{side}PADDING", (0, 0), (-1, -1), points) for side, points in sides.items()]


def _font_for(letter: str, fonts: list[str | Path]) -> str | None:
    if unicodedata.bidirectional(letter) in ("R", "AL"):  # these would print backwards, and so as another name
        return None
    loaded = map(pdf_font, fonts)  # one at a time, since the last is seldom needed
    return next((font.fontName for font in loaded if letter == "\n" or ord(letter) in font.face.charToGlyph), None)
