"""The steps of Ramesh et al. in their order, behind the Method protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from leukodiff.cells import Mask, Point, RgbArray
from leukodiff.classes import NORMAL_LEUKOCYTES, Label
from leukodiff.methods.fitted import Familiarity, evidence_of, traits_of, unpack
from leukodiff.methods.masks import outline_of
from leukodiff.methods.protocol import Reading, Traits
from leukodiff.methods.ramesh import detection, features, segmentation
from leukodiff.methods.ramesh.discriminant import Discriminant
from leukodiff.model_folder import open_model

DETECTION_MPP = 0.5  # the paper's 20x scan
WINDOW_PX = 112
SURE_POSTERIOR = 0.9


@dataclass(frozen=True, eq=False, kw_only=True)
class RameshSteps:
    """Everything up to the features, none of which is fitted."""

    feature_names: ClassVar[tuple[str, ...]] = features.FEATURES
    traits: Traits = Traits(  # noqa: RUF009
        "ramesh", "", "", (*NORMAL_LEUKOCYTES, Label.ARTEFACT), DETECTION_MPP, WINDOW_PX * segmentation.MPP, WINDOW_PX
    )
    published: bool = False  # the paper's fixed thresholds, instead of ones that follow the specimen
    saturation_floor: float = detection.LEAST_SATURATION

    def for_specimen(self, fields: Sequence[RgbArray], *, centred: bool) -> Self:
        return replace(self, saturation_floor=detection.saturation_floor(fields, DETECTION_MPP))

    def nucleus_pixels(self, field: RgbArray) -> Mask:
        if self.published:
            return detection.published_nucleus_pixels(field)
        level = detection.purple_saturation(field, DETECTION_MPP)
        floor = max(self.saturation_floor, detection.field_floor(field, level, DETECTION_MPP))
        return detection.nucleus_pixels(level, DETECTION_MPP, floor)

    def find(self, fields: Sequence[RgbArray]) -> list[list[Point]]:
        return [detection.cell_centres(self.nucleus_pixels(field), DETECTION_MPP) for field in fields]

    def segment(self, window: RgbArray) -> segmentation.Segmentation:
        return segmentation.segment_as_published(window) if self.published else segmentation.segment(window)

    def measure(self, window: RgbArray, place: Point | None = None) -> list[float]:
        return features.measure(window, self.segment(window))


@dataclass(frozen=True, eq=False, kw_only=True)
class Ramesh(RameshSteps):
    discriminant: Discriminant
    known: Familiarity

    def classify(self, windows: Sequence[RgbArray], places: Sequence[Point] | None = None) -> list[Reading]:
        return [self._read(window) for window in windows]

    def _read(self, window: RgbArray) -> Reading:
        parts = self.segment(window)
        values = features.with_log_sizes(np.array(features.measure(window, parts)))
        [posteriors] = self.discriminant.posteriors(values[None])
        evidence = evidence_of(self.traits.labels, posteriors, values, self.known)
        return Reading(evidence, outline_of(parts.cell, parts.nucleus))


def load(path: Path | None = None) -> Ramesh:
    model = open_model("ramesh", path)
    arrays = unpack(model)
    return Ramesh(
        traits=traits_of(model, RameshSteps.traits, SURE_POSTERIOR),
        published=model.manifest["published_thresholds"],
        discriminant=Discriminant(arrays["axes"], arrays["means"], arrays["priors"], arrays["owners"]),
        known=Familiarity(arrays["centres"], arrays["whitenings"], arrays["owners"]),
    )
