"""Train the whole network method: the gauge, then the classifier and the finder at the scales that it gives."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from leukodiff.errors import InputError
from leukodiff.files import write_atomically
from leukodiff.learning.labelled import LabelledPicture
from leukodiff.learning.network import losses
from leukodiff.learning.network.architectures import BACKBONE, Classifier, Detector, ScaleEstimator
from leukodiff.learning.network.calibration import calibrate, known_stains
from leukodiff.learning.network.cell_samples import WINDOW_PX, WINDOW_UM, CellSampler, Recipe
from leukodiff.learning.network.export import to_onnx
from leukodiff.learning.network.field_samples import DETECTION_MPP, FieldSampler
from leukodiff.learning.network.loop import Schedule, fit
from leukodiff.learning.network.scale_samples import ScaleSampler
from leukodiff.learning.network.scenes import DRAWN, Scene, cached, drawn_scenes, read_pixels, scenes_of
from leukodiff.methods.network.kinds import KIND_NAMES
from leukodiff.model_folder import check_free, write_model
from leukodiff.smear import scale
from leukodiff.smear.runtime import Network

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Plan:
    cells: int = 450_000  # samples that the classifier sees
    fields: int = 400_000  # the finder
    patches: int = 400_000  # the gauge
    seed: int = 0
    recipe: Recipe = field(default_factory=Recipe)
    pretrained: bool = True


def train_network(pictures: Sequence[LabelledPicture], out: Path, work: Path, plan: Plan, say: Progress) -> None:
    """Write a model to `out`. `work` keeps the prepared pictures and checkpoints, from which a stopped run goes on."""
    check_free(out)
    work.mkdir(parents=True, exist_ok=True)
    scenes = prepare(pictures, work, plan.seed, say)
    run = _fingerprint(pictures, plan.seed)

    def checkpoint(name: str, *choices: object) -> tuple[Path, Callable[[int, float], None]]:
        # The name follows all that shapes the stage, so a changed run never resumes from another's state.
        path = work / f"{name}-{_fingerprint(run, *choices)}.pt"
        torch.manual_seed(plan.seed)
        return path, lambda seen, loss: say(f"{name}: {seen:,} samples, loss {loss:.3f}")

    stage = checkpoint("gauge", plan.patches)
    patches = ScaleSampler(_split(scenes, "train"), plan.seed)
    gauge = fit(ScaleEstimator(len(scale.BINS)), patches, losses.scale_loss, Schedule(plan.patches, 3e-3, plan.seed), *stage)
    files = {"gauge.onnx": to_onnx(gauge, scale.PATCH_PX, ["answer"])}
    say("Measuring the scale of every picture")
    scenes = regauged(scenes, scale.ScaleEstimator(Network(files["gauge.onnx"])), stage[0].with_suffix(".json"))
    train, val = _split(scenes, "train"), _split(scenes, "val")

    stage = checkpoint("classifier", plan.patches, plan.cells, plan.recipe, plan.pretrained)
    schedule = Schedule(plan.cells, 1.2e-3, plan.seed)
    classifier = Classifier(pretrained=plan.pretrained)
    fit(classifier, CellSampler(train, plan.recipe), losses.classifier_loss, schedule, *stage)

    stage = checkpoint("finder", plan.patches, plan.fields)
    finder = fit(Detector(), FieldSampler(train), losses.detector_loss, Schedule(plan.fields, 4e-3, plan.seed), *stage)
    files["finder.onnx"] = to_onnx(finder, 64, ["answer"], any_size=True)

    say("Calibrating")
    write_network(out, classifier, files, train, val, plan)


def write_network(
    out: Path, classifier: Classifier, files: dict[str, bytes], train: list[Scene], val: list[Scene], plan: Plan
) -> None:
    onnx = to_onnx(classifier, WINDOW_PX, ["embedding", "masks"])
    weights, bias = (values.detach().numpy() for values in classifier.head.parameters())
    head, thresholds = calibrate(Network(onnx), weights.T.copy(), bias, train, val, plan.seed)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for scene in train:
        counts[scene.dataset][scene.name or "whole field"] += 1
    manifest = {
        "name": out.resolve().name,
        "kinds": KIND_NAMES,
        "scale": {"finding_mpp": DETECTION_MPP, "window_um": WINDOW_UM, "window_px": WINDOW_PX},
        "thresholds": asdict(thresholds),
        "training": {"backbone": BACKBONE, **asdict(plan), "data": counts},
        "stains": known_stains(train),
    }
    write_model(out, "network", manifest, {**files, "classifier.onnx": onnx, "head.npz": head.to_bytes()})


def prepare(pictures: Sequence[LabelledPicture], work: Path, seed: int, say: Progress) -> list[Scene]:
    sets = defaultdict(list)
    for picture in pictures:
        sets[picture.dataset].append(picture)
    scenes = []
    for name, members in sets.items():
        say(f"Preparing {name}: {len(members):,} pictures")
        scenes += cached(work / f"set-{_fingerprint(members)}", partial(_scenes_of_set, members))
    if not any(scene.name for scene in _split(scenes, "val")) or not any(s.name for s in _split(scenes, "train")):
        raise InputError("Too few labelled cells: training needs some to fit on and some more to calibrate on.")
    return scenes + cached(work / f"{DRAWN}-{seed}", partial(drawn_scenes, seed, min(100, len(scenes) // 100 + 1)))


def _scenes_of_set(pictures: Sequence[LabelledPicture]) -> list[Scene]:
    """Fill in what a folder for each class does not say: the scale, and which pictures to hold back."""
    unknown = [picture for picture in pictures if picture.mpp is None]
    gauge = scale.load_scale_estimator() if unknown else None
    scales = iter(scale.pool_scales([gauge.measure(read_pixels(p.path)[0]) for p in unknown]) if gauge else [])
    units = dict.fromkeys(picture.group or picture.path for picture in pictures if not picture.split)
    held_back = set(list(units)[3::8])
    scenes: list[Scene] = []
    for picture in pictures:
        split = picture.split or ("val" if (picture.group or picture.path) in held_back else "train")
        scenes += scenes_of(replace(picture, split=split), picture.mpp or next(scales).mpp)
    return scenes


def regauged(scenes: Sequence[Scene], gauge: scale.ScaleEstimator, cache: Path) -> list[Scene]:
    """Give each scene the scale that `count` would. Stated scales are rough, and a wrong one becomes a false clue."""
    if not cache.exists():
        specimens = defaultdict(list)
        for index, scene in enumerate(scenes):
            specimens[scene.dataset, scene.group, scene.mpp].append(index)
        mpps = np.zeros(len(scenes))
        for indices in specimens.values():
            readings = [gauge.measure(np.ascontiguousarray(scenes[index].layers[..., :3])) for index in indices]
            mpps[indices] = [pooled.mpp for pooled in scale.pool_scales(readings)]
        write_atomically(cache, json.dumps(mpps.tolist()).encode())
    return [_rescaled(scene, mpp) for scene, mpp in zip(scenes, json.loads(cache.read_text()), strict=True)]


def _rescaled(scene: Scene, mpp: float) -> Scene:
    if not 0.25 < mpp / scene.mpp < 1.5:  # likelier a slip of the gauge than of the label
        return scene
    if mpp / scene.mpp < 0.65:  # the cell outgrew the square in which it was outlined
        scene = replace(scene, cell_known=False, nucleus_known=False, strangers=())
    return replace(scene, mpp=mpp)


def _split(scenes: Sequence[Scene], name: str) -> list[Scene]:
    return [scene for scene in scenes if scene.split == name]


def _fingerprint(*choices: object) -> str:
    return hashlib.sha256(repr(choices).encode()).hexdigest()[:12]
