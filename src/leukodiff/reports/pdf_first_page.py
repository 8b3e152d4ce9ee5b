"""The PDF's first page, which alone must serve a clinician. Lengths are in points."""

import textwrap
from collections.abc import Iterator, Mapping

from reportlab.platypus import Flowable, Spacer, Table

from leukodiff.differential.result import Result
from leukodiff.reports import facts, pdf_drawings
from leukodiff.reports.galleries import pinned_cells
from leukodiff.reports.palette import THEME
from leukodiff.reports.pdf_text import RIGHT, WIDTH, Typesetter, padding
from leukodiff.reports.table import PER_HUNDRED_UNIT, Column, Row, lay_out
from leukodiff.specimen import Severity

MOST_LETTERS, MOST_LINES = 1500, 15  # a longer text would shrink the page past reading, so it is whole on the next
INK, MUTED, RULE = THEME["ink"], THEME["muted"], THEME["rule"]
MIDDLE = ("VALIGN", (0, 0), (-1, -1), "MIDDLE")
COLUMN_WIDTHS = {"count": 32, "usual_percent": 34, "usual_absolute": 42, "absolute": 50, "absolute_interval": 56}
COLUMN_WIDTH, NAME_WIDTH = 48, 100


def first_page(result: Result, text: Typesetter) -> Iterator[Flowable]:
    specimen = result.specimen
    yield from _head(result, text)
    yield Spacer(0, 6)
    for flag in result.flags:
        yield _banner(flag.severity.upper(), facts.printed(flag.message, specimen), flag.severity, text)
    if amendment := facts.amendment(result):
        yield from text.heading(amendment[0])
        yield text(_fitted(facts.printed(" ".join(amendment[1]), specimen)))
    yield from text.heading("Differential")
    yield from _differential(result, text)
    yield from text.heading("Morphology and comment")
    comment = {"Comment": _fitted(specimen.details.comment)} if specimen.details.comment else {}
    yield text.fact_list((facts.morphology_facts(specimen) | comment).items(), 9)
    pinned = pinned_cells(specimen)
    for start in range(0, len(pinned), pdf_drawings.PINNED_IN_ROW):
        yield pdf_drawings.pinned_row(pinned[start : start + pdf_drawings.PINNED_IN_ROW], text)
    if signing := facts.signing_facts(result):
        rows = text.fact_list([(name, _fitted(fact)) for name, fact in signing], 9)
        rows.setStyle([("LINEABOVE", (0, 0), (-1, 0), 0.5, RULE), ("TOPPADDING", (0, 0), (-1, 0), 6)])
        yield from (Spacer(0, 10), rows)


def too_long(result: Result) -> dict[str, str]:
    """Return, by heading, the texts that the first page has had to shorten."""
    details, (heading, changes) = result.specimen.details, facts.amendment(result) or ("", [])
    texts = {"Clinical details": details.clinical_details, heading: " ".join(changes), "Comment": details.comment}
    texts |= {f"{name}, {number}": fact for number, (name, fact) in enumerate(facts.signing_facts(result), 1)}
    return {name: typed for name, typed in texts.items() if _fitted(typed) != typed}


def _fitted(typed: str) -> str:
    if len(typed) <= MOST_LETTERS and len(typed.splitlines()) <= MOST_LINES:
        return typed
    return textwrap.shorten(typed, MOST_LETTERS, placeholder="…") + " (whole on the next page)"


