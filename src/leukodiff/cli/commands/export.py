"""`leukodiff export`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from leukodiff.cli.terminal import say


class Format(StrEnum):
    PDF = "pdf"
    HTML = "html"
    CSV = "csv"
    JSON = "json"
    GEOJSON = "geojson"
    FHIR = "fhir"
    HL7 = "hl7"
    CELLS = "cells"
    XLSX = "xlsx"
    PARQUET = "parquet"
    H5AD = "h5ad"
    CROPS = "crops"


OF_A_COHORT = (Format.XLSX, Format.PARQUET, Format.H5AD, Format.CROPS)


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A specimen's folder; for xlsx, parquet, h5ad and crops, also many.")
    ],
    format: Annotated[
        Format,
        typer.Option(
            case_sensitive=False,
            help="`cells` is the reviewed cells, a folder for each class. `crops` is all cells at full detail, with "
            "masks. `h5ad` is AnnData.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The file to write; for `cells` and `crops`, the folder.")],
    version: Annotated[
        int | None, typer.Option(min=0, help="Write it as it was signed the Nth time; 0 is before any review.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="For geojson: only the cells of this picture.")] = None,
    font: Annotated[Path | None, typer.Option(help="For pdf: a TrueType font, instead of the settings'.")] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="For xlsx, parquet, h5ad and crops: leave out every patient identifier.")
    ] = False,
    images: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", exists=True, file_okay=False, help="For crops: where moved originals now are."),
    ] = None,
) -> None:
    """Write a specimen as a report, a table or a message; or a folder of specimens as research data."""
    from leukodiff.store import FILE_NAME

    for option, given, formats in (
        ("--source", source is not None, [Format.GEOJSON]),
        ("--images", bool(images), [Format.CROPS]),
        ("--anonymous", anonymous, OF_A_COHORT),
        ("--version", version is not None, [each for each in Format if each not in OF_A_COHORT]),
    ):
        if given and format not in formats:
            raise typer.BadParameter(f"it goes only with --format {', '.join(formats)}.", param_hint=option)
    if out.name.lower() == FILE_NAME:
        raise typer.BadParameter(
            f"{FILE_NAME} holds a specimen and its review. Choose another name.", param_hint="--out"
        )
    if format in OF_A_COHORT:
        _export_cohort(folder, format, out, anonymous, images or [])
    else:
        _export_specimen(folder, format, out, version, source, font)


def _export_specimen(
    folder: Path, format: Format, out: Path, version: int | None, source: str | None, font: Path | None
) -> None:
    from leukodiff.differential.result import summarise
    from leukodiff.files import write_atomically
    from leukodiff.reports import render
    from leukodiff.reports.exchange import is_held_back
    from leukodiff.reports.facts import status_text
    from leukodiff.store import read_specimen

    pictures, evidence = format in (Format.PDF, Format.HTML, Format.CELLS), format in (Format.CSV, Format.GEOJSON)
    specimen = read_specimen(folder, version, pictures=pictures, evidence=evidence)
    if format is Format.CELLS:
        from leukodiff.reports.class_folders import write_class_folders

        say(f"Reviewed cells written to {out}: {write_class_folders(specimen, out):,}")
        return
    result = summarise(specimen)
    if format is Format.GEOJSON:
        from leukodiff.reports import qupath

        content = qupath.render(result, source)
    elif format is Format.PDF:
        from leukodiff.reports.pdf_report import typeset

        content, warning = typeset(result, font)
        if warning:
            say(warning, err=True)
    else:
        content = render(result, format)
    write_atomically(out, content)
    if format in (Format.HL7, Format.FHIR) and is_held_back(specimen):
        say(f"Wrote {out}.")
        say("It holds the last final version. Sign the amendment, and export again to send it.", err=True)
    else:
        say(f"Wrote {out}. {status_text(specimen)}; {result.awaiting_review:,} awaiting review.")


def _export_cohort(folder: Path, format: Format, out: Path, anonymous: bool, images: list[Path]) -> None:
    from leukodiff.research.cohort import Cohort, write_anndata, write_parquet

    cohort = Cohort(folder, anonymous=anonymous, warn=partial(say, err=True))
    if format is Format.XLSX:
        from leukodiff.research.workbook import write_workbook

        written = write_workbook(cohort, out)
    elif format is Format.CROPS:
        from leukodiff.research.crops import write_crops

        written = write_crops(cohort, out, images)
    else:
        written = (write_parquet if format is Format.PARQUET else write_anndata)(cohort, out)
    say(f"Wrote {' and '.join(map(str, written))}.")
