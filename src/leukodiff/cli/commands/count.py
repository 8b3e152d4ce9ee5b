"""`leukodiff count`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from leukodiff.cli import options
from leukodiff.cli.terminal import show_result, showing_progress
from leukodiff.errors import InputError


def command(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="A slide, pictures, a video, or a folder or zip of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the result.")],
    add: Annotated[
        bool, typer.Option("--add", help="Add these to the specimen that is in DIR, and keep its review.")
    ] = False,
    method: options.Method = options.MethodName.NETWORK,
    model: options.Model = None,
    mpp: options.Mpp = None,
    cells: options.Cells = None,
    crops: options.Crops = False,
    region: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Count a slide inside this GeoJSON, drawn in QuPath.")
    ] = None,
    settings: options.SettingsFile = None,
    threads: options.Threads = None,
    specimen: Annotated[str | None, typer.Option(metavar="ID", help="By default the input's name.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="The patient's id.")] = None,
    patient_name: Annotated[str, typer.Option(metavar="NAME", help="The patient's name.")] = "",
    born: Annotated[str, typer.Option(metavar="DATE", help="The date of birth, which gives the age: 1960-03-31.")] = "",
    sex: Annotated[str, typer.Option(metavar="F|M|other", help="The patient's sex.")] = "",
    collected: Annotated[
        str | None,
        typer.Option(metavar="TIME", help='When it was taken: "2026-03-14 09:30".'),
    ] = None,
    age: Annotated[float | None, typer.Option(metavar="YEARS", help="Chooses the usual ranges.")] = None,
    wbc: Annotated[
        float | None, typer.Option(metavar="10^9/L", help="The analyser's count, for absolute counts.")
    ] = None,
    wbc_uncorrected: Annotated[
        bool, typer.Option("--wbc-uncorrected", help="That count includes nucleated red cells.")
    ] = False,
    hb: Annotated[str, typer.Option(metavar="G/L", help='The analyser\'s haemoglobin: 135, or "13.5 g/dL".')] = "",
    platelets: Annotated[float | None, typer.Option(metavar="10^9/L", help="The analyser's platelet count.")] = None,
    clinical_details: Annotated[str, typer.Option(metavar="TEXT", help="As on the request form.")] = "",
) -> None:
    """Count one specimen, and write its report."""
    from leukodiff.differential.details import check_details, parse_detail
    from leukodiff.images.inputs import printable, specimen_name
    from leukodiff.pipeline.count import count_to_folder
    from leukodiff.pipeline.options import CountOptions, usual_threads
    from leukodiff.specimen import Details

    if wbc_uncorrected and wbc is None:
        raise typer.BadParameter("it goes with --wbc.", param_hint="--wbc-uncorrected")
    wanted = options.cells_wanted(cells)
    name = specimen_name(inputs) if specimen is None else printable(specimen)
    typed = {"patient_name": patient_name, "born": born, "sex": sex, "haemoglobin": hb}
    try:
        details = Details(
            *(name, patient and printable(patient), _moment(collected), age, wbc, wbc_uncorrected),
            **{field: parse_detail(field, printable(text)) for field, text in typed.items()},
            platelets=platelets,
            clinical_details=printable(clinical_details),
            id_from_name=specimen is None,
        )
        chosen = CountOptions(method.value, model, mpp, wanted, crops, region, settings, threads or usual_threads())
        check_details(details)
    except InputError as error:
        raise typer.BadParameter(str(error)) from error

    with showing_progress() as progress:
        if add:
            from leukodiff.pipeline.adding import add_to_folder

            result = add_to_folder(inputs, out, chosen, progress, details=details)
        else:
            result = count_to_folder(inputs, out, chosen, details, progress)
    show_result(result, out)


def _moment(text: str | None) -> datetime | None:
    """A time without a zone is this computer's."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.astimezone()
    except ValueError as error:
        raise typer.BadParameter('write the year first: "2026-03-14 09:30".', param_hint="--collected") from error
