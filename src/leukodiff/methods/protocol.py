"""What the pipeline asks of a method. A method sees pixels at the scale that it names, and nothing of files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

from leukodiff.cells import Outline, Point, RgbArray
from leukodiff.classes import Label
from leukodiff.decision import Rules
from leukodiff.evidence import Evidence


@dataclass(frozen=True)
class Traits:
    name: str  # as in --method
    model_name: str
    model_checksum: str
    labels: tuple[Label, ...]  # the classes that it can give; the others are "not assessed"
    detection_mpp: float  # the scale at which `find` wants its fields
    window_um: float  # the side of the square that `classify` wants around each cell
    window_px: int
    needs_colour: bool = True
    known_stains: tuple[tuple[float, ...], ...] = ()  # those it was trained on, as `smear.quality` measures them
    rules: Rules = field(default_factory=Rules)  # for the decision on its evidence
    outdated: bool = False  # whether the model descends from an earlier one than this leukodiff ships


@dataclass(frozen=True, eq=False)
class Reading:
    evidence: Evidence
    outline: Outline | None  # in the window's pixels


class Method(Protocol):
    """`find` and `classify` may be called from several threads at once, and each call uses one core.

    Their pixels have even lighting, with bare glass at `smear.lighting.GLASS` in every channel. Whatever is not
    film (an eyepiece's surround, the outside of the picture) looks like bare glass.
    """

    @property
    def traits(self) -> Traits: ...

    def for_specimen(self, fields: Sequence[RgbArray], *, centred: bool) -> Self:
        """Return this method with its thresholds set for the specimen that `fields` (at `detection_mpp`) come from.

        `centred` says that each is a crop with a cell in its middle.
        """

    def find(self, fields: Sequence[RgbArray]) -> list[list[Point]]:
        """Return the centres of the nucleated cells in each field, in that field's pixels."""

    def classify(self, windows: Sequence[RgbArray], places: Sequence[Point] | None = None) -> list[Reading]:
        """Weigh and outline the cell in the middle of each window.

        `places` says where each lies in its camera field, as fractions of the width and height, for a method that
        corrects for dirt on the lens. It is None for crops and slides.
        """
