"""Score counts of filmed slides against the slide's own count.

    python DATA/tools/make_sweep.py SLIDE.svs SWEEP.mp4 --mpp UM --start X Y
    python benchmarks/video.py SLIDE.svs SWEEP.mp4 [--forms] [--threads N]

SWEEP.csv, beside the video, gives each frame's place on the slide. A cell is held if its centre is in a sharp frame.
--forms also tries the film at 1080p, through an eyepiece, and with a stage that never rests.
"""

import argparse
import csv
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from figures import publish

import leukodiff
from leukodiff.cells import Exclusion
from leukodiff.classes import LEUKOCYTES

FRAMES_A_SECOND = 15
SAME_UM = 6
EYEPIECE_PX = 350  # its radius in a frame of 720p
TREMOR_PX = 12


def leukocytes(result, also=None):
    return [cell for cell in result.specimen.cells if cell.exclusion in (None, also) and cell.label in LEUKOCYTES]


def frames_of(video):
    capture = cv2.VideoCapture(str(video))
    while (read := capture.read())[0]:
        yield read[1]


def refilmed(video, views, form, path):
    """Write the video in another form, and return where its frames lie on the slide."""
    size, rng = (1920, 1080) if form == "1080p" else (1280, 720), np.random.default_rng(0)
    writer, views = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FRAMES_A_SECOND, size), views.copy()
    outside = cv2.circle(np.ones((720, 1280), np.uint8), (640, 360), EYEPIECE_PX, 0, -1) > 0
    for number, frame in enumerate(frames_of(video)):
        if form == "eyepiece":
            frame[outside] = 12
        if form == "never resting":
            x, y = (TREMOR_PX * (1 + np.sin([number * 0.9, number * 1.3 + rng.random()]))).astype(int)
            frame = frame[y : y + 720 - 2 * TREMOR_PX, x : x + 1280 - 2 * TREMOR_PX]
            views[number] += np.array([x, y, -2 * TREMOR_PX, -2 * TREMOR_PX]) * views[number, 2] / 1280
        writer.write(cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC))
    writer.release()
    return views


def score(form, video, views, sharp, slide, threads):
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        result = leukodiff.count(video, out=out, threads=threads)
        seconds = time.perf_counter() - start
        assert json.loads((Path(out) / "result.json").read_bytes())["leukocytes"] == result.leukocytes
    truth = leukocytes(slide, Exclusion.OUTSIDE_AREA)
    centres = np.array([cell.picture_box.centre for cell in truth])
    inside = (centres[:, None] - views[sharp, :2]) / views[sharp, 2:]
    shown = ((inside >= 0) & (inside < 1)).all(axis=2)
    if form == "eyepiece":
        shown &= np.hypot(*((inside - 0.5) * (1280, 720)).T).T < EYEPIECE_PX
    held, found, others = set(np.flatnonzero(shown.any(axis=1))), [], 0
    for cell in leukocytes(result):
        source = result.specimen.sources[cell.source]
        view = views[int(source.name.split()[1])]
        place = view[:2] + np.divide(cell.picture_box.centre, (source.width, source.height)) * view[2:]
        apart = np.hypot(*(centres - place).T) * slide.specimen.sources[0].scale.mpp
        found += [(apart.argmin(), cell.label)] if apart.min() < SAME_UM else []
        others += apart.min() >= SAME_UM
    once = dict(found)
    gaps = Counter(once.values())
    gaps.subtract(truth[index].label for index in once)
    share, worst = len(held & once.keys()) / len(held), 100 * max(map(abs, gaps.values())) / len(once)
    playing = len(views) / FRAMES_A_SECOND
    return form, len(held), f"{share:.1%}", len(found) - len(once), others, f"{worst:.1f}", f"{seconds / playing:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("slide", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--forms", action="store_true")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with args.video.with_suffix(".csv").open() as file:
        rows = list(csv.DictReader(file))
    views = np.array([[row[name] for name in ("x", "y", "width", "height")] for row in rows], float)
    sharp = np.array([row["sharp"] == "true" for row in rows])
    slide = leukodiff.count(args.slide, cells="all", threads=args.threads)
    scores = [score("720p", args.video, views, sharp, slide, args.threads)]
    for form in ("1080p", "eyepiece", "never resting") if args.forms else ():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "sweep.mp4"
            scores.append(score(form, path, refilmed(args.video, views, form, path), sharp, slide, args.threads))
    header = ["Film", "Held", "Found", "Twice", "Other", "Worst class, points", "Time"]
    publish("speed.md", "video", header, scores, write=args.forms)
