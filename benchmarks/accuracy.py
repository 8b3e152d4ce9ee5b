"""Score the shipped model on every test and outside set, as `leukodiff evaluate` does, and write the manual's tables.

python benchmarks/accuracy.py DATA
"""

import sys
from pathlib import Path

from figures import publish

from leukodiff.classes import MACHINE_LABELS, Subtype
from leukodiff.learning.evaluate.evaluation import evaluate
from leukodiff.learning.evaluate.matching import are_crops, run_trial
from leukodiff.learning.labelled import read_labelled
from leukodiff.methods.registry import load_method
from leukodiff.pipeline.options import CountOptions

CLASSED = ("pbc", "jhu", "munich", "raabin", "krd", "marrow", "cnmc", "raabin_b", "bccd", "jtsc", "lyon")
UNCLASSED = ("txl", "ankara", "pig", "chula", "cvblog")
OUTSIDE = ("raabin_b", "bccd", "jtsc", "lyon", "cvblog")
LYMPHOCYTE_FLAGS = ("possible_abnormal_lymphocyte", "reactive_lymphocyte")


def percent(share):
    return f"{share.percent:.1f}" if share and share.whole else ""


def fraction(share):
    return f"{share.part} of {share.whole}" if share else ""


def number(value, digits=1):
    return "" if value is None else f"{value:.{digits}f}"


def table(name, scores, columns):
    """`columns` maps each heading to a function of a set's evaluation. A set with nothing to show gets no row."""
    rows = [
        (f"`{dataset}`" + (", outside" if dataset in OUTSIDE else ""), *(show(one) for show in columns.values()))
        for dataset, one in scores.items()
    ]
    publish("accuracy.md", name, ["Set", *columns], [row for row in rows if any(row[1:])])


def alone(name, show=percent):
    return lambda one: show(one.alone.shares.get(name))


def together(name, show=percent):
    return lambda one: show(one.together.shares.get(name))


def publish_all(scores, flags):
    classed = {name: scores[name] for name in CLASSED}
    normal = {
        "Normal classes right": "right, normal classes",
        "Normal cells referred": "normal cells referred",
        "Right among the rest": "normal cells right when not referred",
        "Lymphocytes called blast": "lymphocytes called blast",
    }
    columns = {heading: together(name) for heading, name in normal.items()}
    columns = {"Films": lambda one: one.films and f"{one.films} {'drawn' if one.drawn else 'real'}", **columns}
    table("films", classed, columns | {"Calibration error": lambda one: number(one.together.calibration_error)})
    columns = {
        "All classes right": alone("right, all classes", str),
        "Mean recall": lambda one: number(one.alone.mean_recall),
        "Blasts and promyelocytes referred": alone("blasts and promyelocytes referred", fraction),
    }
    table("alone", classed, columns)
    alarms = {
        "No blast: warned": "films with no blast equivalent: warned of one",
        "No blast: urgent": "films with no blast equivalent: urgent",
        "One blast: referred": "films with one: it is referred",
        "3 or more in 100: urgent": "films with 3 or more in 100: urgent",
    }
    alarms["Blasts and promyelocytes referred"] = "blasts and promyelocytes referred"
    table("alarms", classed, {heading: together(name, fraction) for heading, name in alarms.items()})
    table(
        "recall",
        classed,
        {c.short_name: lambda one, c=c: percent(one.alone.recall.get(c)) for c in MACHINE_LABELS[:-1]},
    )
    table(
        "subtypes",
        classed,
        {c.display_name: lambda one, c=c: fraction(one.alone.subtype_recall.get(c)) for c in Subtype},
    )
    columns = {
        "Labelled cells found": alone("labelled cells found", fraction),
        "Counted leukocytes with no label": alone("counted leukocytes that are not labelled", fraction),
        "Cell Dice": lambda one: number(one.alone.dice.get("cell"), 3),
        "Nucleus Dice": lambda one: number(one.alone.dice.get("nucleus"), 3),
    }
    table("finding", scores, columns)
    errors = scores["raabin"].together.differential_error
    publish("accuracy.md", "slides", ["Slide", *errors], [["Points", *map(number, errors.values())]])
    rows = []
    for diagnosis in ("reactive", "malignant"):
        patients = [set(codes) for group, codes in flags["lyon"].items() if group.startswith(diagnosis)]
        counts = [sum(code in codes for codes in patients) for code in LYMPHOCYTE_FLAGS]
        either = sum(not codes.isdisjoint(LYMPHOCYTE_FLAGS) for codes in patients)
        rows.append((diagnosis.capitalize(), len(patients), *counts, either))
    publish(
        "accuracy.md", "lyon", ["Diagnosis", "Patients", *(f"`{code}`" for code in LYMPHOCYTE_FLAGS), "Either"], rows
    )


def main(data):
    rules, scores, flags = load_method().traits.rules, {}, {}
    for name in CLASSED + UNCLASSED:
        pictures = read_labelled(data / name, ["test", "outside"])
        crops = are_crops(pictures)
        trial = run_trial(pictures, CountOptions(crops=crops))
        scores[name], flags[name] = evaluate(trial, rules, crops=crops), trial.flags
    publish_all(scores, flags)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
