"""`leukodiff batch`."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from leukodiff.cli import options
from leukodiff.cli.terminal import command_line, say, show_out_of_date
from leukodiff.errors import InputError, LeukodiffError
from leukodiff.files import out_of_date

if TYPE_CHECKING:
    from leukodiff.batch.inbox import Entry
    from leukodiff.batch.records import Outcome
    from leukodiff.batch.run import Batch
    from leukodiff.batch.table import DetailsTable

MOST_NAMED = 10


def command(
    inbox: Annotated[Path, typer.Argument(metavar="INBOX", help="A folder of slides, zips, videos or subfolders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each specimen, and summary.csv.")],
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An xlsx or CSV of each specimen's patient, WBC and so on.")
    ] = None,
    wbc_uncorrected: Annotated[
        bool, typer.Option("--wbc-uncorrected", help="The table's counts include nucleated red cells.")
    ] = False,
    method: options.Method = options.MethodName.NETWORK,
    model: options.Model = None,
    mpp: options.Mpp = None,
    cells: options.Cells = None,
    crops: options.Crops = False,
    settings: options.SettingsFile = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Specimens at a time. By default one a core, up to 8.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep counting what arrives, until Ctrl-C.")] = False,
    settle: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="With --watch, how long a specimen must lie unchanged.")
    ] = 10,
) -> None:
    """Count each slide, zip, video or subfolder of pictures in a folder. What is finished already is skipped."""
    if scheduler and workers:
        raise typer.BadParameter("a cluster has its own workers.", param_hint="--workers")
    from leukodiff.batch.cluster import ClusterWorkers
    from leukodiff.batch.run import Batch
    from leukodiff.batch.table import read_details
    from leukodiff.batch.workers import LocalWorkers
    from leukodiff.pipeline.options import CountOptions, usual_threads

    try:
        chosen = CountOptions(method.value, model, mpp, options.cells_wanted(cells), crops, settings=settings)
    except InputError as error:
        raise typer.BadParameter(str(error)) from error
    details = read_details(table, wbc_uncorrected)
    _mention("Columns of the table that were not understood", details.ignored)
    cores = usual_threads()
    with closing(ClusterWorkers(scheduler) if scheduler else LocalWorkers(workers or cores, cores)) as pool:
        if isinstance(pool, ClusterWorkers) and not pool.threads:
            say("The cluster has no workers yet. Counting starts when the first one joins.", err=True)
        batch = Batch(inbox, out, chosen, pool)
        listing = batch.listing()
        _mention("Passed over, being no slide, zip, video or folder", listing.passed_over)
        if watch:
            _watch(batch, details, lambda: read_details(table, wbc_uncorrected), settle)
        if not listing.entries:
            raise InputError(
                f"{inbox} holds no slides or subfolders. For one specimen's pictures, use `leukodiff count`."
            )
        _mention("Rows of the table that match no specimen", details.unmatched(listing.entries))
        _mention("Specimens with no row in the table", details.missing(listing.entries))
        _count(batch, listing.entries, details)
    show_out_of_date(batch.out)
    states = Counter(outcome.state.value for outcome in batch.outcomes.values())
    say(", ".join(f"{count:,} {state}" for state, count in states.items()) + f". Summary: {out / 'summary.csv'}")
    if states["failed"] < states.total():
        say(f"Next, review and sign: {command_line('review', out)}", bold=True)
    if states["failed"]:
        raise typer.Exit(1)


def _count(batch: "Batch", entries: Sequence["Entry"], details: "DetailsTable") -> None:
    """Print a line for each specimen as it finishes, which serves as progress on a terminal and in a log."""
    causes = {outcome.name: outcome.cause for outcome in batch.outcomes.values() if outcome.state == "failed"}
    with closing(batch.count(entries, details)) as outcomes:
        for done, outcome in enumerate(outcomes, 1):
            if causes.get(outcome.name) != outcome.cause:  # --watch tries again, and need not say the same again
                _show(outcome, batch.out / outcome.name, f"[{done:,}/{len(entries):,}]")


def _show(outcome: "Outcome", folder: Path, progress: str) -> None:
    from leukodiff.batch.summary import present_result
    from leukodiff.differential.lines import some

    line, flags, failed = f"{progress} {outcome.name}: {outcome.state}", [], not outcome.has_result
    if not failed:
        result = present_result(folder)
        line += f", {some(result['leukocytes'], 'leukocyte')}, {result['awaiting_review']:,} awaiting review"
        flags = result["flags"]
    urgent = [f"Urgent: {flag['message']}" for flag in flags if flag["severity"] == "urgent"]
    skipped = [flag["message"] for flag in flags if flag["code"] == "skipped_files"]
    words = " ".join([f"{line}.", *urgent, *skipped, outcome.cause]).rstrip()
    say(words, err=failed, colour="red" if failed or urgent else None)
    show_out_of_date(folder)


def _watch(
    batch: "Batch", details: "DetailsTable", read_again: Callable[[], "DetailsTable"], settle: float
) -> NoReturn:
    """No fault ends this: the table may be half saved, the settings mistyped, a share away or the disk full."""
    from leukodiff.batch.watch import Watch

    say(f"Watching {batch.inbox}. Stop with Ctrl-C.")
    watch, unrecorded = Watch(batch, settle), False
    said: dict[str, str] = {}
    while True:
        start, looking, faults = time.monotonic(), 0.0, {}
        try:
            details = read_again()
        except InputError as error:
            faults["table"] = f"{error} Until then, the table is used as it was."
        try:
            ready = watch.ready(details, start)
            looking = time.monotonic() - start
            if ready:
                _count(batch, ready, details)
            elif unrecorded:
                batch.record()
            faults |= out_of_date(batch.out)
            unrecorded = bool(faults.keys() - {"table"})
        except (LeukodiffError, OSError) as error:
            faults["batch"], unrecorded = f"{error} The batch goes on when this is put right.", bool(batch.outcomes)
        for fault in set(faults.values()) - set(said.values()):
            say(fault, err=True, colour="red")
        said = faults
        time.sleep(max(min(2.0, settle / 2), 5 * looking))  # a large inbox is looked at less often


def _mention(what: str, names: Sequence[str]) -> None:
    if names:
        more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
        say(f"{what}: {', '.join(names[:MOST_NAMED])}{more}.", err=True)
