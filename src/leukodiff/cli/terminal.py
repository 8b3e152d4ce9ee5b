"""What the commands show. A user's text is never read as markup or as a terminal's control codes."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from leukodiff.files import out_of_date

if TYPE_CHECKING:
    from leukodiff.differential.result import Result
    from leukodiff.pipeline.parallel import Progress

QUIET_S = 0.5  # quick work needs no progress bar
LINE_EVERY_S = 10.0  # in a log file, where a bar cannot move
CONTROLS = re.compile("[\\x00-\\x1f\\x7f-\\x9f\\u202a-\\u202e\\u2066-\\u2069]")  # the last reorder text
COLOURS = {"urgent": "red", "warning": "yellow"}


def say(text: str = "", *, err: bool = False, colour: str | None = None, bold: bool = False) -> None:
    """Print one line."""
    typer.secho(CONTROLS.sub(" ", text), err=err, fg=colour, bold=bold or None)


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print aligned columns, the first to the left and the others to the right. An empty column is left out."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for number, row in enumerate(zip(*columns, strict=True)):
        cells = [text.rjust(width) for text, width in zip(row[1:], widths[1:], strict=True)]
        say("  ".join([row[0].ljust(widths[0]), *cells]).rstrip(), bold=number == 0)


def show_out_of_date(folder: Path) -> None:
    for message in out_of_date(folder).values():
        say(message, err=True, colour="red")


def command_line(*words: str | Path) -> str:
    """Return a leukodiff command as the user must type it."""
    parts = ["leukodiff", *map(str, words)]
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)


@contextmanager
def showing_progress() -> Iterator["Progress"]:
    """Give a callback that draws a bar on a terminal, and elsewhere writes a line now and then."""
    due = time.monotonic() + (QUIET_S if sys.stderr.isatty() else LINE_EVERY_S)
    bar = None

    def progress(step: str, done: int, total: int) -> None:
        nonlocal due, bar
        if time.monotonic() < due:
            return
        if not sys.stderr.isatty():
            due = time.monotonic() + LINE_EVERY_S
            say(f"{step}: {done:,} of {total:,}", err=True)
            return
        if bar is None:
            from rich import console
            from rich import progress as bars

            columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
            bar = stack.enter_context(bars.Progress(*columns, console=console.Console(stderr=True), transient=True))
            bar.add_task(step)
        bar.update(bar.task_ids[0], description=step, completed=done, total=total)

    with ExitStack() as stack:
        yield progress


def show_result(result: "Result", folder: Path) -> None:
    """Print the table, the flags, and what to do next."""
    from leukodiff.differential.lines import some
    from leukodiff.differential.result import DISCLAIMER
    from leukodiff.reports.facts import scale_text
    from leukodiff.reports.table import lay_out

    specimen = result.specimen
    for skipped in specimen.skipped:
        say(f"Skipped {skipped.name}: {skipped.cause}", err=True)
    counted = some(result.leukocytes, "leukocyte")
    say(f"{specimen.details.specimen_id}: {counted}, {result.awaiting_review:,} awaiting review", bold=True)
    say(f"Scale: {scale_text(specimen)}")
    if result.settings.name:
        say(f"Settings: {result.settings.name}")
    say()
    show_table(*lay_out(result, ("count", "percent", "interval", "after_review", "absolute")).as_text())
    say()
    for flag in result.flags:
        say(f"{flag.severity.capitalize()}: {flag.message}", colour=COLOURS.get(flag.severity))
    say(DISCLAIMER)
    say()
    show_out_of_date(folder)
    say(f"Report: {folder / 'report.html'}")
    say(
        f"Next, {'review' if result.awaiting_review else 'check'} and sign: {command_line('review', folder)}", bold=True
    )
