"""Time the research exports as whole processes, in CPU seconds, on a small and a large made-up cohort.

Run it from the checkout: python benchmarks/cohort.py [SPECIMENS ...]
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from figures import publish

from leukodiff.store import read_specimen, write_specimen

FORMATS = ("parquet", "h5ad", "xlsx", "crops")


def cost(*arguments: object) -> str:
    process = subprocess.Popen([sys.executable, "-m", "leukodiff", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:,.0f} MB"


def main(root: Path, sizes: list[int]) -> None:
    cost("demo", "--out", root / "demo")
    counted = read_specimen(root / "demo")
    rows = []
    for size in sizes:
        for number in range(size):
            details = replace(counted.details, specimen_id=f"S{number}", patient_id=f"P{number // 3}")
            write_specimen(root / f"{size}" / f"S{number}", replace(counted, details=details))
        costs = [
            cost("export", root / f"{size}", "--format", name, "--out", root / f"{size}.{name}") for name in FORMATS
        ]
        rows.append([f"{size:,}, {size * len(counted.cells):,}", *costs])
    publish("speed.md", "cohort", ["Specimens, cells", *FORMATS], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), list(map(int, sys.argv[1:])) or [3, 100])
