"""The steps of Mirčić and Jorgovanović, after their figure 2."""

import numpy as np

from leukodiff.cells import RgbArray
from leukodiff.explain.sheet import CELL_COLOUR, EDGE_COLOUR, Sheet
from leukodiff.methods import masks
from leukodiff.methods.mircic import Mircic, detection, features
from leukodiff.methods.mircic.correction import restain, to_grey


def draw_mircic(method: Mircic, window: RgbArray) -> Sheet:
    sheet, (box, grey, nucleus) = Sheet(rows=3), method.crop(window)
    sheet.panel("The cell, evenly lit", window).scale_bar(detection.MPP)
    whole = restain(to_grey(window), method.stain_strength)
    sheet.panel("Grey", whole)
    binary = method.window_binary(whole)
    sheet.panel("Darker than the threshold", binary)
    panel = sheet.panel("Gaussian filter, and the crop", (255 * detection.gaussian_filter(binary)).astype(np.uint8))
    panel.rectangle(*box, EDGE_COLOUR)
    panel.dot(box.centre, EDGE_COLOUR)
    sheet.panel("The 32 × 32 crop", grey)
    sheet.panel("Nucleus: area", nucleus)
    sheet.panel("Convex hull: solidity", masks.convex_hull(nucleus)).border(nucleus, CELL_COLOUR)
    sheet.panel("Gradient outline: circularity", features.gradient_outline(grey, nucleus))
    sheet.panel("Twice eroded: texture", features.nucleus_core(nucleus))
    sheet.panel("Dilated and eroded: histogram", grey).border(features.cell_region(nucleus), EDGE_COLOUR)

    values = features.measure(grey, nucleus)
    sheet.histogram("Histogram of grey, dark to light", values[-features.BINS :])
    outputs = zip(method.traits.labels, method.outputs(np.array(values)), strict=True)
    sheet.scores("The network's outputs", {label.display_name: output for label, output in outputs})
    names = (name.replace("_", " ").capitalize() for name in features.FEATURES)
    sheet.values("Features", [(name, f"{value:.3g}") for name, value in zip(names, values, strict=True)])
    return sheet
