"""The steps of Mirčić and Jorgovanović in their order, behind the Method protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from leukodiff.cells import Box, Floats, Mask, Outline, Point, RgbArray
from leukodiff.classes import Label
from leukodiff.methods import masks
from leukodiff.methods.fitted import Familiarity, Reals, evidence_of, traits_of, unpack
from leukodiff.methods.masks import Grey
from leukodiff.methods.mircic import detection, features, network
from leukodiff.methods.mircic.correction import correct, correction_image, restain, stain_strength, to_grey
from leukodiff.methods.protocol import Reading, Traits
from leukodiff.model_folder import open_model
from leukodiff.smear.lighting import GLASS

LABELS = (Label.NEUTROPHIL, Label.LYMPHOCYTE, Label.MONOCYTE, Label.EOSINOPHIL, Label.ARTEFACT)  # the last is "dirt"
WINDOW_PX = 48  # leaves the crop room to move onto its maximum
SPECK_PX = 8  # one dark speck far from the nucleus would double its hull


class Crop(NamedTuple):
    box: Box  # within its window
    grey: Grey
    nucleus: Mask


@dataclass(frozen=True, eq=False, kw_only=True)
class MircicSteps:
    """Everything up to the features, none of which is fitted."""

    feature_names: ClassVar[tuple[str, ...]] = features.FEATURES
    traits: Traits = Traits(  # noqa: RUF009
        "mircic", "", "", LABELS, detection.MPP, WINDOW_PX * detection.MPP, WINDOW_PX, needs_colour=False
    )
    published: bool = False  # one fixed threshold as in the paper, instead of one that follows the specimen
    lightest_nucleus: float = 0.7 * GLASS
    stain_strength: float = 1
    gain: Floats | None = None

    def for_specimen(self, fields: Sequence[RgbArray], *, centred: bool) -> Self:
        greys = [to_grey(field) for field in fields]
        gain = None if centred else correction_image(greys)
        lightest = detection.lightest_nucleus(greys)
        strength = 1 if self.published else stain_strength([correct(grey, gain) for grey in greys], lightest)
        return replace(self, gain=gain, lightest_nucleus=lightest, stain_strength=strength)

    def binary(self, field: RgbArray) -> Mask:
        grey = correct(to_grey(field), self.gain)
        if self.published:
            return grey < detection.FIXED_THRESHOLD
        return grey < detection.nucleus_threshold(grey, self.lightest_nucleus)

    def find(self, fields: Sequence[RgbArray]) -> list[list[Point]]:
        return [detection.maxima(detection.gaussian_filter(self.binary(field))) for field in fields]

    def window_binary(self, grey: Grey) -> Mask:
        """One threshold for the whole window, set by the nucleus in its middle."""
        if self.published:
            return grey < detection.FIXED_THRESHOLD
        threshold = detection.nucleus_threshold(grey, 0.9 * GLASS)[WINDOW_PX // 2, WINDOW_PX // 2]
        return masks.without_small_parts(grey < threshold, SPECK_PX)

    def crop(self, window: RgbArray, place: Point | None = None) -> Crop:
        grey = restain(correct(to_grey(window), self.gain if place else None, place), self.stain_strength)
        binary = self.window_binary(grey)
        box = detection.central_crop(binary)
        square = np.s_[box.y : box.y + box.height, box.x : box.x + box.width]
        return Crop(box, grey[square].copy(), binary[square].copy())

    def measure(self, window: RgbArray, place: Point | None = None) -> list[float]:
        crop = self.crop(window, place)
        return features.measure(crop.grey, crop.nucleus)


@dataclass(frozen=True, eq=False, kw_only=True)
class Mircic(MircicSteps):
    layers: tuple[Reals, ...]
    known: Familiarity

    def outputs(self, values: Reals) -> Reals:
        return network.activations(self.layers, values)[-1]

    def classify(self, windows: Sequence[RgbArray], places: Sequence[Point] | None = None) -> list[Reading]:
        return [self._read(self.crop(window, places[i] if places else None)) for i, window in enumerate(windows)]

    def _read(self, crop: Crop) -> Reading:
        values = np.array(features.measure(crop.grey, crop.nucleus))
        outputs = self.outputs(values)
        evidence = evidence_of(self.traits.labels, outputs, values, self.known)
        # A network that answers with several classes, or with none, has met a cell unlike those that it learnt.
        strangeness = evidence.strangeness if network.is_sure(outputs) else max(evidence.strangeness, 2)
        return Reading(replace(evidence, strangeness=strangeness), _outline(crop))


def _outline(crop: Crop) -> Outline | None:
    """The paper finds no cell border, so the region of its histogram stands for one."""
    cell = masks.main_part(features.cell_region(masks.without_small_parts(crop.nucleus, 12)), crop.nucleus)
    outline = masks.outline_of(cell, masks.without_small_parts(crop.nucleus & cell, 4))
    corner = np.array([crop.box.x, crop.box.y], np.float32)
    return outline and Outline(outline.cell + corner, tuple(lobe + corner for lobe in outline.nucleus))


def load(path: Path | None = None) -> Mircic:
    model = open_model("mircic", path)
    arrays = unpack(model)
    return Mircic(
        traits=traits_of(model, MircicSteps.traits, confident=0),
        published=model.manifest["published_thresholds"],
        layers=tuple(arrays[f"layer_{index}"] for index in range(len(network.HIDDEN) + 1)),
        known=Familiarity(arrays["centres"], arrays["whitenings"], arrays["owners"]),
    )
