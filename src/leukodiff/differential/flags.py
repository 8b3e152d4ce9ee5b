"""What a reader of the report must be told. `alarms.py` speaks of blasts, and `limits.py` of counts out of range."""

from collections import Counter
from collections.abc import Iterable, Iterator

from leukodiff.classes import BLAST_EQUIVALENTS, REVIEWER_ONLY, CellClass, Label, Subtype
from leukodiff.differential.alarms import film_alarms
from leukodiff.differential.details import wbc_problem
from leukodiff.differential.figures import Figures
from leukodiff.differential.lines import MIN_LEUKOCYTES, some
from leukodiff.differential.settings import Settings
from leukodiff.differential.tally import Tally
from leukodiff.morphology import FEATURES
from leukodiff.specimen import Flag, Severity, Specimen, Status

LEADING = ("no_result", "too_few_cells")  # these come before everything, because they qualify everything
AGES_DIFFER_BY = 1  # years: people round an age down
HIGH_WBC = 200  # in 10^9/L this is rare; as a count per microlitre it is an everyday neutropenia


def raise_flags(specimen: Specimen, settings: Settings, tally: Tally, figures: Figures) -> Iterator[Flag]:
    yield from _about_the_count(specimen, figures)
    yield from film_alarms(specimen.cells, figures.leukocytes)
    yield from _about_abnormal_cells(settings, tally)
    yield from _about_findings(specimen)
    yield from specimen.flags
    yield from _about_the_wbc(specimen, figures)
    yield from _about_ranges(specimen, figures)
    yield from _about_what_is_missing(specimen, figures)


def in_reading_order(flags: Iterable[Flag]) -> tuple[Flag, ...]:
    return tuple(sorted(flags, key=lambda flag: (flag.code not in LEADING, list(Severity).index(flag.severity))))


def _about_the_count(specimen: Specimen, figures: Figures) -> Iterator[Flag]:
    if not figures.leukocytes:
        yield Flag("no_result", Severity.WARNING, "No result: no leukocytes were counted.")
    elif figures.leukocytes < MIN_LEUKOCYTES:
        yield Flag(
            "too_few_cells",
            Severity.WARNING,
            f"Too few cells: {some(figures.leukocytes, 'leukocyte')} counted, and a differential needs "
            f"{MIN_LEUKOCYTES}. Read each figure with its interval.",
        )
    if specimen.status is Status.AMENDED and specimen.signature is None:
        yield Flag("unsigned_amendment", Severity.WARNING, "Changed since it was signed, and not yet signed again.")
    if figures.awaiting_review:
        yield Flag(
            "awaiting_review",
            Severity.NOTE,
            f"{some(figures.awaiting_review, 'cell')} awaiting review. Until then the suggested class stands.",
        )


def _about_abnormal_cells(settings: Settings, tally: Tally) -> Iterator[Flag]:
    inside, outside, unconfirmed = map(_by_rule, (tally.counted, tally.outside, tally.unconfirmed))
    for cell_class, limit in settings.flag_above.items():
        if cell_class in BLAST_EQUIVALENTS:  # `film_alarms` speaks of these, whatever the settings say
            continue
        stage = " of unknown stage" if cell_class is Label.IMMATURE_GRANULOCYTE else ""
        if tally.is_above(inside[cell_class], limit):
            message = f"{some(inside[cell_class], cell_class)}{stage} among {some(tally.leukocytes, 'leukocyte')}"
            message += f", more than {limit:g} per 100" if limit else ""
            if unconfirmed[cell_class]:
                part = "" if unconfirmed[cell_class] == inside[cell_class] else f"{unconfirmed[cell_class]:,} "
                message += f"; {part}not confirmed by a reviewer"
            if cell_class is Label.SMUDGE:
                undecided = " until the reviewer decides" if tally.smudge_undecided else ""
                message += f". They are {tally.smudge_rule.description}{undecided}"
            yield Flag(cell_class.value, Severity.WARNING, f"{message}.")
        if outside[cell_class] and not limit:  # a share means nothing there, so only rules for "any" apply
            message = f"{some(outside[cell_class], cell_class)}{stage} outside the counting area"
            yield Flag(f"{cell_class}_outside_area", Severity.WARNING, f"{message}, and so not in the 100%.")


