"""The colours of pages and maps. Those of the classes are in `classes.py`."""

# The page around the cells: quiet, so that the stain's own colours stand out.
THEME = {
    "ink": "#1c2230",
    "muted": "#5b6475",
    "rule": "#dfe3ea",
    "page": "#f4f5f8",
    "accent": "#4b3a8f",
    "urgent": "#b3111e",
    "urgent-wash": "#fdecec",
    "warning": "#8a5300",
    "warning-wash": "#fff5e0",
    "note": "#3d5573",
    "note-wash": "#edf2f8",
    "good": "#13744f",
    "usual": "#d7ebdf",
}

COUNTING_AREA_COLOUR = "#00875a"
LEFT_OUT_COLOURS = ("#d55e00", "#0072b2", "#7a7a7a", "#cc79a7", "#e69f00", "#5e3c99")  # one for each reason


def rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue
