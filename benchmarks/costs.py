"""What a whole process costs, and drawn pictures to spend it on."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

LEUKODIFF = Path(sys.executable).with_name("leukodiff")
COLUMNS = "Seconds", "CPU seconds", "Peak MB"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    @property
    def columns(self):
        return f"{self.seconds:.2f}", f"{self.cpu_seconds:.2f}", f"{self.megabytes:.0f}"


def cost_of(*command, runs=1, status=(0,), **options):
    """Return the best of `runs`, each of which must end with one of `status`."""
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options) as process:
            complaints = process.stderr.read()
            _, ending, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(ending) not in status:
            sys.exit(f"Failed: {command}\n{complaints.decode()}")
        costs.append(Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000))
    return min(costs)


def drawn(root, draw, count):
    """Return a folder of `count` pictures by `draw`, a function of the module `drawn_pictures`."""
    folder = root / f"{draw}-{count}"
    if not (folder / f"{count - 1}.jpg").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor() as pool:
            list(pool.map(_save, repeat(draw), range(count), repeat(folder)))
    return folder


def _save(draw, seed, folder):
    # Imported in the drawing processes alone: a command's peak memory would start from this one's.
    import drawn_pictures

    drawn_pictures.save(getattr(drawn_pictures, draw)(seed), folder / f"{seed}.jpg")