def _by_rule(finest: Counter[CellClass]) -> Counter[CellClass]:
    """Count cells under each rule. An immature granulocyte of known stage falls under its stage's rule alone."""
    counts = finest.copy()
    for subtype in Subtype:
        if subtype.label is not Label.IMMATURE_GRANULOCYTE:
            counts[subtype.label] += finest[subtype]
    return counts


def _about_findings(specimen: Specimen) -> Iterator[Flag]:
    for finding in specimen.morphology.findings:
        feature = FEATURES[finding.feature]
        if feature.urgent:
            grade = f": {finding.grade.display_name}" if finding.grade else ""
            yield Flag(feature.id, Severity.URGENT, f"{feature.name[0].upper()}{feature.name[1:]} seen{grade}.")
        elif feature.id == "platelet_clumps":
            yield Flag(feature.id, Severity.WARNING, "Platelet clumps seen: the analyser's platelet count is too low.")


def _about_the_wbc(specimen: Specimen, figures: Figures) -> Iterator[Flag]:
    details = specimen.details
    if details.wbc is None:
        return
    if problem := wbc_problem(details.wbc):
        yield Flag("wbc_unit", Severity.WARNING, f"{problem} No absolute counts are given.")
    elif details.wbc >= HIGH_WBC:
        message = f"The WBC was given as {details.wbc:g} x 10^9/L. Check that it is not in another unit, cells per µL."
        yield Flag("wbc_unit", Severity.WARNING, message)
    if details.wbc_uncorrected and Label.NUCLEATED_RED_CELL in figures.not_assessed:
        message = "The WBC is not fully corrected, because this method cannot see nucleated red cells."
        yield Flag("wbc_not_corrected", Severity.WARNING, message)


def _about_ranges(specimen: Specimen, figures: Figures) -> Iterator[Flag]:
    ranges, age = figures.ranges, specimen.age_years
    stated = specimen.details.age_years
    if age is not None and stated is not None and abs(age - stated) > AGES_DIFFER_BY:
        message = f"The age was given as {stated:g}, but the date of birth gives {age:.1f}, which is used. Check both."
        yield Flag("age_mismatch", Severity.WARNING, message)
    if not figures.leukocytes:
        return
    if age is None:
        flagged = "nothing is flagged against a usual range"
        flagged = flagged if figures.wbc is None else "only counts that are abnormal at any age are flagged"
        yield Flag("no_age", Severity.NOTE, f"No age was given, so {flagged}.")
    elif ranges is None:
        yield Flag("no_ranges", Severity.NOTE, f"The settings have no usual ranges for an age of {age:g} years.")
    elif figures.wbc is None and not ranges.percent:
        yield Flag("no_ranges", Severity.NOTE, f"The usual ranges ({ranges.name}) are absolute, and need the WBC.")


def _about_what_is_missing(specimen: Specimen, figures: Figures) -> Iterator[Flag]:
    if unseen := [label.plural for label in figures.not_assessed if label not in REVIEWER_ONLY]:
        message = f"Not assessed until a reviewer has seen every cell: {', '.join(unseen)}."
        if Label.BLAST in figures.not_assessed:
            message = f"This method has no blast class, so it cannot tell leukaemia from normal blood. {message}"
        yield Flag("not_assessed", Severity.WARNING, message)
    if skipped := specimen.skipped:
        names = ", ".join(part.name for part in skipped[:3]) + (
            f" and {len(skipped) - 3:,} more" if skipped[3:] else ""
        )
        yield Flag("skipped_files", Severity.WARNING, f"Left out of the count: {names}.")
