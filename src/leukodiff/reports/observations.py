"""The figures and findings of a result under their LOINC codes, as HL7 and FHIR both send them."""

from collections.abc import Iterator
from dataclasses import dataclass

from leukodiff.classes import Label
from leukodiff.differential.intervals import Span
from leukodiff.differential.lines import Line
from leukodiff.differential.result import Result
from leukodiff.morphology import FEATURES, Lineage
from leukodiff.reports.table import mark_letters

PANEL, PANEL_NAME = "69738-3", "White-cell differential"
LEUKOCYTE_COUNT, CELLS_COUNTED, HAEMOGLOBIN, PLATELET_COUNT = "26464-8", "11282-1", "718-7", "26515-7"
MORPHOLOGY = {Lineage.RED_CELLS: "6742-1", Lineage.WHITE_CELLS: "11156-7", Lineage.PLATELETS: "11125-2"}
PERCENT, ABSOLUTE, PER_HUNDRED, CELLS = "%", "10*9/L", "/100{WBCs}", "{cells}"  # UCUM


@dataclass(frozen=True)
class Observation:
    code: str
    name: str
    unit: str | None  # None for a finding in words
    value: str | None  # as the report prints it, so perhaps "<0.1"
    note: str = ""  # where there is no value, why
    usual: Span | None = None
    interpretation: str = ""  # H, L, HH, LL, A (abnormal) or AA (critical), which both standards use


def observations(result: Result) -> Iterator[Observation]:
    details = result.specimen.details
    yield Observation(CELLS_COUNTED, "Leukocytes counted", CELLS, str(result.leukocytes))
    if result.wbc is not None:
        note = "Corrected for nucleated red cells" if result.wbc != details.wbc else ""
        mark = mark_letters(result.wbc_mark, critical=True)
        yield Observation(LEUKOCYTE_COUNT, "Leukocytes", ABSOLUTE, f"{result.wbc:.2f}", note, None, mark)
    for line in (*result.lines, *result.per_hundred.values()):
        yield from of_line(line, result)
    if details.haemoglobin is not None:
        yield Observation(HAEMOGLOBIN, "Haemoglobin", "g/L", f"{details.haemoglobin:g}", "From the analyser")
    if details.platelets is not None:
        yield Observation(PLATELET_COUNT, "Platelets", ABSOLUTE, f"{details.platelets:g}", "From the analyser")
    yield from _of_morphology(result)


def of_line(line: Line, result: Result) -> Iterator[Observation]:
    assert line.label.loinc  # only debris has none, and it has no line
    share_code, absolute_code = line.label.loinc
    name = f"{line.name}/100 leukocytes"
    unit = PER_HUNDRED if line.label is Label.NUCLEATED_RED_CELL else PERCENT
    if line.percent is None:
        yield Observation(share_code, name, unit, None, line.shown)
        return
    aged = result.specimen.age_years is not None  # without an age, no range is known to apply
    mark = mark_letters(line.mark, critical=line.critical)
    flagged = next(("AA" if flag.severity == "urgent" else "A" for flag in result.flags if flag.code == line.label), "")
    note = _note(
        f"{line.count} in {result.leukocytes}",
        line.interval and f"95% interval {line.shown_interval}",
        line.with_smudge and f"{line.shown_with_smudge} by how smudge cells are counted",
        line.part_of and f"included in {line.part_of.plural}",
        not line.assessed and "found by the reviewer, and not otherwise assessed",
    )
    usual = line.usual_percent if aged else None
    yield Observation(share_code, name, unit, line.shown, note, usual, flagged or mark * (line.absolute is None))
    if absolute_code and line.absolute is not None:
        usual = line.usual_absolute if aged else None
        note = _note(line.absolute_interval and f"95% interval {line.shown_absolute_interval}")
        mark = mark if line.critical else flagged or mark
        yield Observation(absolute_code, line.name, ABSOLUTE, line.shown_absolute, note, usual, mark)


def _of_morphology(result: Result) -> Iterator[Observation]:
    morphology = result.specimen.morphology
    for lineage in filter(morphology.is_assessed, Lineage):
        findings = morphology.findings_in(lineage)
        features = [FEATURES[finding.feature] for finding in findings]
        mark = "AA" if any(f.urgent for f in features) else "A" if any(f.abnormal for f in features) else ""
        note = _note(*(f"{finding.text} in cell {finding.cell}" for finding in findings if finding.cell))
        name = f"{lineage.display_name.removesuffix('s')} morphology"
        yield Observation(MORPHOLOGY[lineage], name, None, morphology.text(lineage), note, None, mark)


def _note(*parts: object) -> str:
    return "; ".join(str(part) for part in parts if part).replace("–", " to ")
