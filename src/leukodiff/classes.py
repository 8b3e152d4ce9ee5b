"""The table of cell classes. A new class is one row here: pages, reports and exports all read it.

A row's name is stored in specimen files and models, so it is never changed or removed.
"""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple, Self


class Role(Enum):
    NORMAL = auto()  # a leukocyte of normal blood
    ABNORMAL = auto()  # any other leukocyte; these two roles make the 100%
    PER_HUNDRED = auto()  # outside the 100%, and given per 100 leukocytes
    DEBRIS = auto()  # found, but not a nucleated cell


@dataclass(frozen=True)
class Row:
    key: str  # on the review page, which keeps A, H, O, V and Z for its commands
    loinc: tuple[str, str | None] | None = None  # method unspecified: the share of leukocytes, then the absolute count
    role: Role = Role.ABNORMAL
    short: str = ""  # printed beside the colour, which is never the only sign of a class
    colour: str = ""  # the five normal classes take the Okabe-Ito colours, which suit colour-vision deficiency
    under: str = ""  # a subtype's label, whose role, short name and colour it shares
    blast_equivalent: bool = False
    reviewer_only: str = ""  # for a label that no machine may give: the label that it suggests in its place
    noun: str = ""  # where the name is not one
    brief: str = ""  # where the name is too long to stand under a cell's picture


class _Tabled(StrEnum):
    row: Row

    def __new__(cls, name: str, *row: Row) -> Self:
        member = str.__new__(cls, name)
        member._value_, (member.row,) = name, row
        return member

    @property
    def label(self) -> "Label":
        """The class that this one counts under: itself, unless it is a subtype."""
        return Label(self.row.under or self)

    @property
    def subtype(self) -> "Subtype | None":
        return self if isinstance(self, Subtype) else None

    @property
    def display_name(self) -> str:
        return self.replace("_", " ").capitalize()

    @property
    def brief_name(self) -> str:
        return self.row.brief or self.display_name

    @property
    def noun(self) -> str:
        return self.row.noun or self.replace("_", " ")

    @property
    def plural(self) -> str:
        return f"{self.noun}s"

    @property
    def short_name(self) -> str:
        return self.label.row.short

    @property
    def colour(self) -> str:
        return self.label.row.colour

    @property
    def key(self) -> str:
        return self.row.key

    @property
    def loinc(self) -> tuple[str, str | None] | None:
        return self.row.loinc


# fmt: off
class Label(_Tabled):
    NEUTROPHIL = "neutrophil", Row("n", ("26511-6", "26499-4"), Role.NORMAL, "NE", "#0072b2")
    LYMPHOCYTE = "lymphocyte", Row("l", ("26478-8", "26474-7"), Role.NORMAL, "LY", "#009e73")
    MONOCYTE = "monocyte", Row("m", ("26485-3", "26484-6"), Role.NORMAL, "MO", "#56b4e9")
    EOSINOPHIL = "eosinophil", Row("e", ("26450-7", "26449-9"), Role.NORMAL, "EO", "#e69f00")
    BASOPHIL = "basophil", Row("b", ("30180-4", "26444-0"), Role.NORMAL, "BA", "#5e3c99")
    IMMATURE_GRANULOCYTE = "immature_granulocyte", Row(
        "i", ("38518-7", "51584-1"), Role.ABNORMAL, "IG", "#d55e00", brief="Immature gran.")
    BLAST = "blast", Row("x", ("26446-5", "30376-8"), Role.ABNORMAL, "BL", "#c1121f", blast_equivalent=True)
    PLASMA_CELL = "plasma_cell", Row(
        "c", ("13047-6", "30458-4"), Role.ABNORMAL, "PC", "#882255", reviewer_only="lymphocyte")
    ABNORMAL_LYMPHOCYTE = "abnormal_lymphocyte", Row(
        "k", ("30413-9", "30412-1"), Role.ABNORMAL, "AL", "#117733", reviewer_only="lymphocyte", brief="Abnorm. lymph.")
    OTHER_LEUKOCYTE = "other_leukocyte", Row(
        "w", ("26471-3", "30406-3"), Role.ABNORMAL, "OT", "#8c6d31", reviewer_only="lymphocyte", brief="Other white")
    NUCLEATED_RED_CELL = "nucleated_red_cell", Row(
        "u", ("19048-8", None), Role.PER_HUNDRED, "NRBC", "#cc79a7", brief="Nucleated red")
    SMUDGE = "smudge", Row("s", ("34992-8", None), Role.PER_HUNDRED, "SM", "#999933", noun="smudge cell")
    PLATELET = "platelet", Row("g", None, Role.DEBRIS, "PLT", "#6b7f99")
    ARTEFACT = "artefact", Row("f", None, Role.DEBRIS, "ART", "#7a7a7a")


class Subtype(_Tabled):
    BAND = "band", Row("d", ("26508-2", "26507-4"), under="neutrophil")
    METAMYELOCYTE = "metamyelocyte", Row("t", ("28541-1", "30433-7"), under="immature_granulocyte")
    MYELOCYTE = "myelocyte", Row("y", ("26498-6", "30446-9"), under="immature_granulocyte")
    PROMYELOCYTE = "promyelocyte", Row("p", ("26524-9", "26523-1"), under="immature_granulocyte", blast_equivalent=True)
    REACTIVE_LYMPHOCYTE = "reactive_lymphocyte", Row(
        "r", ("13046-8", "26477-0"), under="lymphocyte", brief="Reactive ly.")
# fmt: on


# Classes that only a model tells apart, and the label of each. A clump is cells too close to part.
_MODEL_ONLY = {"segmented_neutrophil": Label.NEUTROPHIL, "clump": Label.ARTEFACT}

# Everything below follows from the rows above.

CellClass = Label | Subtype


def _with_role(*roles: Role) -> tuple[Label, ...]:
    return tuple(label for label in Label if label.row.role in roles)


def _with_subtypes(labels: tuple[Label, ...]) -> list[CellClass]:
    return [*labels, *(subtype for subtype in Subtype if subtype.label in labels)]


NORMAL_LEUKOCYTES = _with_role(Role.NORMAL)
LEUKOCYTES = _with_role(Role.NORMAL, Role.ABNORMAL)  # these make the 100%
PER_HUNDRED = _with_role(Role.PER_HUNDRED)
DEBRIS = _with_role(Role.DEBRIS)
REVIEWER_ONLY = tuple(label for label in Label if label.row.reviewer_only)
MACHINE_LABELS = tuple(label for label in Label if label not in REVIEWER_ONLY)

# All that a reviewer can choose, by name and in the order of the page's buttons.
CLASSES: dict[str, CellClass] = {
    cell_class.value: cell_class
    for cell_class in (
        *_with_subtypes(NORMAL_LEUKOCYTES),
        *(cell_class for label in Label if label not in NORMAL_LEUKOCYTES for cell_class in _with_subtypes((label,))),
    )
}
BLAST_EQUIVALENTS = tuple(cell_class for cell_class in CLASSES.values() if cell_class.row.blast_equivalent)


class ModelClass(NamedTuple):
    """What the machine suggests for one of a model's own classes. The label is never one of REVIEWER_ONLY."""

    label: Label
    subtype: Subtype | None
    blast_equivalent: bool


MODEL_CLASSES: dict[str, ModelClass] = {
    name: ModelClass(Label(known.row.reviewer_only or known.label), known.subtype, known.row.blast_equivalent)
    for name, known in {**CLASSES, **_MODEL_ONLY}.items()
}
