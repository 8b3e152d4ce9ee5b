"""Time the commands on drawn pictures, as whole processes, each beside its baseline.

    python benchmarks/commands.py [--keep DIR]

--keep saves the drawn pictures in DIR for the next run. A short time is the best of several runs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from costs import COLUMNS, LEUKODIFF, cost_of, drawn
from figures import publish

DECODE = "import sys, pathlib, PIL.Image\nfor path in pathlib.Path(sys.argv[1]).iterdir(): PIL.Image.open(path).load()"
PHONE_PICTURES, CROPS = (20, 100), 2000


def time_commands(root, scratch):
    rows = []

    def row(name, cost, measure="", target=""):
        rows.append((name, *cost.columns, measure, target))
        return cost

    def leukodiff(*arguments, runs=1):
        return cost_of(LEUKODIFF, *arguments, runs=runs, cwd=scratch)

    def python(program, *arguments, runs=1):
        return cost_of(sys.executable, "-c", program, *arguments, runs=runs)

    numpy = row("Baseline: `import numpy`", python("import numpy", runs=9)).seconds
    field, from_python = drawn(root, "field", 1) / "0.jpg", "import sys, leukodiff; leukodiff.count(sys.argv[1])"
    for name, cost, target in [
        ("`--help`", leukodiff("--help", runs=9), 3),
        ("`count`, one field of 2 megapixels", leukodiff("count", field, "--out", "run", runs=5), 8),
        ("The same from Python", python(from_python, field, runs=5), 8),
    ]:
        row(name, cost, f"{cost.seconds / numpy:.1f} × baseline", f"at most {target}")

    for pictures in PHONE_PICTURES:
        phone = drawn(root, "phone", pictures)
        decoding = row(f"Baseline: Pillow decodes {pictures} pictures of 12 megapixels", python(DECODE, phone))
        for name, cost in [
            ("`count` them", leukodiff("count", phone, "--out", "run")),
            ("The same from Python", python(from_python, phone)),
        ]:
            row(name, cost, f"{cost.seconds / decoding.seconds:.2f} × baseline", "at most 1.5")

    for method in ("network", "mircic", "ramesh"):
        cost = leukodiff("count", drawn(root, "crop", CROPS), "--crops", "--method", method, "--out", "run")
        target = "" if method == "network" else "at least 200"
        row(f"`count`, {CROPS:,} crops of 360 px, {method}", cost, f"{CROPS / cost.seconds:.0f} a second", target)

    row("`info`, one field", leukodiff("info", field, runs=3))
    row("`explain`, one field", leukodiff("explain", field, runs=2))
    row("`demo`", leukodiff("demo"))
    publish("speed.md", "commands", ["Job", *COLUMNS, "Measure", "Target"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path)
    keep = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as name:
        time_commands(keep.absolute() if keep else Path(name), name)
