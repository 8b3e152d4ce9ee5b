"""Which of a microscope's separate grey channels are red, green and blue."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NAMES = ({"r", "red"}, {"g", "green"}, {"b", "blue"})
PEAKS_NM = (620, 535, 460)
FURTHER_CHANNELS = "holds further channels beside red, green and blue, and those were not read."


class Channel(NamedTuple):
    name: str = ""
    colour: Sequence[int] | None = None  # the red, green and blue in which it is shown
    wavelength_nm: float | None = None


def rgb_order(channels: Sequence[Channel]) -> list[int] | None:
    """Return the indices of the red, green and blue channels; None if each channel is a grey picture of its own."""
    # Names come first, because programs hand out the colours in order unless they are told otherwise.
    for primary_of in (_by_name, _by_colour, _by_wavelength):
        primaries = list(map(primary_of, channels))
        if all(primaries.count(primary) == 1 for primary in range(3)):
            return [primaries.index(primary) for primary in range(3)]
    return [0, 1, 2] if len(channels) in (3, 4) else None


def _by_name(channel: Channel) -> int | None:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", channel.name)}
    return next((primary for primary, names in enumerate(NAMES) if words & names), None)


def _by_colour(channel: Channel) -> int | None:
    if channel.colour is None:
        return None
    _, second, first = sorted(channel.colour)
    return int(np.argmax(channel.colour)) if first > 1.3 * second else None


def _by_wavelength(channel: Channel) -> int | None:
    return int(np.abs(np.subtract(PEAKS_NM, channel.wavelength_nm)).argmin()) if channel.wavelength_nm else None
