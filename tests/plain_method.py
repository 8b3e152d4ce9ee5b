"""A method and a scale estimator with no model in them, so that the pipeline's tests say nothing of a model."""

import cv2
import numpy as np

from leukodiff.cells import Point
from leukodiff.classes import Label
from leukodiff.decision import Rules
from leukodiff.evidence import Evidence
from leukodiff.methods.protocol import Reading, Traits
from leukodiff.pipeline.count import Pipeline
from leukodiff.pipeline.options import CountOptions
from leukodiff.smear.scale import ScaleReading
from leukodiff.specimen import Details

CLASSES = ("neutrophil", "artefact")


class PlainMethod:
    """Takes every dark blot for a neutrophil. With `discs`, the blots are round cells that may touch."""

    traits = Traits("plain", "plain", "", (Label.NEUTROPHIL, Label.ARTEFACT), 0.5, 24, 48, rules=Rules(CLASSES))

    def __init__(self, *, discs=False):
        self.discs, self.classified = discs, []

    def for_specimen(self, fields, *, centred):
        return self

    def find(self, fields):
        found = []
        for field in fields:
            dark, least = (field[..., 1] < 95).view(np.uint8), 0 if self.discs else 60
            if self.discs:
                dark = (cv2.distanceTransform(dark, cv2.DIST_L2, 5) > 4.5).view(np.uint8)
            else:
                dark = cv2.morphologyEx(dark, cv2.MORPH_CLOSE, np.ones((11, 11)))
            _, _, measures, centres = cv2.connectedComponentsWithStats(dark)
            found.append([Point(*centre + 0.5) for centre in centres[1:][measures[1:, cv2.CC_STAT_AREA] > least]])
        return found

    def classify(self, windows, places=None):
        self.classified += windows
        doubts = [float(window.mean()) / 2550 for window in windows]
        return [
            Reading(Evidence(CLASSES, np.float32([1 - doubt, doubt]), np.float32([0]), 0), None) for doubt in doubts
        ]


class KnowingEstimator:
    def __init__(self, mpp):
        self.mpp = mpp

    def measure(self, pixels, shrink=1.0):
        return ScaleReading(self.mpp, 1.0, 1.0)


def plain_pipeline(scale=0.5, method=None, **options):
    pipeline = Pipeline(CountOptions(method="mircic", **options))
    pipeline.method, pipeline.estimator = method or PlainMethod(), KnowingEstimator(scale)
    return pipeline


def plain_count(given, scale=0.5, method=None, **options):
    return plain_pipeline(scale, method, **options).count(given, Details("S"))
