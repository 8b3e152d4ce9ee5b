"""`leukodiff adapt`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folders: Annotated[
        list[Path], typer.Argument(help="Reviewed specimens, or a folder with a folder for each class.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    model: Annotated[Path | None, typer.Option(help="The model to start from. By default the shipped one.")] = None,
) -> None:
    """Fit the model to this laboratory's stain and camera, from about 100 labelled cells."""
    from leukodiff.cli.terminal import command_line
    from leukodiff.learning.adapt.adapting import adapt
    from leukodiff.learning.adapt.examples import gather_examples
    from leukodiff.model_folder import check_free

    check_free(out)
    examples, skipped = gather_examples(folders, model)
    for picture in skipped:
        typer.echo(f"Skipped {picture.name}: {picture.cause}", err=True)
    result = adapt(examples, out, model)
    total = sum(result.cells.values())
    taught = ", ".join(f"{count} {label.replace('_', ' ')}" for label, count in result.cells.items())
    typer.echo(f"Learnt from {total} cells: {taught}.")
    typer.echo(f"Errors on cells held back: {result.wrong_before} of {total} before, {result.wrong_after} after.")
    typer.echo("Cells wrongly referred as a blast or promyelocyte: {} before, {} after.".format(*result.false_alarms))
    typer.echo("Classes that you did not show, and the share of the model's own hard examples that it recognises:")
    for label, (before, after) in result.unshown.items():
        typer.echo(f"  {label.replace('_', ' '):22}{before:5.0%} before{after:6.0%} after")
    typer.echo(
        "Its own blasts and promyelocytes referred: {:.1%} before, {:.1%} after.".format(*result.blasts_referred)
    )
    typer.echo(f"Wrote {out}. Name it as `model` in your settings file, or count with it:")
    typer.echo(command_line("count", "INPUT", "--out", "DIR", "--model", out))
