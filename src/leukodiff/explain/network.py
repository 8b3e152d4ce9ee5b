"""What can be shown of the default method: what it saw, what it outlined and what it said."""

import cv2

from leukodiff.cells import RgbArray
from leukodiff.explain.sheet import CELL_COLOUR, NUCLEUS_COLOUR, Sheet
from leukodiff.methods.protocol import Method, Reading


def draw_network(method: Method, window: RgbArray, reading: Reading) -> Sheet:
    sheet, verdict = Sheet(rows=1, columns=3), reading.verdict
    mpp = method.traits.window_um / method.traits.window_px
    sheet.panel("The window that it sees", window).scale_bar(mpp)
    rows = [
        ("Subtype", verdict.subtype.replace("_", " ") if verdict.subtype else "none"),
        ("Runner-up", verdict.runner_up.display_name if verdict.runner_up else "none"),
        ("Referred", verdict.referral or "no"),
    ]
    outline = reading.outline
    parts = (
        [("Cell", [outline.cell], CELL_COLOUR), ("Nucleus", list(outline.nucleus), NUCLEUS_COLOUR)] if outline else []
    )
    for name, polygons, colour in parts:
        panel = sheet.panel(f"{name} outline", window)
        for polygon in polygons:
            panel.polygon(polygon, colour)
        rows.append((f"{name} area", f"{sum(map(cv2.contourArea, polygons)) * mpp**2:.0f} µm²"))
    sheet.values("Verdict", [("Class", verdict.label.display_name), ("Confidence", f"{verdict.confidence:.1%}"), *rows])
    return sheet
