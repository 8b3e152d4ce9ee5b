"""The steps of Ramesh et al., after their figures 4 and 8."""

import numpy as np

from leukodiff.cells import Box, Mask, RgbArray
from leukodiff.explain.sheet import CELL_COLOUR, EDGE_COLOUR, NUCLEUS_COLOUR, Panel, Sheet
from leukodiff.methods import masks
from leukodiff.methods.ramesh import Ramesh, features, lobes
from leukodiff.methods.ramesh.detection import purple_saturation
from leukodiff.methods.ramesh.segmentation import MPP

UNITS = {"area": " µm²", "perimeter": " µm", "orientation": "°", "entropy": " bits"}


def draw_ramesh(method: Ramesh, window: RgbArray) -> Sheet:
    sheet, parts = Sheet(rows=3), method.segment(window)
    sheet.panel("The cell, evenly lit", window).scale_bar(MPP)
    sheet.panel("Saturation, and the nucleus", purple_saturation(window, MPP)).border(parts.nucleus, NUCLEUS_COLOUR)
    rest = np.where(parts.red_cells[..., None], 110, window) * ~parts.background[..., None]
    sheet.panel("Glass and red cells removed", rest.astype(np.uint8))
    panel = sheet.panel("Filled and opened: the cell", window)
    panel.border(parts.cell, CELL_COLOUR)
    panel.border(parts.nucleus, NUCLEUS_COLOUR)
    _close_up(sheet, "Nucleus and its convex hull", parts.nucleus).border(masks.convex_hull(parts.nucleus), CELL_COLOUR)
    if parts.nucleus.any():
        _draw_geometry(sheet, parts.nucleus)

    values = features.measure(window, parts)
    [posteriors] = method.discriminant.posteriors(features.with_log_sizes(np.array([values])))
    names = (label.display_name for label in method.traits.labels)
    sheet.scores("The discriminant's answer", dict(zip(names, posteriors, strict=True)))
    segmented, rule = lobes.is_segmented(parts.nucleus, features.pink_share(window, parts.cell))
    rows = [
        (name.replace("_", " ").capitalize(), f"{value:.3g}{UNITS.get(name.split('_')[-1], '')}")
        for name, value in zip(features.FEATURES[:-1], values[:-1], strict=True)
    ]
    sheet.values("Features", [*rows, ("Step one", "segmented" if segmented else "not segmented"), ("", rule)])
    return sheet


def _close_up(sheet: Sheet, title: str, nucleus: Mask) -> Panel:
    shown = None
    if nucleus.any():
        pixels = np.argwhere(nucleus)[:, ::-1]
        side = min(len(nucleus), int(np.ptp(pixels, axis=0).max()) + 11)
        x, y = np.clip((pixels.min(axis=0) + pixels.max(axis=0) + 1 - side) // 2, 0, len(nucleus) - side).tolist()
        shown = Box(x, y, side, side)
    return sheet.panel(title, np.where(nucleus, 200, 255).astype(np.uint8), shown)


def _draw_geometry(sheet: Sheet, nucleus: Mask) -> None:
    """Show the geometric rules on the largest lobe, even where an earlier rule has already decided."""
    boundary = lobes.trace(max(masks.contours(nucleus), key=len))
    points = boundary.points + 0.5  # the middles of their pixels
    corners = points[lobes.curvature_maxima(boundary.curvature)]
    stages = [(f"{name}: {len(edges)}", edges) for name, edges in lobes.geometric_rules(boundary, nucleus)]
    for title, edges in [(f"Curvature maxima: {len(corners)}", np.empty((0, 2), np.intp)), *stages]:
        panel = _close_up(sheet, title, nucleus)
        panel.polygon(points, "#000000", 1)
        for edge in edges:
            panel.line(points[edge], EDGE_COLOUR)
        for corner in corners:
            panel.dot(corner, CELL_COLOUR)
