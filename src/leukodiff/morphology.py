"""What a reviewer says of the three lineages, under the names of the ICSH. A new feature is one row."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum


class Lineage(StrEnum):
    RED_CELLS = "red_cells"
    WHITE_CELLS = "white_cells"
    PLATELETS = "platelets"

    @property
    def display_name(self) -> str:
        return self.replace("_", " ").capitalize()


class Grade(IntEnum):
    FEW = 1
    MODERATE = 2
    MANY = 3

    @property
    def display_name(self) -> str:
        return f"{self.name.lower()} ({self.value}+)"


@dataclass(frozen=True)
class Feature:
    id: str  # stored in specimen files, so never changed
    lineage: Lineage
    name: str
    grades: tuple[Grade, ...] = (Grade.MODERATE, Grade.MANY)  # none for a feature that is only present or absent
    urgent: bool = False
    group: str = ""  # features of one group exclude each other
    abnormal: bool = True


_RED, _WHITE, _PLATELETS = Lineage
FEATURES = {
    feature.id: feature
    for feature in (
        Feature("anisocytosis", _RED, "anisocytosis"),
        Feature("microcytes", _RED, "microcytes"),
        Feature("macrocytes", _RED, "macrocytes"),
        Feature("hypochromia", _RED, "hypochromia"),
        Feature("polychromasia", _RED, "polychromasia"),
        Feature("schistocytes", _RED, "schistocytes", tuple(Grade), urgent=True),
        Feature("spherocytes", _RED, "spherocytes"),
        Feature("target_cells", _RED, "target cells"),
        Feature("sickle_cells", _RED, "sickle cells", urgent=True),
        Feature("teardrop_cells", _RED, "teardrop cells"),
        Feature("bite_cells", _RED, "bite cells"),
        Feature("elliptocytes", _RED, "elliptocytes"),
        Feature("echinocytes", _RED, "echinocytes"),
        Feature("acanthocytes", _RED, "acanthocytes"),
        Feature("stomatocytes", _RED, "stomatocytes"),
        Feature("basophilic_stippling", _RED, "basophilic stippling"),
        Feature("howell_jolly_bodies", _RED, "Howell-Jolly bodies"),
        Feature("rouleaux", _RED, "rouleaux"),
        Feature("agglutination", _RED, "agglutination"),
        Feature("parasites", _RED, "parasites", (), urgent=True),
        Feature("toxic_granulation", _WHITE, "toxic granulation"),
        Feature("dohle_bodies", _WHITE, "Döhle bodies"),
        Feature("vacuolation", _WHITE, "vacuolation"),
        Feature("hypogranulation", _WHITE, "hypogranulation"),
        Feature("hypersegmentation", _WHITE, "hypersegmentation"),
        Feature("pelger_forms", _WHITE, "Pelger forms"),
        Feature("auer_rods", _WHITE, "Auer rods", (), urgent=True),
        Feature("platelets_low", _PLATELETS, "low in number", (), group="number"),
        Feature("platelets_normal", _PLATELETS, "normal in number", (), group="number", abnormal=False),
        Feature("platelets_high", _PLATELETS, "high in number", (), group="number"),
        Feature("platelet_clumps", _PLATELETS, "clumps", ()),
        Feature("large_platelets", _PLATELETS, "large forms"),
        Feature("giant_platelets", _PLATELETS, "giant forms"),
    )
}
NOT_ASSESSED = "not assessed"
NO_ABNORMALITY = "no abnormality seen"


@dataclass(frozen=True)
class Finding:
    feature: str  # a key of FEATURES
    grade: Grade | None = None
    cell: int | None = None  # the id of a cell that shows it, for the report

    @property
    def text(self) -> str:
        name = FEATURES[self.feature].name
        return f"{name} {self.grade.value}+" if self.grade else name


@dataclass(frozen=True)
class Morphology:
    """A lineage is not assessed, or has no abnormality, or has findings."""

    normal: tuple[Lineage, ...] = ()  # those with no abnormality seen
    findings: tuple[Finding, ...] = ()  # in the order of FEATURES

    def findings_in(self, lineage: Lineage) -> list[Finding]:
        return [finding for finding in self.findings if FEATURES[finding.feature].lineage is lineage]

    def is_assessed(self, lineage: Lineage) -> bool:
        return lineage in self.normal or bool(self.findings_in(lineage))

    def text(self, lineage: Lineage) -> str:
        """Return what every report says of the lineage."""
        parts = [NO_ABNORMALITY] if lineage in self.normal else []
        return ", ".join([*parts, *(finding.text for finding in self.findings_in(lineage))]) or NOT_ASSESSED
