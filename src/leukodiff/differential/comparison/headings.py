"""The headings that laboratories give the columns of a manual count."""

import re

from leukodiff.classes import Label, Subtype
from leukodiff.spreadsheet import SPECIMEN_HEADING

SPECIMEN, CELLS, TOTAL, ABNORMAL, SEGMENTED = "specimen", "cells counted", "total", "abnormal", "segmented"

# Whole headings, once the words of _FILLER and the spaces are gone, each with or without a final "s".
_CLASSES = {
    SEGMENTED: r"seg|segment\w*|segneut\w*|neut\w*?seg\w*|poly|polymorph|pmn",
    Label.NEUTROPHIL: r"n|ne|neu|neut|neutr|neutro|neutro(ph|f)il\w{0,2}",
    Label.LYMPHOCYTE: r"l|ly|lym|lymp|lympho?|l[iy][mn](ph|f)o[czs][iy]t\w{0,2}",
    Label.MONOCYTE: r"m|mo|mon|mono|mono[czs][iy]t\w{0,2}",
    Label.EOSINOPHIL: r"e|eo|eos|eosino?|eosino(ph|f)il\w{0,2}",
    Label.BASOPHIL: r"b|ba|bas|baso|baso(ph|f)il\w{0,2}",
    Label.IMMATURE_GRANULOCYTE: r"ig|imm(ature)?gran(ulocyte)?",
    Label.BLAST: r"bl|blast|blasten",
    Label.PLASMA_CELL: r"plasma|plasma?(cyte|zellen)|plasmo(cyte)?",
    Label.ABNORMAL_LYMPHOCYTE: r"abn(ormal)?lym\w*",
    Label.OTHER_LEUKOCYTE: r"other|otherleu[kc]ocyte",
    Label.NUCLEATED_RED_CELL: r"nrbc|nucleated(red|rbc)(blood)?|erythroblast|normoblast",
    Label.SMUDGE: r"smudged?|smear(ed)?|basket|gumprecht",
    Subtype.BAND: r"band|bandform|bandneut\w*|neut\w*?band|stab",
    Subtype.METAMYELOCYTE: r"meta|metamyelo(cyte)?",
    Subtype.MYELOCYTE: r"myelo(cyte)?",
    Subtype.PROMYELOCYTE: r"pro|promyelo(cyte)?",
    Subtype.REACTIVE_LYMPHOCYTE: r"(react(ive)?|atyp(ical)?|var(iant)?)(ly\w*)?",
}
_OTHERS = {
    CELLS: r"(total |no of |number of |n |# )?((cells|wbcs?|leu[kc]ocytes) counted|cells|counted)",
    TOTAL: r"total|sum|total count",
    ABNORMAL: r"abnormal|abnormal (film|smear|y n|yes no)|positive",
}
_PERCENT = {"%", "pct", "percent", "percentage"}
_FILLER = {"manual", "man", "ref", "reference", "cell", "cells", "count", "counts", "total", "diff"}


def column_for(heading: str) -> str | None:
    """Return a column's name, which for a class marked as a percentage ends in "%".

    Absolute counts ("Neut #", "Neut abs") match nothing, and so are ignored.
    """
    if SPECIMEN_HEADING.fullmatch(heading):
        return SPECIMEN
    if other := next((column for column, pattern in _OTHERS.items() if re.fullmatch(pattern, heading)), None):
        return other
    words = re.sub(r"(per )?100 (wbcs?|leu[kc]ocytes|cells)$", "%", heading).split()
    name = "".join(word for word in words if word not in _PERCENT | _FILLER)
    cell_class = next(
        (cell_class for cell_class, pattern in _CLASSES.items() if re.fullmatch(f"({pattern})s?", name)), None
    )
    return cell_class and f"{cell_class}{'%' if _PERCENT & set(words) else ''}"


CLASS_COLUMNS = tuple(_CLASSES)
