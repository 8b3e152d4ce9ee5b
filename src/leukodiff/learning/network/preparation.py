"""From labelled pictures to scenes at the scale that `count` would give them. Each step is cached on disk."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from leukodiff.errors import InputError
from leukodiff.files import write_atomically
from leukodiff.learning.labelled import LabelledPicture
from leukodiff.learning.network.scenes import DRAWN, Scene, cached, drawn_scenes, read_pixels, scenes_of
from leukodiff.learning.network.workers import in_processes
from leukodiff.smear import scale


def prepare(
    pictures: Sequence[LabelledPicture], work: Path, seed: int, say: Callable[[str], None], estimator: bytes | None
) -> list[Scene]:
    """Return the scenes of `pictures`, and some drawn ones. Without an `estimator` they keep their stated scales."""
    sets = defaultdict(list)
    for picture in pictures:
        sets[picture.dataset].append(picture)
    scenes = []
    for name, members in sets.items():
        say(f"Preparing {name}: {len(members):,} pictures")
        own = cached(work / f"set-{fingerprint(members)}", partial(_scenes_of_set, members))
        if estimator:
            own = _rescaled(own, estimator, work / f"scales-{fingerprint(members, estimator)}.json")
        scenes += own
    if not all(any(scene.name for scene in split(scenes, name)) for name in ("train", "val")):
        raise InputError("Too few labelled cells: training needs some to fit on and some more to calibrate on.")
    return scenes + cached(work / f"{DRAWN}-{seed}", partial(drawn_scenes, seed, min(100, len(scenes) // 100 + 1)))


def split(scenes: Sequence[Scene], name: str) -> list[Scene]:
    return [scene for scene in scenes if scene.split == name]


def fingerprint(*choices: object) -> str:
    return hashlib.sha256(repr(choices).encode()).hexdigest()[:12]


def _scenes_of_set(pictures: Sequence[LabelledPicture]) -> list[Scene]:
    """Fill in what a folder for each class does not say: the scale, and which pictures to hold back."""
    readings = [scale.load_scale_estimator().measure(read_pixels(p.path)[0]) for p in pictures if p.mpp is None]
    scales = iter(scale.pool_scales(readings) if readings else [])
    units = dict.fromkeys(picture.group or picture.path for picture in pictures if not picture.split)
    held_back = set(list(units)[3::8])
    completed = []
    for picture in pictures:
        name = picture.split or ("val" if (picture.group or picture.path) in held_back else "train")
        completed.append((replace(picture, split=name), picture.mpp or next(scales).mpp))
    return [scene for own in in_processes(lambda pair: list(scenes_of(*pair)), completed) for scene in own]


def _rescaled(scenes: Sequence[Scene], estimator: bytes, cache: Path) -> list[Scene]:
    """Stated scales are rough, and a wrong one becomes a false clue to the class."""
    if not cache.exists():
        specimens = defaultdict(list)
        for index, scene in enumerate(scenes):
            specimens[scene.group, scene.mpp].append(index)
        mpps, measure = np.zeros(len(scenes)), scale.estimator_of(estimator).measure
        readings = list(in_processes(lambda scene: measure(np.ascontiguousarray(scene.layers[..., :3])), scenes))
        for indices in specimens.values():
            mpps[indices] = [pooled.mpp for pooled in scale.pool_scales([readings[index] for index in indices])]
        write_atomically(cache, json.dumps(mpps.tolist()).encode())
    return [_at_scale(scene, mpp) for scene, mpp in zip(scenes, json.loads(cache.read_text()), strict=True)]


def _at_scale(scene: Scene, mpp: float) -> Scene:
    if not 0.25 < mpp / scene.mpp < 1.5:  # likelier a slip of the estimator than of the label
        return scene
    if mpp / scene.mpp < 0.65:  # the cell outgrew the square in which it was outlined
        scene = replace(scene, cell_known=False, nucleus_known=False, strangers=())
    return replace(scene, mpp=mpp)
