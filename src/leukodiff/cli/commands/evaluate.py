"""`leukodiff evaluate`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    data: Annotated[list[Path], typer.Argument(help="Labelled sets: labels.csv, or a folder for each class.")],
    split: Annotated[list[str] | None, typer.Option(help="The splits to score. By default test and outside.")] = None,
    method: Annotated[str, typer.Option(help="network, mircic or ramesh.")] = "network",
    model: Annotated[Path | None, typer.Option(help="A model folder. By default the shipped one.")] = None,
    crops: Annotated[
        bool | None, typer.Option("--crops/--fields", help="How to count them. By default, as the labels suggest.")
    ] = None,
    resize: Annotated[float, typer.Option(min=0.05, max=8, help="Resize the pictures by this factor first.")] = 1.0,
    to_mpp: Annotated[float | None, typer.Option(min=0.02, help="Resize them to this many µm a pixel first.")] = None,
    turn: Annotated[int, typer.Option(min=0, max=3, help="Turn them by this many quarters first.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a method on labelled pictures, through the same pipeline as `count`."""
    import json
    from dataclasses import asdict

    from leukodiff.errors import InputError
    from leukodiff.learning.evaluate.evaluation import evaluate
    from leukodiff.learning.evaluate.matching import are_crops, run_altered, run_trial
    from leukodiff.learning.evaluate.text import film_tables, tables
    from leukodiff.learning.labelled import read_labelled
    from leukodiff.methods.registry import load_method
    from leukodiff.pipeline.options import CountOptions

    rules = load_method(method, model).traits.rules
    splits = split or ["test", "outside"]
    figures = {}
    for folder in data:
        pictures = read_labelled(folder, splits)
        if not pictures:
            raise InputError(f"{folder} has no pictures in the split {' or '.join(splits)}. Choose one with --split.")
        options = CountOptions(method=method, model=model, crops=are_crops(pictures) if crops is None else crops)
        trial = plain = run_trial(pictures, options)
        if resize != 1 or to_mpp or turn:
            trial = run_altered(pictures, options, zoom=resize, mpp=to_mpp, turns=turn)
        scores = evaluate(trial, rules, crops=options.crops, unaltered=None if trial is plain else plain)
        for skipped in trial.skipped:
            typer.echo(f"Not counted, so its cells are missed: {skipped.name}: {skipped.cause}", err=True)
        flags = {group: codes for group, codes in trial.flags.items() if group}
        figures[str(folder)] = {
            **asdict(scores.alone),
            "differential_error": scores.together.differential_error,
            "flags": sorted({code for codes in trial.flags.values() for code in codes}),
            "films": {"drawn": scores.drawn, "count": scores.films, **asdict(scores.together), "flags": flags},
        }
        if not as_json:
            title = f"{pictures[0].dataset}: {len(pictures)} {'crops' if options.crops else 'fields'}"
            typer.echo(
                "\n".join([*tables(f"{title}, each cell judged alone", scores.alone), *film_tables(scores, flags)])
            )
    if as_json:
        typer.echo(json.dumps(figures, indent=1))
