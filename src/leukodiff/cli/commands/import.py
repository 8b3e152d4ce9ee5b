"""`leukodiff import`."""

from pathlib import Path
from typing import Annotated

import typer

from leukodiff.cli.terminal import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `count` wrote.")],
    file: Annotated[Path, typer.Argument(help="Its GeoJSON export, as QuPath wrote it back.")],
    reviewer: Annotated[str, typer.Option(help="Who made the corrections, for the review log.")],
) -> None:
    """Read the classes that were corrected in QuPath back as review decisions."""
    from leukodiff.batch import update_summary
    from leukodiff.differential.lines import some
    from leukodiff.reports.folder import update_folder
    from leukodiff.reports.qupath import read_corrections
    from leukodiff.store import append_decisions, read_specimen

    corrections = read_corrections(file, read_specimen(folder, pictures=False))
    changed = append_decisions(folder, corrections.choices, reviewer)
    for fault in (*update_folder(folder), *update_summary(folder)):
        say(fault, err=True)
    waiting = sum(cell.awaiting_review for cell in read_specimen(folder, pictures=False).cells)
    if corrections.overtaken:
        cells = ", ".join(map(str, corrections.overtaken))
        say(f"Left as a reviewer decided after the export: cell {cells}.", err=True)
    if corrections.foreign:
        say(f"Ignored {some(corrections.foreign, 'object')} that this specimen did not export.", err=True)
    say(f"Corrected {some(changed, 'cell')}; {waiting:,} awaiting review.")
