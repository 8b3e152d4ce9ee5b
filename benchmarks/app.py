"""Time the app in Chromium: a year's worklist, and how soon a live count marks the cells of a field.

python benchmarks/app.py [SPECIMENS] [SWEEP.mjpeg]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from figures import publish

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import made_specimens
import made_sweeps
from playwright.sync_api import sync_playwright

from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.store import FILE_NAME, Index, write_specimen

STOPS, STEP_PX, PLAYED_A_SECOND = 12, 620, 30
# Notes when each frame was taken, when its answer came, and the answer's state.
SPY = """
    window.answers = [];
    const send = window.fetch;
    window.fetch = async (address, options) => {
      const response = await send(address, options);
      const taken = address.match(/frames\\?ms=(\\d+)/)?.[1];
      if (taken) answers.push([Number(taken), performance.now(), (await response.clone().json()).state]);
      return response;
    };
"""


def write_year(root, specimens):
    write_specimen(root / "one", made_specimens.specimen({"neutrophil": 9, "blast": 1}, patient_id="P", wbc=9))
    os.utime(root / "one" / FILE_NAME, (0, 0))
    for number in range(specimens - 1):
        (folder := root / f"month {number % 12}" / str(number)).mkdir(parents=True)
        shutil.copy2(root / "one" / FILE_NAME, folder)
    Index(root).summaries()


def write_sweep(path):
    """At 720p, a second's rest on each field. It goes down the film and back, so that it can play in a loop."""
    made_sweeps.VIEW = 1280, 720
    film = draw_smear(0, (1280, 720 + STEP_PX * STOPS), made_sweeps.MPP, [Label.NEUTROPHIL, Label.LYMPHOCYTE] * 15)
    stops, frames = [STEP_PX * stop for stop in (*range(STOPS), *range(STOPS, -1, -1))], []
    for start, end in pairwise(stops):
        frames += [made_sweeps.view((0, start), pixels=film.pixels)] * PLAYED_A_SECOND
        frames += [
            made_sweeps.view((0, start + (end - start) * at / 12), (0, 50), pixels=film.pixels) for at in range(1, 12)
        ]
    return made_sweeps.write_video(path, frames)


def timed(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def time_worklist(page, link):
    def open_it():
        page.goto(link)
        page.wait_for_selector(".opens")

    def search():
        page.get_by_label("Specimen or patient").fill("nobody")
        page.get_by_text("No specimen matches").wait_for()

    return [
        ("Open the worklist straight after the very first start", timed(open_it), ""),
        ("Open it again", timed(open_it), 1000),
        ("Search it", timed(search), ""),
    ]


def time_live(page, link):
    page.goto(link.replace("/?", "/new?"))
    page.get_by_label("Specimen id").fill("Live")
    page.wait_for_selector("#picker label")
    page.get_by_role("button", name="Count live").click()
    page.wait_for_timeout(40_000)
    answers = page.evaluate("answers")
    # A rest is known by its second frame, so it began after the frame two before that one was taken.
    firsts = [at for at in range(2, len(answers)) if answers[at][2] == "counted" != answers[at - 1][2]]
    waits = sorted(answers[at][1] - answers[at - 2][0] for at in firsts)
    return [
        ("Live, from the stage's rest to the marks: median", statistics.median(waits), 500),
        (f"The same, longest of {len(waits)}", waits[-1], 500),
    ]


def main(folder, specimens=10_000, sweep=None):
    write_year(folder / "year", int(specimens))
    sweep = Path(sweep).resolve() if sweep else write_sweep(folder / "sweep.mjpeg")
    camera = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    command = [sys.executable, "-m", "leukodiff", "app", folder / "year", "--no-browser", "--port", "0"]
    with sync_playwright() as playwright:
        options = [*camera, f"--use-file-for-fake-video-capture={sweep}"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options).new_page()
        page.set_default_timeout(120_000)
        page.add_init_script(SPY)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                link = process.stdout.readline().strip()
                times = time_worklist(page, link) + time_live(page, link)
            finally:
                process.kill()
    rows = [(what, f"{ms:.0f}", target) for what, ms, target in times]
    publish("speed.md", "app", [f"With {int(specimens):,} specimens", "ms", "Target"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])
