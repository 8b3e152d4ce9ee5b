"""report.html: one page that needs no other file, no script and no network."""

from leukodiff.cells import PICTURE_UM
from leukodiff.differential.result import Result
from leukodiff.reports import chart, facts, table
from leukodiff.reports.galleries import caption, choose_galleries, pinned_cells
from leukodiff.reports.maps import choose_maps
from leukodiff.reports.pages import fill

GALLERY_CELLS = 100
NOTEBOOK_GALLERY_CELLS = 8
MAPS = 24


def render(result: Result) -> bytes:
    maps = choose_maps(result.specimen, MAPS)
    return fill("report.html", maps=maps, **_values(result, GALLERY_CELLS)).encode(errors="replace")


def fragment(result: Result) -> str:
    return fill("notebook.html", **_values(result, NOTEBOOK_GALLERY_CELLS))


def _values(result: Result, gallery_cells: int) -> dict[str, object]:
    return {
        "result": result,
        "specimen": result.specimen,
        "galleries": choose_galleries(result.specimen, gallery_cells),
        "facts": facts,
        "chart": chart,
        "caption": caption,
        "table": table.lay_out(result),
        "per_hundred_unit": table.PER_HUNDRED_UNIT,
        "pinned": pinned_cells(result.specimen),
        "picture_um": PICTURE_UM,
    }
