"""Write the manual's tables of limits, keys, codes and columns from the code. A test checks that they are current.

python benchmarks/reference.py
"""

import math
from itertools import zip_longest

from leukodiff import spreadsheet
from leukodiff.app import uploads
from leukodiff.batch import inbox
from leukodiff.classes import BLAST_EQUIVALENTS, CLASSES
from leukodiff.differential.comparison import study
from leukodiff.differential.details import LONGEST_TEXT
from leukodiff.differential.settings import parse_settings
from leukodiff.images import decoding, inputs, picture, slide, stored
from leukodiff.images.slide import levels
from leukodiff.learning.adapt import adapting
from leukodiff.pipeline import fields, options, picture_checks
from leukodiff.reports import qupath
from leukodiff.research.columns import MEANINGS
from leukodiff.review import server
from leukodiff.smear import area, region

MB, GB = 10**6, 10**9


def slide_area():
    counted = (
        f"From {area.THIN:g} to {area.THICK:g}, in a band at least {area.NARROWEST_UM / 1000:g} mm wide. "
        "The lower bound falls in a film that is sparse all over."
    )
    return ["Part of the film", "Crowding"], [
        ("Too thick", f"Above {area.THICK:g}."),
        ("Counting area", counted),
        ("Tail or edge", "Thinner, or too narrow."),
        ("Bare glass", f"Below {area.BARE:g}."),
    ]


def class_keys():
    keys = [(cell_class.key.upper(), cell_class.display_name) for cell_class in CLASSES.values()]
    rows = math.ceil(len(keys) / 3)
    columns = (keys[start : start + rows] for start in range(0, len(keys), rows))
    return ["Key", "Class"] * 3, [sum(row, ()) for row in zip_longest(*columns, fillvalue=("", ""))]


def shipped_limits():
    settings = parse_settings("")
    rows = [(f"`critical.{name}`", f"`[{span.low:g}, {span.high:g}]`") for name, span in settings.critical.items()]
    rules = {name: limit for name, limit in settings.flag_above.items() if name not in BLAST_EQUIVALENTS}
    for limit in sorted(set(rules.values())):
        rows.append((", ".join(f"`flag_above.{name}`" for name in rules if rules[name] == limit), f"{limit:g}"))
    return ["Key", "Shipped value"], rows


def refusals():
    return ["Check", "No model is written if"], [
        ("Cells", f"You gave fewer than {adapting.FEWEST_CELLS} cells, or only one class."),
        (
            "Errors",
            f"The errors rise, or stay above {adapting.MOST_WRONG:.0%} of the cells and fall by less than "
            f"{adapting.LEAST_GAIN:.0%}.",
        ),
        (
            "Other classes",
            f"A leukocyte class that you did not show loses over {100 * adapting.MOST_FORGOTTEN:g} points of recall.",
        ),
        ("Blasts", f"The share of stored blasts referred falls by over {100 * adapting.MOST_BLASTS_LOST:g} points."),
    ]


def limits():
    return ["What", "Limit"], [
        (
            "A picture",
            f"{decoding.MOST_PIXELS // MB} megapixels, {picture.MOST_BYTES // GB} GB and {fields.MOST_MM2:g} mm² of "
            f"film; at least {picture_checks.FEWEST_PX} pixels a side",
        ),
        ("Files in a specimen's folder or zip", f"{stored.MOST_FILES:,}"),
        ("A stack", f"{levels.MOST_PLANES:,} pages or frames, and {inputs.MOST_STACK_PIXELS // GB} gigapixels"),
        (
            "A zip",
            f"It may unpack to {stored.ALWAYS_UNPACKED_BYTES // MB} MB or to {stored.MOST_UNPACKING} times its size, "
            f"whichever is more. Each file may have {stored.MOST_MEMBER_BYTES // GB} GB.",
        ),
        ("A slide", f"{slide.MOST_PIXELS // GB} gigapixels, and {3 * levels.MOST_TILE_PIXELS // GB} GB in one tile"),
        ("An upload to the app", f"{uploads.MOST_BYTES // GB} GB"),
        ("Items in an inbox", f"{inbox.MOST_ENTRIES:,}"),
        ("`--mpp`", "{:g} to {:g}".format(*options.MPP_RANGE)),
        ("A GeoJSON", f"{region.MOST_BYTES // MB} MB for `--region`, and {qupath.MAX_BYTES // GB} GB for `import`"),
        ("A spreadsheet", f"{spreadsheet.MAX_BYTES // MB} MB and {spreadsheet.MAX_ROWS:,} rows"),
        ("Specimens in one `compare`", f"{study.MAX_SPECIMENS:,}"),
        ("A request to the review server", f"{server.LARGEST_REQUEST_BYTES // 2**20} MiB"),
        ("A patient id; a comment", f"{LONGEST_TEXT['patient_id']}; {LONGEST_TEXT['comment']:,} characters"),
    ]


def loinc_codes():
    coded = [cell_class for cell_class in CLASSES.values() if cell_class.loinc]
    rows = [(one.plural.capitalize(), *(code or "" for code in one.loinc)) for one in coded]
    return ["Class", "Per 100 leukocytes", "Absolute, `10*9/L`"], rows


def research_columns():
    return ["Column", "Meaning"], [(f"`{names.replace(', ', '`, `')}`", text) for names, text in MEANINGS.items()]


TABLES = {
    ("pictures.md", "area"): slide_area,
    ("review.md", "keys"): class_keys,
    ("settings.md", "shipped"): shipped_limits,
    ("adapting.md", "refusals"): refusals,
    ("counting.md", "limits"): limits,
    ("files.md", "loinc"): loinc_codes,
    ("python.md", "columns"): research_columns,
}

if __name__ == "__main__":
    from figures import publish

    for (page, name), table in TABLES.items():
        publish(page, name, *table())
