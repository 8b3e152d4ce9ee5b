"""What the page knows before it opens a specimen: the classes, their colours, and the other fixed lists."""

from dataclasses import asdict
from typing import Any

from leukodiff.cells import PICTURE_UM
from leukodiff.classes import CLASSES, CellClass, Label
from leukodiff.differential.details import DETAIL_NAMES
from leukodiff.differential.result import DISCLAIMER
from leukodiff.morphology import FEATURES, Grade, Lineage
from leukodiff.reports.palette import THEME, rgb
from leukodiff.review.downloads import DOWNLOADS
from leukodiff.review.messages import CELL_COLUMNS
from leukodiff.specimen import SmudgeRule


def vocabulary() -> dict[str, Any]:
    return {
        "classes": [_describe_class(cell_class) for cell_class in CLASSES.values()],
        "cell_columns": CELL_COLUMNS,
        "picture_um": PICTURE_UM,
        "detail_names": DETAIL_NAMES,
        "lineages": {lineage: lineage.display_name for lineage in Lineage},
        "features": [asdict(feature) for feature in FEATURES.values()],
        "grades": {grade.value: grade.display_name for grade in Grade},
        "smudge_rules": {rule: rule.description for rule in SmudgeRule},
        "exports": [{"id": key, "name": name, "note": note} for key, (name, note) in DOWNLOADS.items()],
        "disclaimer": DISCLAIMER,
    }


def _describe_class(cell_class: CellClass) -> dict[str, Any]:
    return {
        "id": cell_class,
        "label": cell_class.label,
        "key": cell_class.key,
        "name": cell_class.display_name,
        "brief": cell_class.brief_name,
        "plural": cell_class.plural.capitalize(),
        "short": cell_class.short_name,
        "colour": cell_class.colour,
    }


def palette_css() -> str:
    theme = "".join(f"--{name}: {colour};" for name, colour in THEME.items())
    classes = (
        f'[data-label="{label}"] {{ --class: {label.colour}; --class-ink: {_ink_on(label.colour)}; }}'
        for label in Label
    )
    return "\n".join([f":root {{ {theme} }}", *classes])


def _ink_on(colour: str) -> str:
    red, green, blue = rgb(colour)
    return "#000" if 0.299 * red + 0.587 * green + 0.114 * blue > 130 else "#fff"
