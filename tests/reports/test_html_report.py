import re
from dataclasses import replace

from made_specimens import NORMAL, cells, specimen, square
from read_exports import text_of

from leukodiff.cells import Referral
from leukodiff.differential.result import summarise
from leukodiff.reports import render
from leukodiff.specimen import SourceKind, Zone


def page_of(made):
    return render(summarise(made), "html").decode()


def test_flags_come_first_and_nothing_is_fetched():
    page = page_of(specimen(NORMAL, cells("blast", referral=Referral.POSSIBLE_BLAST)))
    assert (
        page.index("1 blast among")
        < page.index("<h2>Differential")
        < page.index("<h2>Cells")
        < page.index("<h2>Fields")
    )
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page))
    assert "<script" not in page


def test_a_large_count_keeps_a_small_page_that_shows_the_emergency():
    waiting = cells("monocyte", 900, referral=Referral.DOUBTFUL) + cells("lymphocyte", referral=Referral.POSSIBLE_BLAST)
    made = specimen({"neutrophil": 2000}, waiting)
    spread = tuple(replace(cell, source=cell.id // 10) for cell in made.cells)
    sources = tuple(replace(made.sources[0], name=f"{number}.png") for number in range(291))
    page = page_of(replace(made, cells=spread, sources=sources))
    assert page.count("<img") < 600
    assert "100 of 2,000 shown" in page
    assert re.search(r'alt="Cell (\d+)', page)[1] == "2901"
    assert 'alt="290.png"' in page


def test_a_slide_shows_its_area_its_track_and_why_the_rest_was_left_out():
    made = specimen()
    zones = (Zone("too thick", square(0, 0, 900)), Zone(None, square(900, 0, 2000), (square(1000, 100, 50),)))
    made = replace(
        made, sources=(replace(made.sources[0], kind=SourceKind.SLIDE, zones=zones, track=square(950, 9, 80)),)
    )
    page = page_of(made)
    assert 'd="M900 0 2900 0 2900 2000 900 2000zM1000 100' in page
    assert 'class="track" d="M950 9 1030 9' in page
    assert len(re.findall(r"M\d+ \d+h0", page)) == 200
    printed = text_of(made, "pdf")
    assert all("left out: too thick" in text for text in (page, printed))
