"""Measure slides an hour through `leukodiff batch`, with one worker and with two, each worker on one core.

    python benchmarks/batch.py SLIDE.svs [--copies 12]

The inbox holds links to one slide, so the disk is not what is measured. Each run is a whole process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figures import publish


def seconds_for(inbox, out, workers):
    command = [Path(sys.executable).with_name("leukodiff"), "batch", inbox, "--out", out, "--workers", str(workers)]
    cores = sorted(os.sched_getaffinity(0))[:workers]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("slide", type=Path)
    parser.add_argument("--copies", type=int, default=12)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inbox = Path(scratch, "inbox")
        inbox.mkdir()
        for number in range(args.copies):
            (inbox / f"slide{number}{args.slide.suffix}").symlink_to(args.slide.resolve())
        rows = []
        for name, workers in [("One worker", 1), ("Two workers", 2), ("Again, with nothing changed", 2)]:
            seconds = seconds_for(inbox, Path(scratch, f"out{workers}"), workers)
            rows.append([name, f"{seconds:.1f}", f"{3600 * args.copies / seconds:,.0f}"])
    publish("speed.md", "batch", [f"{args.copies} slides, 200 cells each", "Seconds", "Slides an hour"], rows)


if __name__ == "__main__":
    main()
