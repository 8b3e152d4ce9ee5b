"""What can be shown of any method: what it saw, what it outlined and what it made of that."""

from leukodiff.cells import RgbArray, Verdict
from leukodiff.explain.sheet import CELL_COLOUR, NUCLEUS_COLOUR, Sheet
from leukodiff.methods.protocol import Reading, Traits
from leukodiff.reports.measurements import measure

LIKELIEST = 6


def draw_network(traits: Traits, window: RgbArray, reading: Reading, verdict: Verdict) -> Sheet:
    sheet, outline, evidence = Sheet(rows=1, columns=3), reading.outline, reading.evidence
    mpp = traits.window_um / traits.window_px
    sheet.panel("The window that it sees", window).scale_bar(mpp)
    panel = sheet.panel("Cell outline, and nucleus" if outline else "No outline was found", window)
    if outline:
        panel.polygon(outline.cell, CELL_COLOUR)
        for lobe in outline.nucleus:
            panel.polygon(lobe, NUCLEUS_COLOUR)
    likeliest = sorted(zip(evidence.probabilities.tolist(), evidence.classes, strict=True), reverse=True)[:LIKELIEST]
    sheet.scores(
        "Probabilities, before the class prior",
        {name.replace("_", " ").capitalize(): value for value, name in likeliest},
    )
    sizes = measure(outline, mpp)
    areas = {"Cell area": sizes.cell_area_um2, "Nucleus area": sizes.nucleus_area_um2}
    rows = [
        ("Class", verdict.cell_class.display_name),
        ("Confidence", f"{verdict.confidence:.1%}"),
        ("Runner-up", verdict.runner_up.display_name if verdict.runner_up else "none"),
        ("Referred", verdict.referral or "no"),
        ("Out-of-distribution score", f"{evidence.strangeness:.2f}"),
        *((name, f"{area:.0f} µm²") for name, area in areas.items() if area),
    ]
    sheet.values("Verdict on this cell alone", rows)
    return sheet