def _head(result: Result, text: Typesetter) -> Iterator[Flowable]:
    specimen = result.specimen
    yield text(" · ".join(filter(None, (facts.TITLE, result.settings.laboratory))), 9, THEME["accent"], bold=True)
    colour = THEME["good" if facts.is_final(specimen) else "warning"]
    row = [
        text(specimen.details.specimen_id, 18, bold=True),
        text(facts.status_text(specimen), 9, colour, bold=True, align=RIGHT),
    ]
    style = [*padding(0, 3), MIDDLE, ("LINEBELOW", (0, 0), (-1, -1), 0.5, RULE)]
    yield Table([row], ["*", 220], style=style, spaceAfter=4)
    if specimen.superseded_by:
        yield _banner("REPLACED", facts.superseded_text(specimen), Severity.URGENT, text)
    groups = [group for group in (facts.patient_facts(specimen), facts.count_facts(result)) if group]
    lists = [_fact_column(group, text) for group in groups]
    yield Table(
        [lists], ["50%"] * len(lists), style=[*padding(0, 0), ("VALIGN", (0, 0), (-1, -1), "TOP")], hAlign="LEFT"
    )
    if specimen.details.clinical_details:
        yield text.fact_list([("Clinical details", _fitted(specimen.details.clinical_details))], 9)


def _fact_column(group: Mapping[str, str], text: Typesetter) -> Table:
    return text.fact_list(group.items(), 9, bold=("Name", "Patient id", "WBC"))


def _banner(word: str, message: str, severity: Severity, text: Typesetter) -> Table:
    colour, urgent = THEME[severity], severity is Severity.URGENT
    row = [text(word, 6.5, colour, bold=True), text(message, 8.5, colour if urgent else INK, bold=urgent)]
    wash = [("BACKGROUND", (0, 0), (-1, -1), THEME[f"{severity}-wash"]), MIDDLE, *padding(6, 2)]
    return Table([row], [54, "*"], style=wash, spaceAfter=2)


def _differential(result: Result, text: Typesetter) -> Iterator[Flowable]:
    table = lay_out(result)
    widths = [COLUMN_WIDTHS.get(column.key, COLUMN_WIDTH) for column in table.columns]
    room = WIDTH - NAME_WIDTH - sum(widths) - 12
    plot = min(room, 160) if room >= 70 else 0  # the figures come first
    header = [text("Class", 6.5, MUTED), *(text(column.heading, 6.5, MUTED, align=RIGHT) for column in table.columns)]
    rows = [[*header, pdf_drawings.axis(text.plain_font, plot) if plot else ""]]
    style = [*padding(2, 2), MIDDLE, ("LEFTPADDING", (0, 0), (0, -1), 0), ("LEFTPADDING", (-1, 0), (-1, -1), 10)]
    for index, row in enumerate([*table.rows, *table.per_hundred], 1):
        size, colour = (7, MUTED) if row.line.part_of else (8, INK)
        cells = [
            text(row.name, size, colour, indent=6 if row.line.part_of else 0),
            *(_figure(row, column, size, colour, text) for column in table.columns),
        ]
        rows.append([*cells, pdf_drawings.plot(row.line, plot) if plot and index <= len(table.rows) else ""])
        if not row.line.part_of:
            style.append(("LINEABOVE", (0, index), (-1, index), 0.5, MUTED if index == len(table.rows) + 1 else RULE))
        if row.line.percent is None:
            style.append(("SPAN", (2, index), (3, index)))
        elif index > len(table.rows):
            style.append(("SPAN", (3, index), (-1, index)))
            rows[-1][3] = text(f"\N{NO-BREAK SPACE} {PER_HUNDRED_UNIT}", 7, MUTED)
    last = plot + 12 if plot else 12
    yield Table(rows, ["*", *widths, last], style=style, spaceAfter=3)
    yield text(" ".join([facts.PLOT_NOTE if plot else "", *facts.table_notes(result)]), 7, MUTED)


def _figure(row: Row, column: Column, size: float, colour: str, text: Typesetter) -> Flowable:
    shown = row.texts[column.key]
    if row.mark and column.key == row.marked:
        return text(
            f"{row.mark} {shown}", size, THEME["urgent" if row.line.critical else "warning"], bold=True, align=RIGHT
        )
    if column.key == "count" or (column.main and row.line.percent is not None):
        return text(shown, size, colour, bold=column.main and not row.line.part_of, align=RIGHT)
    return text(shown, 7, MUTED, align=RIGHT)
