"""`leukodiff explain`."""

from pathlib import Path
from typing import Annotated

import typer

from leukodiff.cli import options
from leukodiff.cli.terminal import say


def command(
    picture: Annotated[Path, typer.Argument(metavar="PICTURE", help="A field or a crop that shows the cell.")],
    method: options.Method = options.MethodName.NETWORK,
    at: Annotated[
        str | None, typer.Option(metavar="X,Y", help="The cell's place in pixels. By default the most central cell.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .png, .pdf or .svg. By default PICTURE-METHOD.png, here.")
    ] = None,
    model: options.Model = None,
    mpp: options.Mpp = None,
) -> None:
    """Draw each step of a method on one of your own cells."""
    from leukodiff.cells import Point
    from leukodiff.explain.cell import explain_cell
    from leukodiff.pipeline.options import CountOptions

    try:
        place = None if at is None else Point(*map(float, at.split(",")))
    except (TypeError, ValueError) as error:
        raise typer.BadParameter("give two numbers, such as 320,240.", param_hint="--at") from error
    out = out or Path(f"{picture.stem}-{method.value}.png")
    centre = explain_cell(picture, out, CountOptions(method.value, model, mpp), place)
    say(f"Drew the steps for the cell at {centre.x:.0f},{centre.y:.0f} in {out}")
