"""The PDF report: one page of results, then the galleries and the inputs. Lengths are in points."""

import io
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    CondPageBreak,
    Flowable,
    KeepInFrame,
    PageBreak,
    SimpleDocTemplate,
    Spacer,
    Table,
)

from leukodiff.cells import Subtype
from leukodiff.differential.lines import Line
from leukodiff.differential.result import DISCLAIMER, SCOPE, Result
from leukodiff.differential.settings import load_settings
from leukodiff.reports import facts, pdf_drawings
from leukodiff.reports.galleries import choose_galleries
from leukodiff.reports.maps import choose_maps
from leukodiff.reports.palette import CLASS_COLOURS, THEME
from leukodiff.reports.pdf_text import RIGHT, Typesetter
from leukodiff.specimen import SourceKind

WIDTH = 512
MARGIN = (A4[0] - WIDTH) / 2
GALLERY_CELLS = 48
FIRST_PAGE_COMMENT = 600  # letters; a longer comment is printed whole after the galleries
MUTED, RULE = THEME["muted"], THEME["rule"]
FLUSH = [("LEFTPADDING", (0, 0), (0, -1), 0), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]

rl_config.useA85 = 0  # this recoding of every picture is slow, and only makes the file larger


def render(result: Result) -> bytes:
    return typeset(result)[0]


def typeset(result: Result, font: Path | None = None, keywords: str = "") -> tuple[bytes, str | None]:
    """Return the PDF, and the warning that it carries if no font could print some of its letters."""
    # A font changes no result, so today's settings serve a specimen that was counted without one, or elsewhere.
    stored = result.settings.font
    text = Typesetter(font or (stored if stored and stored.exists() else load_settings().font))
    warning = None
    details = result.specimen.details
    first_page = list(_results(result, text))
    later_pages = [*_slides(result, text), *_galleries(result, text), *_inputs(result, text)]
    if text.missing:
        warning = (
            f"The font cannot print {len(text.missing)} of the letters in this report, so each stands as its code, "
            "like [U+0041]. Name a font for that script in the settings, or use the HTML report."
        )
        first_page.append(text(warning, 8, THEME["urgent"], bold=True))
    identity = " · ".join(filter(None, (details.specimen_id, details.patient_id, result.status)))

    def footer(canvas: Canvas, _: object) -> None:
        lines = [
            text(f"{DISCLAIMER} {SCOPE}", 7, bold=True),
            text(f"{identity} · page {canvas.getPageNumber()}", 7, MUTED),
        ]
        frame = KeepInFrame(WIDTH, 30, lines)
        frame.wrapOn(canvas, WIDTH, 30)
        frame.drawOn(canvas, MARGIN, 20)

    file = io.BytesIO()
    padding = 6  # of reportlab's frame
    document = SimpleDocTemplate(
        file,
        pagesize=A4,
        leftMargin=MARGIN - padding,
        rightMargin=MARGIN - padding - 1,
        topMargin=32,
        bottomMargin=48,
        title=facts.TITLE,
        author="leukodiff",
        keywords=keywords,
        initialFontName=text.plain_font,
    )
    story = [KeepInFrame(0, 0, first_page, mode="shrink"), PageBreak(), *later_pages]
    document.build(story, onFirstPage=footer, onLaterPages=footer)
    return file.getvalue(), warning


def _results(result: Result, text: Typesetter) -> Iterator[Flowable]:
    specimen, details = result.specimen, result.specimen.details
    kicker = text(" · ".join(filter(None, (facts.TITLE, result.settings.laboratory))), 9, THEME["accent"], bold=True)
    status = text(
        facts.status_text(result), 9, THEME["good" if specimen.signature else "warning"], bold=True, align=RIGHT
    )
    yield kicker
    style = [*FLUSH, ("RIGHTPADDING", (0, 0), (-1, -1), 0), ("LINEBELOW", (0, 0), (-1, -1), 0.5, RULE)]
    yield Table([[text(details.specimen_id, 18, bold=True), status]], [WIDTH - 200, 200], style=style, spaceAfter=6)
    cells = f"{result.leukocytes:,} leukocytes counted, {result.awaiting_review:,} awaiting review"
    yield _fact_list(facts.specimen_facts(result) | {"Cells": cells}, text, 9)
    yield Spacer(0, 8)
    for flag in result.flags:
        colour, urgent = THEME[flag.severity], flag.severity == "urgent"
        row = [
            text(flag.severity.upper(), 6.5, colour, bold=True),
            text(facts.flag_text(flag), 8.5, colour if urgent else THEME["ink"], bold=urgent),
        ]
        wash = [("BACKGROUND", (0, 0), (-1, -1), THEME[f"{flag.severity}-wash"]), FLUSH[1]]
        yield Table([row], [54, WIDTH - 54], style=wash, spaceAfter=2)
    if details.comment:
        comment = details.comment
        if _is_long(comment):
            comment = textwrap.shorten(comment, FIRST_PAGE_COMMENT, placeholder="…") + " (whole after the galleries)"
        yield Spacer(0, 4)
        yield _fact_list({"Comment": comment}, text, 9)
    yield from _heading("Differential", text)
    yield _table(result, text)
    yield Spacer(0, 4)
    yield text(" ".join([facts.PLOT_NOTE, *facts.table_notes(result)]), 7, MUTED)
    yield from _heading("How this count was made", text)
    checksums = {"Checksum": specimen.sources[0].checksum} if len(specimen.sources) == 1 else {}
    yield _fact_list(facts.run_facts(result) | checksums, text, 7)
    yield Spacer(0, 6)


