"""Noto Sans, from the pymupdf-fonts wheel: the same letters on every computer, whatever fonts it has."""

import io
from functools import cache
from pathlib import Path

import pymupdf_fonts
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont

from leukodiff.errors import InputError

REGULAR, BOLD = "notos", "notosbo"  # Latin, Greek and Cyrillic
SIGNS = "cascadia"  # arrows, ticks and mathematics


@cache
def font_file(name: str) -> bytes:
    return bytes(pymupdf_fonts.myfont(name))


@cache
def pdf_font(source: str | Path) -> TTFont:
    """Register one of the fonts above, or a laboratory's own file, with reportlab."""
    try:
        content = font_file(source) if isinstance(source, str) else source.read_bytes()
        font = TTFont(f"font{abs(hash(source))}", io.BytesIO(content))
    except (OSError, TTFError) as error:
        raise InputError(f"{source} is not a readable TrueType font. Name a .ttf file.") from error
    registerFont(font)
    return font
