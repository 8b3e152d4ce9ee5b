"""Time `leukodiff count` on slides as a whole process, and score it against each slide's truth.

    python benchmarks/slide.py SLIDE.svs [OTHER.svs ...] [--quick]

Beside each slide lies a CSV of the same name, with a row for each leukocyte: x, y (full-resolution pixels), label and
zone. The first slide also gets the baseline (OpenSlide merely reading it at full resolution on two threads), the floor
(decoding only the tiles that a whole count needs) and the Ramesh method. --quick leaves those three out.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from figures import publish

THREADS = 2
MATCH_UM = 12  # the truth gives the middle of a photograph, and its cell may lie a little off


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def monolayer_of(slide):
    return [row for row in read_rows(slide.with_suffix(".csv")) if row["zone"] == "monolayer"]


def baseline(path):
    import openslide

    slide = openslide.OpenSlide(path)
    width, height = slide.dimensions
    corners = [(x, y) for y in range(0, height, 2048) for x in range(0, width, 2048)]

    def read(corner):
        slide.read_region(corner, 0, (min(2048, width - corner[0]), min(2048, height - corner[1])))

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(read, corners))


def floor(path):
    """Decode the level that is searched, where the monolayer is, and the tiles under the monolayer's cells."""
    from leukodiff.cells import PICTURE_UM, Box, Point
    from leukodiff.images.slide import open_slide
    from leukodiff.smear.candidates import COARSEST_MPP

    places = [Point(float(row["x"]), float(row["y"])) for row in monolayer_of(path)]
    with open_slide(path) as slide, ThreadPoolExecutor(THREADS) as pool:
        level = slide.level_for(COARSEST_MPP / slide.stated_mpp)
        reads = [(level, Box(x * 256, y * 256, 256, 256)) for x, y in spanned(places, 256 * slide.shrink_of(level))]
        if level is not slide.levels[0]:
            reads += [(slide.levels[0], Box.around(place, PICTURE_UM / slide.stated_mpp)) for place in places]
        list(pool.map(lambda read: slide.read_level(*read).shape, reads))


def spanned(places, side):
    (left, top), (right, bottom) = (np.int64(corner // side) for corner in (np.min(places, 0), np.max(places, 0)))
    return [(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1)]


def measure(command):
    """Return the seconds, the CPU seconds and the peak megabytes of a process."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def score(slide, out, whole):
    """Return the leukocytes counted, the monolayer's share of them found, right, twice, and from elsewhere."""
    from scipy.spatial import KDTree

    from leukodiff.classes import LEUKOCYTES

    mpp = json.loads((out / "result.json").read_bytes())["sources"][0]["um_per_px"]
    cells = [row for row in read_rows(out / "cells.csv") if row["counted"] == "true" and row["label"] in LEUKOCYTES]
    centres = mpp * np.array([[int(c["x"]) + int(c["width"]) / 2, int(c["y"]) + int(c["height"]) / 2] for c in cells])
    tree, monolayer = KDTree(centres), monolayer_of(slide)
    distances, nearest = tree.query([(mpp * float(row["x"]), mpp * float(row["y"])) for row in monolayer])
    found = np.flatnonzero(distances < MATCH_UM)
    right = np.mean([cells[nearest[index]]["label"] == monolayer[index]["label"] for index in found])
    # No two cells lie within 6 micrometres, and two of one class within 10 are likely the ends of a stretched one.
    alike = {(one, other) for one, other in tree.query_pairs(10) if cells[one]["label"] == cells[other]["label"]}
    twice = len(tree.query_pairs(6) | alike)
    share = f"{len(found) / len(monolayer):.1%}" if whole else ""
    return f"{len(cells):,}", share, f"{right:.1%}", twice, f"{1 - len(found) / len(cells):.1%}"


def time_slide(slide, scratch, with_peers):
    """Return the times of each run on one slide, and for a count also its folder and whether it took every cell."""
    with slide.open("rb") as file:  # so that every run finds it in memory
        while file.read(1 << 24):
            pass
    runs = {}
    if with_peers:
        itself = [sys.executable, __file__, slide, "--run"]
        runs["Baseline: OpenSlide reads it all"] = measure([*itself, "baseline"]), None
        runs["Floor: decoding what is needed"] = measure([*itself, "floor"]), None
    for method, cells in product(["network", "ramesh"] if with_peers else ["network"], ["200", "all"]):
        out = Path(tempfile.mkdtemp(dir=scratch))
        count = [Path(sys.executable).with_name("leukodiff"), "count", slide, "--out", out, "--threads", THREADS]
        runs[f"{method}, {cells} cells"] = (
            measure([*count, "--method", method, "--cells", cells]),
            (out, cells == "all"),
        )
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("slides", type=Path, nargs="+")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--run", choices=["baseline", "floor"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    first = args.slides[0]
    if args.run:
        {"baseline": baseline, "floor": floor}[args.run](first)
        return

    with tempfile.TemporaryDirectory() as scratch:
        # Scoring comes last, because a child's peak memory starts from this process's.
        timed = {slide: time_slide(slide, scratch, slide == first and not args.quick) for slide in args.slides}
        (base, *_), _ = next(iter(timed[first].values()))
        rows = []
        for slide, runs in timed.items():
            for name, ((seconds, cpu, megabytes), counted) in runs.items():
                share = f"{seconds / base:.2f}" if slide == first and not args.quick else ""
                times = f"{seconds:.1f}", share, f"{cpu:.1f}", f"{megabytes:.0f}"
                scores = score(slide, *counted) if counted else [""] * 5
                rows.append([slide.stem, name, *times, *scores])
    header = [
        "Slide",
        "Run",
        "Seconds",
        "Of baseline",
        "CPU s",
        "Peak MB",
        "Counted",
        "Found",
        "Right",
        "Twice",
        "Other",
    ]
    publish("speed.md", "slides", header, rows, write=not args.quick)


if __name__ == "__main__":
    main()
