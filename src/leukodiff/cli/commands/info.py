"""`leukodiff info`."""

from pathlib import Path
from typing import Annotated

import typer

from leukodiff.cli.terminal import say


def command(
    path: Annotated[Path, typer.Argument(metavar="INPUT", help="A slide, a picture, a video, a folder or a zip.")],
) -> None:
    """Show the size, the levels, the scale and where the scale came from."""
    from leukodiff.pipeline.info import describe

    infos, notes = describe(path)
    for info in infos:
        say(f"{info.name}: {info.format}", bold=True)
        if info.levels:
            (width, height), scale = info.levels[0], info.scale
            extent = f", {width * scale.mpp / 1000:.3g} x {height * scale.mpp / 1000:.3g} mm" if scale else ""
            levels = (f"{across} x {down} (1/{width / across:.3g})" for across, down in info.levels[1:])
            say(f"  Size:   {width} x {height} pixels{extent}")
            say(f"  Levels: {', '.join(['full resolution', *levels])}")
            say(f"  Scale:  {scale.mpp:.3g} µm a pixel, {scale.origin}" if scale else "  Scale:  unknown")
        for note in info.notes:
            say(f"  {note}")
    for note in notes:
        say(note)
