"""`leukodiff train`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    data: Annotated[list[Path], typer.Argument(help="Sets, one a laboratory: labels.csv, or a folder for each class.")],
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    method: Annotated[str, typer.Option(help="network, mircic or ramesh.")] = "network",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    skip: Annotated[list[str] | None, typer.Option(help="Leave out a class of one set, as SET:CLASS.")] = None,
    cells: Annotated[int, typer.Option(min=1, help="Samples that the classifiers see.")] = 288_000,
    batch: Annotated[int, typer.Option(min=2, help="Samples in one step of the classifiers.")] = 32,
    fields: Annotated[int, typer.Option(min=1, help="Samples that the detector sees.")] = 512_000,
    patches: Annotated[
        int, typer.Option(min=0, help="Samples that the scale estimator sees. 0 keeps the shipped one.")
    ] = 0,
    transplant: Annotated[bool, typer.Option(help="Move cells into other sets' backgrounds and stains.")] = True,
    discount: Annotated[float, typer.Option(min=0, max=0.99, help="Discount each set's own mix of classes.")] = 0.85,
    pretrained: Annotated[bool, typer.Option(help="Start from public weights, which are downloaded.")] = True,
    work: Annotated[Path | None, typer.Option(help="Where to keep checkpoints. By default OUT.work.")] = None,
    published_thresholds: Annotated[bool, typer.Option(help="Use a paper's own fixed thresholds.")] = False,
) -> None:
    """Make a model from labelled cells. Run it again to go on after a stop."""
    from leukodiff.errors import InputError
    from leukodiff.learning.labelled import read_for_training
    from leukodiff.methods.registry import check_method
    from leukodiff.model_folder import check_free

    check_method(method)
    check_free(out)
    pictures = read_for_training(data, skip or [])
    if method == "network":
        try:
            from leukodiff.learning.network.cell_samples import Recipe
            from leukodiff.learning.network.training import Plan, Training
        except ModuleNotFoundError as error:
            raise InputError(f"Training the network needs {error.name}. Install leukodiff's `train` extra.") from error
        plan = Plan(cells, fields, patches, seed, Recipe(transplant, discount), pretrained, batch)
        work = work or out.resolve().with_name(f"{out.resolve().name}.work")
        Training(pictures, work, plan, lambda line: typer.echo(line, err=True)).write(out)
    else:
        from leukodiff.learning.papers import train_mircic, train_ramesh

        (train_mircic if method == "mircic" else train_ramesh)(pictures, out, seed, published=published_thresholds)
    typer.echo(f"Wrote {out}. Score it with: leukodiff evaluate DATA --method {method} --model {out}")