def _table(result: Result, text: Typesetter) -> Table:
    widths = {"Class": 0, "Cells": 34, "%": 42, "95% interval": 50, "After review": 50, "Usual %": 36, "plot": 102}
    widths |= {facts.WBC_UNIT: 48, "Usual": 42}
    if not any(line.after_review for line in result.lines):
        del widths["After review"]
    if not any(line.shown_absolute for line in result.lines):
        del widths[facts.WBC_UNIT], widths["Usual"]
    widths["Class"] = WIDTH - sum(widths.values())
    header = {name: text(name, 6.5, MUTED, align=RIGHT) for name in widths}
    header |= {"Class": text("Class", 6.5, MUTED), "plot": pdf_drawings.axis(text.plain_font)}
    lines = [*result.lines, *result.per_hundred.values()]
    rows = [header, *(_row(line, text) for line in lines)]
    plot = list(widths).index("plot")
    style: list[object] = [(side, (0, 0), (-1, -1), 2) for side in ("LEFTPADDING", "RIGHTPADDING")]
    style += [*FLUSH, ("LEFTPADDING", (plot, 0), (plot, -1), 12)]
    for index, (line, row) in enumerate(zip(lines, rows[1:], strict=True), 1):
        if not isinstance(line.label, Subtype):
            style.append(("LINEABOVE", (0, index), (-1, index), 0.5, MUTED if index == len(result.lines) + 1 else RULE))
        if line.percent is None:
            style.append(("SPAN", (2, index), (3, index)))
        elif line.label in result.per_hundred:
            style.append(("SPAN", (3, index), (-1, index)))
            row["95% interval"] = text("per 100 leukocytes", 7, MUTED)
    return Table([[row[name] for name in widths] for row in rows], list(widths.values()), style=style)


def _row(line: Line, text: Typesetter) -> dict[str, Flowable]:
    part = isinstance(line.label, Subtype)
    label = line.label.label if isinstance(line.label, Subtype) else line.label
    size, colour = (7, MUTED) if part else (8, THEME["ink"])

    def value(shown: str, marked: bool) -> Flowable:
        if marked and line.mark:
            return text(f"{line.mark[0].upper()} {shown}", size, THEME["warning"], bold=True, align=RIGHT)
        return text(shown, size, colour, bold=not part, align=RIGHT)

    quiet = {"95% interval": line.shown_interval, "After review": line.shown_after_review}
    quiet |= {"Usual %": str(line.usual_percent or ""), "Usual": str(line.usual_absolute or "")}
    return {
        "Class": text(f"of which {line.name.lower()}" if part else line.name, size, colour),
        "Cells": text(f"{line.count:,}" if line.count or line.percent is not None else "", size, colour, align=RIGHT),
        "%": text(line.shown, size, MUTED, align=RIGHT)
        if line.percent is None
        else value(line.shown, line.absolute is None),
        "plot": pdf_drawings.plot(line, CLASS_COLOURS[label]),
        facts.WBC_UNIT: value(line.shown_absolute, True),
        **{name: text(shown, 7, MUTED, align=RIGHT) for name, shown in quiet.items()},
    }


def _slides(result: Result, text: Typesetter) -> Iterator[Flowable]:
    for slide in choose_maps(result.specimen, 4):
        if slide.source.kind is SourceKind.SLIDE:
            yield from _heading("Where the cells were counted", text)
            yield pdf_drawings.slide_overview(slide, text.plain_font, WIDTH, 300)


def _galleries(result: Result, text: Typesetter) -> Iterator[Flowable]:
    if result.specimen.cells:
        yield Spacer(0, 8)
        yield pdf_drawings.ruler(text.plain_font)
    for gallery in choose_galleries(result.specimen, GALLERY_CELLS):
        yield CondPageBreak(120)  # a heading stays with its first row
        yield from _heading(f"{gallery.title}: {gallery.extent}", text)
        for start in range(0, len(gallery.cells), pdf_drawings.CELLS_IN_ROW):
            yield pdf_drawings.cell_row(gallery.cells[start : start + pdf_drawings.CELLS_IN_ROW], text.plain_font)


def _is_long(comment: str) -> bool:
    return len(comment) > FIRST_PAGE_COMMENT or len(comment.splitlines()) > FIRST_PAGE_COMMENT // 100


def _inputs(result: Result, text: Typesetter) -> Iterator[Flowable]:
    specimen = result.specimen
    if _is_long(specimen.details.comment):
        yield from _heading("Comment", text)
        yield text(specimen.details.comment)
    yield CondPageBreak(50)
    yield from _heading("Inputs and their checksums", text)
    yield from (text(f"{source.name}: {source.checksum}", 6) for source in specimen.sources)
    yield from (text(f"{file.name} was skipped: {file.cause}", 6) for file in specimen.skipped)


def _heading(title: str, text: Typesetter) -> list[Flowable]:
    return [Spacer(0, 12), text(title, 11, bold=True), Spacer(0, 4)]


def _fact_list(entries: Mapping[str, str], text: Typesetter, size: float) -> Table:
    rows = [[text(name, size, MUTED), text(fact, size)] for name, fact in entries.items()]
    tight = [(side, (0, 0), (-1, -1), 1) for side in ("TOPPADDING", "BOTTOMPADDING")]
    return Table(rows, [60, WIDTH - 60], style=[FLUSH[0], ("VALIGN", (0, 0), (-1, -1), "TOP"), *tight])
