"""`leukodiff compare`."""

from pathlib import Path
from typing import Annotated

import typer

from leukodiff.cli.terminal import say, show_table


def command(
    manual: Annotated[Path, typer.Argument(help="The manual counts, as xlsx or CSV: a row for each specimen.")],
    results: Annotated[Path, typer.Argument(help="A folder of counted specimens, as `batch` writes it.")],
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("comparison"),
    manual_cells: Annotated[
        int | None,
        typer.Option(min=1, show_default="200", help="Leukocytes in each manual count, where the table does not say."),
    ] = None,
) -> None:
    """Validate the counts against your laboratory's manual ones."""
    from leukodiff.differential.lines import some
    from leukodiff.reports.comparison import STAGES, compare_folder, estimate_text, share_text, write_comparison

    study = compare_folder(manual, results, manual_cells)
    page = write_comparison(study, out)
    for name, stage in study.stages.items():
        say(f"{STAGES[name]}: {some(stage.specimens, 'specimen')}", bold=True)
        rows = [
            (
                label.plural.capitalize(),
                estimate_text(found.regression.slope if found.regression else None),
                estimate_text(found.differences.bias if found.differences else None, 1),
                "–" if found.concordance is None else f"{found.concordance:.3f}",
                f"{found.inside_envelope.count}/{found.inside_envelope.total}",
            )
            for label, found in stage.classes.items()
        ]
        show_table(("Class", "Slope", "Bias, points", "Lin", "In envelope"), rows)
        if abnormal := stage.abnormal.get("abnormal"):
            say(f"Sensitivity for abnormal: {share_text(abnormal.sensitivity)}")
            say(f"Specificity for abnormal: {share_text(abnormal.specificity)}")
        say()
    for caution in study.cautions:
        say(caution, err=True)
    say(f"Report: {page}")
