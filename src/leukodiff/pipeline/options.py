"""The choices that change a count."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from leukodiff.errors import InputError

MPP_RANGE = 0.002, 3.0  # from a zoomed phone to red cells of two pixels
MOST_THREADS = 8  # by default; more gain little, and each holds a picture in memory


def usual_threads() -> int:
    """Count the cores that this process may use: a cluster or a container often lends only some."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


@dataclass(frozen=True)
class CountOptions:
    method: str = "network"
    model: Path | None = None  # by default the one in the settings, else the shipped one
    mpp: float | None = None  # by default estimated
    cells: int | Literal["all"] | None = None  # by default 200 on a slide, and all on pictures
    crops: bool = False
    region: Path | None = None
    settings: Path | None = None  # by default the laboratory's standing file
    threads: int = field(default_factory=usual_threads)

    def __post_init__(self) -> None:
        least, most = MPP_RANGE
        if self.mpp is not None and not least <= self.mpp <= most:
            raise InputError(
                f"A scale of {self.mpp:g} is not possible. Give micrometres a pixel, from {least:g} to {most:g} "
                "(a 40x scan is 0.25), or leave it out."
            )
        if self.cells not in (None, "all") and not (isinstance(self.cells, int) and self.cells > 0):
            raise InputError(f"{self.cells!r} cells cannot be counted. Give a whole number above 0, or all.")
        if self.threads < 1:
            raise InputError("A count needs at least one thread.")

    @property
    def target(self) -> int | None:
        """The number of leukocytes that was asked for."""
        return self.cells if isinstance(self.cells, int) else None

    def recorded(self) -> dict[str, str]:
        """Return those that were given, as the result shows them."""
        region = self.region and self.region.name
        given = {"mpp": self.mpp, "cells": self.cells, "crops": self.crops and "yes", "region": region}
        return {name: str(value) for name, value in given.items() if value}
