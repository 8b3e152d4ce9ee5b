"""Adapt to each outside laboratory with 100 of its cells, and score the rest of them.

    python benchmarks/adapt.py DATA

The blasts are those of the test splits, which no adapted model was shown.
"""

import csv
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from costs import LEUKODIFF, cost_of
from figures import publish

from leukodiff.classes import Label
from leukodiff.learning.evaluate import films
from leukodiff.learning.evaluate.evaluation import evaluate
from leukodiff.learning.evaluate.matching import are_crops, run_trial
from leukodiff.learning.evaluate.scores import Share, is_referred
from leukodiff.learning.labelled import read_labelled
from leukodiff.methods.registry import load_method
from leukodiff.pipeline.options import CountOptions

SETS, TAUGHT, DRAWS = ("raabin_b", "bccd", "jtsc"), 100, 1


def write_set(pictures, folder):
    folder.mkdir()
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "label", "x", "y", "width", "height"])
        table.writerows([p.path.resolve(), cell.name, *(cell.box or [""] * 4)] for p in pictures for cell in p.cells)


def figures(rest, blasts, model=None):
    """Return the percent of `rest` wrong and referred, in drawn films, and of lone `blasts` referred."""
    rules, crops = load_method("network", model).traits.rules, are_crops(rest)
    own = evaluate(run_trial(rest, CountOptions(model=model, crops=crops)), rules, crops=crops).together.shares
    lone = films.alone(run_trial(blasts, CountOptions(model=model, crops=True)).matches, rules)
    referred = Share.of(is_referred(match.found) for match in lone)
    return 100 - own["right, normal classes"].percent, own["normal cells referred"].percent, referred.percent


def one_draw(pictures, blasts, seed):
    pictures = random.Random(seed).sample(pictures, len(pictures))
    last = np.searchsorted(np.cumsum([len(picture.cells) for picture in pictures]), TAUGHT, "right")
    with tempfile.TemporaryDirectory() as scratch:
        taught, model = Path(scratch, "taught"), Path(scratch, "model")
        write_set(pictures[:last], taught)
        cost = cost_of(LEUKODIFF, "adapt", taught, "--out", model, status=(0, 1))
        written = model if model.exists() else None  # a laboratory whose model is declined keeps the shipped one
        return figures(pictures[last:], blasts), figures(pictures[last:], blasts, written), cost.seconds, bool(written)


def main(data):
    tested = [picture for name in ("jhu", "munich") for picture in read_labelled(data / name, ["test"])]
    blasts = [picture for picture in tested if picture.cells[0].label is Label.BLAST]
    rows = []
    for name in SETS:
        pictures = read_labelled(data / name)
        before, after, seconds, written = zip(*(one_draw(pictures, blasts, seed) for seed in range(DRAWS)), strict=True)
        changes = [f"{old:.1f}% → {new:.1f}%" for old, new in zip(np.mean(before, 0), np.mean(after, 0), strict=True)]
        rows.append((f"`{name}`", f"{sum(written)} of {DRAWS}", *changes, f"{max(seconds):.0f}"))
    header = ["Set", "Models written", "Wrong", "Referred", "Blasts referred", "Seconds"]
    publish("adapting.md", "adapt", header, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
