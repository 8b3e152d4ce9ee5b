"""Time the review page in a real browser, on a specimen of drawn cells.

python benchmarks/review.py [CELLS]
"""

import io
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from figures import publish
from PIL import Image
from playwright.sync_api import sync_playwright

from leukodiff.cells import Box, Cell, Outline, Referral, Verdict
from leukodiff.classes import MACHINE_LABELS, NORMAL_LEUKOCYTES
from leukodiff.demo import draw_cell
from leukodiff.specimen import Details, Provenance, Scale, ScaleOrigin, Source, SourceKind, Specimen
from leukodiff.store import write_specimen

LOADS = 3
DECISIONS = 200
PAUSES_S = {9: 1.2, 19: 1.2, 29: 1.2, 39: 5.2}  # after these of each 50; the longest starts a rewrite of the reports

# Both clocks run inside the page, and stop at the first frame after the page has shown the result.
WATCH = """
document.cookie = "leukodiff_reviewer=Benchmark";
const shown = (test) => new Promise((resolve) => {
  const check = () => requestAnimationFrame(() => (test() ? setTimeout(() => resolve(performance.now())) : check()));
  check();
});
const pictures = () => [...document.querySelectorAll(".tile img")];
window.usable = shown(() => pictures().length && pictures().every((picture) => picture.complete));
addEventListener("keydown", ({ timeStamp }) => {
  const tally = () => document.querySelector("#tabs b").textContent;
  const before = tally();
  window.decided = shown(() => tally() !== before).then((now) => now - timeStamp);
}, true);
"""


def drawn_specimen(count: int) -> Specimen:
    pictures = {}
    for label in NORMAL_LEUKOCYTES:
        file = io.BytesIO()
        Image.fromarray(draw_cell(label, 0, 0.2, side_um=32)[0]).save(file, "JPEG", quality=90)
        pictures[label] = file.getvalue()
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = 30 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    cells = []
    for index, choice in enumerate(rng.choice(5, count, p=[0.6, 0.3, 0.06, 0.03, 0.01])):
        label, box = NORMAL_LEUKOCYTES[choice], Box(500 * (index % 200), 500 * (index // 200), 60, 60)
        verdict = Verdict(label, rng.uniform(0.5, 1), referral=Referral.DOUBTFUL if index % 20 == 0 else None)
        outline = Outline(circle + box.centre, (circle / 2 + box.centre,))
        cells.append(
            Cell(index + 1, 0, box, label, None, verdict, outline, pictures[label], Box.around(box.centre, 160))
        )
    source = Source("drawn.svs", None, SourceKind.SLIDE, 100_000, 100_000, Scale(0.2, ScaleOrigin.FILE), "sha256:0")
    provenance = Provenance(datetime.now(UTC), "0", "network", "drawn", "sha256:0", MACHINE_LABELS)
    return Specimen(Details("Drawn", wbc=7.0, age_years=40), provenance, (source,), tuple(cells))


def measure(folder: Path) -> tuple[list[float], list[float]]:
    """Return the milliseconds of each load, in a fresh browser profile, and of each decision."""
    command = [sys.executable, "-m", "leukodiff", "review", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                loads, decisions = [], []
                for _ in range(LOADS):
                    page = browser.new_page(viewport={"width": 1440, "height": 900})
                    page.add_init_script(WATCH)
                    page.goto(link)
                    loads.append(page.evaluate("window.usable"))
                for index in range(DECISIONS):
                    page.keyboard.press("nlme"[index % 4])
                    decisions.append(page.evaluate("window.decided"))
                    time.sleep(PAUSES_S.get(index % 50, 0.3))
        finally:
            server.terminate()
    return loads, decisions


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 10_000
    specimen = drawn_specimen(count)
    with tempfile.TemporaryDirectory() as name:
        start = time.perf_counter()
        write_specimen(Path(name), specimen)
        writing_ms = 1000 * (time.perf_counter() - start)
        loads, decisions = measure(Path(name))
    times = [
        ("Writing `specimen.db`", writing_ms, ""),
        ("Link to a page with its pictures, first time", loads[0], 1000),
        ("The same, later", statistics.median(loads[1:]), 1000),
        ("Key to saved and shown, median", statistics.median(decisions), 100),
        ("The same, 95th percentile", np.percentile(decisions, 95), 100),
    ]
    rows = [(what, f"{ms:.0f}", target) for what, ms, target in times]
    publish("speed.md", "review", [f"With {count:,} cells", "ms", "Target"], rows)


if __name__ == "__main__":
    main()
