"""The PDF report: one page for the clinician, then the cells and how they were counted. Lengths are in points."""

import io
from collections.abc import Iterator
from pathlib import Path

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import CondPageBreak, Flowable, KeepInFrame, PageBreak, SimpleDocTemplate, Spacer, Table

from leukodiff.differential.result import DISCLAIMER, Result
from leukodiff.differential.settings import load_settings
from leukodiff.reports import facts, pdf_drawings
from leukodiff.reports.galleries import choose_galleries
from leukodiff.reports.maps import choose_maps
from leukodiff.reports.palette import THEME
from leukodiff.reports.pdf_first_page import first_page, too_long
from leukodiff.reports.pdf_text import WIDTH, Typesetter, padding
from leukodiff.specimen import SourceKind

MARGIN = (A4[0] - WIDTH) / 2
GALLERY_CELLS = 48

rl_config.useA85 = 0  # this recoding of every picture is slow, and only makes the file larger


def render(result: Result) -> bytes:
    return typeset(result)[0]


def typeset(result: Result, font: Path | None = None, keywords: str = "") -> tuple[bytes, str | None]:
    """Return the PDF, and the warning that it carries if no font could print some of its letters."""
    # A font changes no result, so today's settings serve a specimen that was counted without one, or elsewhere.
    stored = result.settings.font
    text = Typesetter(font or (stored if stored and stored.exists() else load_settings().font))
    warning = None
    front = list(first_page(result, text))
    later_pages = [*_whole_texts(result, text), *_galleries(result, text), *_slides(result, text), *_run(result, text)]
    if text.missing:
        warning = (
            f"The font cannot print {len(text.missing)} of the letters in this report, so each stands as its code, "
            "like [U+0041]. Name a font for that script in the settings, or use the HTML report."
        )
        front += [Spacer(0, 6), text(warning, 8, THEME["urgent"], bold=True)]

    def footer(canvas: Canvas, _: object) -> None:
        lines = [
            text(f"{facts.identity(result.specimen)} · page {canvas.getPageNumber()}", 7.5, bold=True),
            text(f"{DISCLAIMER} {result.scope}", 7, THEME["muted"]),
        ]
        frame = KeepInFrame(WIDTH, 30, lines)
        frame.wrapOn(canvas, WIDTH, 30)
        frame.drawOn(canvas, MARGIN, 20)

    file = io.BytesIO()
    inset = 6  # of reportlab's frame
    document = SimpleDocTemplate(
        file,
        pagesize=A4,
        leftMargin=MARGIN - inset,
        rightMargin=MARGIN - inset - 1,
        topMargin=32,
        bottomMargin=48,
        title=facts.TITLE,
        author="leukodiff",
        keywords=keywords,
        initialFontName=text.plain_font,
    )
    block = Table([[front]], [WIDTH], style=padding(0, 0))  # so that a full page shrinks as one
    story = [KeepInFrame(0, 0, [block], mode="shrink", hAlign="CENTER"), PageBreak(), *later_pages]
    document.build(story, onFirstPage=footer, onLaterPages=footer)
    return file.getvalue(), warning


def _whole_texts(result: Result, text: Typesetter) -> Iterator[Flowable]:
    for heading, typed in too_long(result).items():
        yield from (*text.heading(heading), text(typed))


def _galleries(result: Result, text: Typesetter) -> Iterator[Flowable]:
    if result.specimen.cells:
        yield Spacer(0, 8)
        yield pdf_drawings.ruler(text.plain_font)
    for gallery in choose_galleries(result.specimen, GALLERY_CELLS):
        yield CondPageBreak(120)  # a heading stays with its first row
        yield from text.heading(f"{gallery.title}: {gallery.extent}")
        for start in range(0, len(gallery.cells), pdf_drawings.CELLS_IN_ROW):
            yield pdf_drawings.cell_row(gallery.cells[start : start + pdf_drawings.CELLS_IN_ROW], text.plain_font)


def _slides(result: Result, text: Typesetter) -> Iterator[Flowable]:
    for slide in choose_maps(result.specimen, 4):
        if slide.source.kind is SourceKind.SLIDE:
            overview = pdf_drawings.slide_overview(slide, text.plain_font, WIDTH, 300)
            yield from (CondPageBreak(overview.height + 40), *text.heading("Where the cells were counted"), overview)


def _run(result: Result, text: Typesetter) -> Iterator[Flowable]:
    specimen = result.specimen
    yield CondPageBreak(160)
    yield from text.heading("How this count was made")
    left_out = [("Left out", f"{part.name}: {facts.printed(part.cause, specimen)}") for part in specimen.skipped]
    yield text.fact_list([*facts.run_facts(result).items(), *left_out], 7)
