"""Do blasts stay blasts in the stain of a laboratory that has supplied none?

    python benchmarks/restained.py DATA [--split val] [--model DIR]

The blasts of two laboratories are recoloured as each other one, and put among its cells. The recolouring is the table
that gives their neutrophils and lymphocytes the other's histograms, which is nothing that training uses. With
--split val, the outside sets are left out, so that the result may guide a recipe.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from figures import publish

from leukodiff.classes import NORMAL_LEUKOCYTES, Label
from leukodiff.learning.evaluate import films
from leukodiff.learning.evaluate.matching import are_crops, run_trial
from leukodiff.learning.evaluate.scores import Share, is_referred
from leukodiff.learning.labelled import read_labelled
from leukodiff.methods.registry import load_method
from leukodiff.pipeline.options import CountOptions

WITH_BLASTS, WITHOUT, OUTSIDE = ("jhu", "munich"), ("raabin", "krd"), ("raabin_b", "bccd", "jtsc")
ALARMS = (
    "films with no blast equivalent: warned of one",
    "films with no blast equivalent: urgent",
    "films with 3 or more in 100: urgent",
)
QUANTILES = np.linspace(0.005, 0.995, 60)
MIDDLE = 0.6  # of a cell's stored picture, so that tight crops fill it too


def of_class(pictures, *labels):
    return [picture for picture in pictures if picture.cells and picture.cells[0].label in labels]


def colours_of(pictures):
    """Return the quantiles of each channel, over the common normal cells of a set."""
    common = of_class(pictures, Label.NEUTROPHIL, Label.LYMPHOCYTE)
    common = common[:: len(common) // 60 + 1]
    pixels = []
    for match in run_trial(common, CountOptions(crops=are_crops(common))).matches:
        if match.truth and match.found:
            picture = cv2.imdecode(np.frombuffer(match.found.picture, np.uint8), cv2.IMREAD_COLOR)
            middle = cv2.getRectSubPix(picture, [int(MIDDLE * len(picture))] * 2, [len(picture) / 2] * 2)
            pixels.append(middle.reshape(-1, 3))
    return np.quantile(np.vstack(pixels), QUANTILES, axis=0).T


def recoloured(pictures, own, other, folder):
    table = np.dstack([np.interp(np.arange(256), *channel) for channel in zip(own, other, strict=True)])
    copies = [replace(picture, path=folder / f"{picture.dataset}-{picture.path.stem}.png") for picture in pictures]
    for picture, copy in zip(pictures, copies, strict=True):
        cv2.imwrite(copy.path, cv2.LUT(cv2.imread(picture.path), table.astype(np.uint8)))
    return copies


def outcome(blasts, normal, model):
    """Draw films of the `normal` cells, some with one or three of the `blasts`."""
    rules = load_method("network", model).traits.rules
    blasts = run_trial(blasts, CountOptions(model=model, crops=True)).matches
    normal = [match for match in normal if match.truth and match.truth.label in NORMAL_LEUKOCYTES]
    referred = Share.of(is_referred(match.found) for match in films.alone(blasts, rules))
    alarms = films.alarm_scores(films.drawn_films(normal + blasts, rules))
    return [f"{share.percent:.0f}%" for share in (referred, *(alarms[name] for name in ALARMS))]


def main(data, split, model):
    others = WITHOUT + (OUTSIDE if split == "test" else ())
    sets = {name: read_labelled(data / name, [split, "outside"]) for name in WITH_BLASTS + others}
    colours = {name: colours_of(pictures) for name, pictures in sets.items()}
    blasts = {name: of_class(sets[name], Label.BLAST) for name in WITH_BLASTS}
    rows = []
    for other in others:
        normal = run_trial(sets[other], CountOptions(model=model, crops=are_crops(sets[other]))).matches
        with tempfile.TemporaryDirectory() as folder:
            copies = [recoloured(blasts[name], colours[name], colours[other], Path(folder)) for name in blasts]
            rows.append((f"`{other}`", *outcome([picture for part in copies for picture in part], normal, model)))
    header = ["Colours", "Blasts referred", "No blast: warned", "No blast: urgent", "3 in 100: urgent"]
    publish("accuracy.md", "restained", header, rows, write=split == "test" and not model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--model", type=Path)
    main(**vars(parser.parse_args()))
