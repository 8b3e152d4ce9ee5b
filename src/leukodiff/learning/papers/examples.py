"""Turn labelled pictures into what a paper's classifier learns from: each cell, and each false detection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import dist

from leukodiff.cells import Box, Point, RgbArray
from leukodiff.classes import Label
from leukodiff.images.picture import open_picture
from leukodiff.learning.evaluate.matching import are_crops
from leukodiff.learning.labelled import LabelledCell, LabelledPicture
from leukodiff.methods.mircic import MircicSteps
from leukodiff.methods.ramesh import RameshSteps
from leukodiff.pipeline.fields import EvenPicture, prepare_field
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import no_progress
from leukodiff.pipeline.picture_checks import check_pictures
from leukodiff.smear.scale import load_scale_estimator
from leukodiff.specimen import Scale, ScaleOrigin

Steps = MircicSteps | RameshSteps
SAMPLED_FIELDS = 200


@dataclass(frozen=True, eq=False)
class Example:
    picture: LabelledPicture
    cell: LabelledCell | None  # None for a false detection
    found: bool  # whether detection reached it
    box: Box  # its window, in the picture's pixels
    features: list[float]

    @property
    def label(self) -> Label | None:
        """The class to learn. Platelets are dirt to both papers; a second detection of a leukocyte teaches nothing."""
        if self.cell is None:
            return None if any(_holds(cell.box, self.box.centre) for cell in self.picture.cells) else Label.ARTEFACT
        return Label.ARTEFACT if self.cell.label == Label.PLATELET else self.cell.label


def _holds(box: Box | None, point: Point) -> bool:
    return box is not None and 0 <= point.x - box.x <= box.width and 0 <= point.y - box.y <= box.height


def examples(pictures: Sequence[LabelledPicture], steps: Steps) -> Iterator[tuple[Example, RgbArray]]:
    """Yield each example with its window. Each set is taken as one specimen."""
    traits = steps.traits
    for dataset in dict.fromkeys(picture.dataset for picture in pictures):
        own = _with_scales([picture for picture in pictures if picture.dataset == dataset], steps)
        crops = are_crops([picture for picture, _ in own])
        sample = [_field(*entry, steps).pixels for entry in own[:: len(own) // SAMPLED_FIELDS + 1]]
        adapted = steps.for_specimen(sample, centred=crops)
        for picture, scale in own:
            field = _field(picture, scale, steps)
            image = field.picture
            detections = [(image.box.centre, picture.cells[0], True)] if crops else _detect(field, picture, adapted)
            for centre, cell, found in detections:
                box = Box.around(centre, traits.window_um / scale.mpp)
                window = field.lighting.apply(image.read(box, (traits.window_px, traits.window_px)), box)
                place = None if crops else Point(centre.x / image.width, centre.y / image.height)
                yield Example(picture, cell, found, box, adapted.measure(window, place)), window


def _with_scales(pictures: list[LabelledPicture], steps: Steps) -> list[tuple[LabelledPicture, Scale]]:
    """Take the scales in the labels, or where there are none, measure them as `count` does."""
    if all(picture.mpp for picture in pictures):
        return [(picture, Scale(picture.mpp, ScaleOrigin.USER)) for picture in pictures if picture.mpp]
    openers = [partial(open_picture, picture.path, str(picture.path)) for picture in pictures]
    checked = check_pictures(
        openers, pictures[0].dataset, steps.traits, load_scale_estimator(), CountOptions(crops=True), no_progress
    )
    if checked.refused:
        raise checked.refused[0]
    return [(picture, scale) for picture, (_, scale) in zip(pictures, checked.pictures, strict=True)]


def _field(picture: LabelledPicture, scale: Scale, steps: Steps) -> EvenPicture:
    image = open_picture(picture.path, str(picture.path))
    image.pixels()  # decoded once, as finely as its windows need
    return prepare_field(image, scale, steps.traits.detection_mpp)


def _detect(
    field: EvenPicture, picture: LabelledPicture, steps: Steps
) -> list[tuple[Point, LabelledCell | None, bool]]:
    """Pair each labelled cell with the nearest detection in its box. The other detections are false."""
    shrink = field.picture.width / field.pixels.shape[1]
    spare = [Point(x * shrink, y * shrink) for x, y in steps.find([field.pixels])[0]]
    detections: list[tuple[Point, LabelledCell | None, bool]] = []
    for cell in picture.cells:
        box = cell.box or field.picture.box
        inside = [point for point in spare if _holds(box, point)]
        centre = min(inside, key=lambda point: dist(point, box.centre), default=box.centre)
        detections.append((centre, cell, bool(inside)))
        spare = [point for point in spare if point is not centre]
    return detections + [(point, None, True) for point in spare]
