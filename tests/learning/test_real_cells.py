"""Floors on real pictures that the model never trained on. Each lies a little under what docs/accuracy.md reports."""

import math
import runpy
from collections import Counter
from functools import cache

import pytest

import leukodiff
from leukodiff.classes import Label
from leukodiff.learning.evaluate import films
from leukodiff.learning.evaluate.matching import are_crops, run_trial
from leukodiff.learning.evaluate.scores import score
from leukodiff.learning.labelled import read_labelled
from leukodiff.methods.registry import load_method
from leukodiff.pipeline.options import CountOptions


@cache
def counted(folder, every=1):
    pictures = read_labelled(folder, ["test", "outside"])[::every]
    return run_trial(pictures, CountOptions(crops=are_crops(pictures))).matches


def alone(matches, *, crops=True):
    return score(films.alone(matches, load_method().traits.rules), crops=crops, outlines=False)


@pytest.mark.parametrize(("name", "every"), [("munich", 1), ("cnmc", 2), ("marrow", 2)])
def test_real_blasts_reach_review_with_no_help_from_their_film(shared, name, every):
    assert alone(counted(shared / "data" / name, every)).shares["blasts and promyelocytes referred"].percent >= 97


@pytest.mark.parametrize(
    ("name", "every", "floor"), [("pbc", 3, 95), ("raabin_b", 2, 96), ("bccd", 2, 80), ("jtsc", 2, 70)]
)
def test_real_normal_cells_are_classed(shared, name, every, floor):
    assert alone(counted(shared / "data" / name, every)).shares["right, normal classes"].percent >= floor


def test_real_cells_are_found_in_an_unseen_laboratory(shared):
    assert alone(counted(shared / "data" / "bccd", 2), crops=False).shares["labelled cells found"].percent >= 97


def test_real_red_cells_are_never_counted(shared):
    assert (
        leukodiff.count([picture.path for picture in read_labelled(shared / "data" / "chula", ["test"])]).leukocytes
        == 0
    )


def test_an_unseen_laboratorys_normal_films_raise_no_alarm_and_three_blasts_do(shared):
    blasts = [match for match in counted(shared / "data" / "munich") if match.truth.label is Label.BLAST]
    drawn = films.drawn_films(counted(shared / "data" / "raabin_b", 2) + blasts, load_method().traits.rules)
    alarms = films.alarm_scores(drawn)
    assert alarms["films with no blast equivalent: warned of one"].percent <= 20
    assert alarms["films with no blast equivalent: urgent"].percent <= 5
    assert alarms["films with one: it is referred"].percent >= 95
    assert alarms["films with 3 or more in 100: urgent"].percent >= 90


@pytest.mark.parametrize(
    ("case", "lymphocytes", "neutrophils"),
    [("lymphocytes_near", 64, 16), ("lymphocytes_touching", 64, 16), ("neutrophils_clumped", 0, 80)],
)
def test_crowded_cells_are_each_counted_once(shared, tmp_path, case, lymphocytes, neutrophils):
    runpy.run_path(shared / "tools" / "make_cases.py")["CASES"][case][0](tmp_path)
    labels = Counter(cell.label for cell in leukodiff.count(tmp_path).specimen.cells if cell.counted)
    assert labels[Label.LYMPHOCYTE] == pytest.approx(lymphocytes, abs=1)
    assert labels[Label.NEUTROPHIL] == pytest.approx(neutrophils, abs=2)


def test_a_sheet_of_overlapping_lymphocytes_is_parted_and_flagged(shared, tmp_path):
    runpy.run_path(shared / "tools" / "make_cases.py")["CASES"]["lymphocytes_clumped"][0](tmp_path)
    result = leukodiff.count(tmp_path)
    assert 61 <= result.differential[Label.LYMPHOCYTE].count <= 65
    assert "cell_sheet" in {flag.code for flag in result.flags}


def test_a_neutrophil_with_far_lobes_is_counted_once(shared):
    crops = [p for p in read_labelled(shared / "data" / "pbc", ["val"]) if p.cells[0].name == "segmented_neutrophil"]
    cells = leukodiff.count([picture.path for picture in crops]).specimen.cells
    middle = [cell for cell in cells if cell.counted and math.dist(cell.box.centre, (90, 90)) < 30]
    assert Counter(Counter(cell.source for cell in middle).values()) == {1: len(crops)}
