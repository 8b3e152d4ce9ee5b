"""The manual's limits on inputs are those of the code."""

from pathlib import Path

from leukodiff.images import decoding, inputs, picture, slide, stored
from leukodiff.images.slide import levels
from leukodiff.pipeline import slide_scale
from leukodiff.smear import area, repeats, reticle

DOCS = Path(__file__).parents[2] / "docs"
STATED = {
    "counting.md": [
        f"{decoding.MOST_PIXELS // 10**6} megapixels, {picture.MOST_BYTES // 10**9} GB",
        f"zip | {stored.MOST_FILES:,} |",
        f"{levels.MOST_PLANES:,} pages or frames, and {inputs.MOST_STACK_PIXELS // 10**9} gigapixels",
        f"{stored.ALWAYS_UNPACKED_BYTES // 10**6} MB or to {stored.MOST_UNPACKING} times",
        f"may have {stored.MOST_MEMBER_BYTES // 10**9} GB",
        f"A slide | {slide.MOST_PIXELS // 10**9} gigapixels",
    ],
    "pictures.md": [
        f"{slide.UNTILED_SCAN_PIXELS // 10**6} megapixels, or from {slide.UNTILED_SCAN_SIDE:,} pixels",
        f"From {area.THIN:g} to {area.THICK:g}, in a band at least {area.NARROWEST_UM / 1000:g} mm",
        f"Below {area.BARE:g}.",
        f"up to {reticle.WIDEST_UM:g} µm wide",
        f"over {repeats.RECENT:,} cells",
        f"a factor of {slide_scale.TOLERANCE:g}",
    ],
}


def test_the_manual_states_the_limits_of_the_code():
    pages = {name: (DOCS / name).read_text(encoding="utf-8") for name in STATED}
    assert [words for name, stated in STATED.items() for words in stated if words not in pages[name]] == []
