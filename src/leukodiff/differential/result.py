"""The one record behind every report, and the rules that make it from a specimen."""

from dataclasses import dataclass, replace

from leukodiff.classes import LEUKOCYTES, PER_HUNDRED, REVIEWER_ONLY, Label, Subtype
from leukodiff.differential.details import wbc_problem
from leukodiff.differential.figures import Figures, signed_figures
from leukodiff.differential.flags import in_reading_order, raise_flags
from leukodiff.differential.intervals import tenths_of_percent
from leukodiff.differential.limits import Limits
from leukodiff.differential.lines import Line
from leukodiff.differential.settings import Settings, parse_settings
from leukodiff.differential.tally import Tally
from leukodiff.morphology import Lineage
from leukodiff.specimen import Severity, Specimen, Status

DISCLAIMER = "For Research Use Only. Not for use in diagnostic procedures."
SCOPE = "Red cells, platelets and parasites are not assessed."


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Figures):
    specimen: Specimen
    settings: Settings

    @property
    def status(self) -> Status:
        return self.specimen.status

    @property
    def scope(self) -> str:
        """The sentence that says what nobody has assessed. Empty once a reviewer has described it all."""
        red_cells, platelets = map(self.specimen.morphology.is_assessed, (Lineage.RED_CELLS, Lineage.PLATELETS))
        if red_cells:
            return "" if platelets else "Platelets are not assessed."
        return "Red cells and parasites are not assessed." if platelets else SCOPE

    @property
    def needs_call(self) -> bool:
        """Whether it is critical, and nobody has phoned since the last signed version that was not."""
        ordinary = [version for version in self.specimen.earlier_versions if not signed_figures(version).is_critical]
        calls = [call for call in self.specimen.calls if not ordinary or call.at >= ordinary[-1].signature.signed_at]
        return self.is_critical and not calls

    def __repr__(self) -> str:
        shares = ", ".join(f"{label} {line.shown}" for label, line in self.differential.items())
        return f"<Result {self.specimen.details.specimen_id!r}, {self.leukocytes} leukocytes: {shares}>"


def summarise(specimen: Specimen) -> Result:
    """Return the result as it was signed; or, unsigned, as it stands under the settings that it was counted with."""
    settings = replace(parse_settings(specimen.provenance.settings_toml), name=specimen.provenance.settings_name)
    signed = specimen.signed_version
    figures = signed_figures(signed) if signed else _work_out(specimen, settings)
    # Not even a signature hides what has since been found wrong.
    if problems := [problem.flag for problem in specimen.problems if problem.flag not in figures.flags]:
        figures = replace(figures, flags=(*in_reading_order(problems), *figures.flags))
    return Result(specimen=specimen, settings=settings, **vars(figures))


def _work_out(specimen: Specimen, settings: Settings) -> Figures:
    tally = Tally(specimen, settings)
    per_hundred = {label: tally.per_hundred(label) for label in PER_HUNDRED}
    wbc = _usable_wbc(specimen, per_hundred[Label.NUCLEATED_RED_CELL])
    age = specimen.age_years
    ranges = next(reversed(settings.ranges), None) if age is None else settings.ranges_at(age)
    limits = Limits(settings, age, wbc, tally.leukocytes)
    wbc_mark, flags = limits.judge_wbc()

    labels = [label for label in LEUKOCYTES if label not in REVIEWER_ONLY or tally.counts[label]]
    counts = [tally.counts[label] for label in labels]
    tenths = tenths_of_percent(counts) if tally.leukocytes else counts
    rounded = {label: share / 10 for label, share in zip(labels, tenths, strict=True)}
    differential = {}
    for label in labels:
        line = _with_absolute(tally.share(label, rounded[label]), wbc)
        if ranges:
            line = replace(line, usual_percent=ranges.percent.get(label), usual_absolute=ranges.absolute.get(label))
        differential[label], about_line = limits.judge(line)
        flags += about_line
    figures = Figures(
        leukocytes=tally.leukocytes,
        awaiting_review=tally.awaiting_review,
        differential=differential,
        subtypes={
            subtype: _with_absolute(tally.part(subtype, rounded[subtype.label]), wbc)
            for subtype in Subtype
            if tally.counts[subtype] and subtype.label in rounded
        },
        per_hundred=per_hundred,
        not_assessed=tuple(label for label in (*LEUKOCYTES, *PER_HUNDRED) if label not in tally.assessed),
        wbc=wbc,
        wbc_mark=wbc_mark,
        ranges=ranges,
        smudge_rule=tally.smudge_rule,
        smudge_undecided=tally.smudge_undecided,
    )
    flags = [*raise_flags(specimen, settings, tally, figures), *flags]
    # An urgent flag about the film's quality is no reason to phone anyone.
    is_critical = any(flag.severity is Severity.URGENT and flag not in specimen.flags for flag in flags)
    return replace(figures, flags=in_reading_order(flags), is_critical=is_critical)


def _usable_wbc(specimen: Specimen, nucleated_red_cells: Line) -> float | None:
    wbc = specimen.details.wbc
    if wbc is None or wbc_problem(wbc):
        return None
    return wbc * 100 / (100 + (nucleated_red_cells.percent or 0)) if specimen.details.wbc_uncorrected else wbc


def _with_absolute(line: Line, wbc: float | None) -> Line:
    if wbc is None or line.percent is None or line.interval is None:
        return line
    return replace(line, absolute=wbc * line.percent / 100, absolute_interval=line.interval.times(wbc / 100))
