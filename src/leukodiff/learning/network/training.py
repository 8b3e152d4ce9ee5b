"""Train the whole network method: the scale estimator, the detector, then the two classifiers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from leukodiff.learning.labelled import LabelledPicture
from leukodiff.learning.network import losses
from leukodiff.learning.network.architectures import Detector, ScaleEstimator, new_classifiers
from leukodiff.learning.network.calibration import Trained, calibrate, known_stains
from leukodiff.learning.network.cell_samples import WINDOW_PX, WINDOW_UM, CellSampler, Recipe
from leukodiff.learning.network.export import to_onnx
from leukodiff.learning.network.field_samples import DETECTION_MPP, FieldSampler
from leukodiff.learning.network.hard_negatives import false_detections
from leukodiff.learning.network.loop import USUAL_BATCH, Net, Sampler, Schedule, fit
from leukodiff.learning.network.preparation import fingerprint, prepare, split
from leukodiff.learning.network.scale_samples import ScaleSampler
from leukodiff.learning.network.scenes import Scene
from leukodiff.learning.network.targets import TRAINED_CLASSES
from leukodiff.model_folder import check_free, open_model, write_model
from leukodiff.network_model import DETECTOR, GENERATION, SCALE_ESTIMATOR, NetworkModel
from leukodiff.smear import scale
from leukodiff.smear.runtime import Network

ENSEMBLE_WEIGHTS = {"small": 0.3, "large": 0.7}
DETECTION_THRESHOLD = 0.3
DETECTOR_BATCH = 64


@dataclass(frozen=True)
class Plan:
    """How many samples each network sees."""

    cells: int = 288_000  # the classifiers
    fields: int = 512_000  # the detector, in each of its two rounds
    patches: int = 0  # the scale estimator; with none, the shipped one is kept
    seed: int = 0
    recipe: Recipe = field(default_factory=Recipe)
    pretrained: bool = True
    batch: int = USUAL_BATCH  # of the classifiers


@dataclass(frozen=True, eq=False)
class Training:
    """One run, stage by stage. `work` keeps the prepared pictures and checkpoints, from which a stopped run goes on."""

    pictures: Sequence[LabelledPicture]
    work: Path
    plan: Plan
    say: Callable[[str], None]

    @cached_property
    def scale_estimator(self) -> bytes:
        if not self.plan.patches:
            return NetworkModel.of(open_model("network")).read(SCALE_ESTIMATOR)
        scenes = prepare(self.pictures, self.work, self.plan.seed, self.say, None)
        network = self._fit(
            "scale-estimator",
            lambda: ScaleEstimator(len(scale.BINS)),
            ScaleSampler(split(scenes, "train"), self.plan.seed),
            losses.scale_loss,
            Schedule(self.plan.patches, 3e-3, self.plan.seed),
        )
        return to_onnx(network, scale.PATCH_PX, ["answer"])

    @cached_property
    def scenes(self) -> list[Scene]:
        return prepare(self.pictures, self.work, self.plan.seed, self.say, self.scale_estimator)

    @cached_property
    def first_detector(self) -> Detector:
        sampler = FieldSampler(split(self.scenes, "train"))
        schedule = Schedule(self.plan.fields, 4e-3, self.plan.seed, DETECTOR_BATCH)
        return self._fit("detector", Detector, sampler, losses.detector_loss, schedule)

    @cached_property
    def mined(self) -> list[Scene]:
        detector = Network(_detector_file(self.first_detector))
        mined = false_detections(detector, split(self.scenes, "train"), self.plan.fields // 20, self.plan.seed)
        self.say(f"Mined {len(mined):,} false detections")
        return mined

    @cached_property
    def sampler(self) -> CellSampler:
        return CellSampler(split(self.scenes, "train"), self.plan.recipe, self.mined)

    def detector(self) -> Detector:
        """The first one, trained as long again with its own mistakes among the samples."""
        sampler = FieldSampler(split(self.scenes, "train"), self.mined)
        schedule = Schedule(self.plan.fields, 2e-3, self.plan.seed + 1, DETECTOR_BATCH)
        return self._fit(
            "detector-again", lambda: deepcopy(self.first_detector), sampler, losses.detector_loss, schedule
        )

    def write(self, out: Path) -> None:
        """Run every stage that has not yet ended, and write the model."""
        check_free(out)
        self.work.mkdir(parents=True, exist_ok=True)
        files = {SCALE_ESTIMATOR: self.scale_estimator, DETECTOR: _detector_file(self.detector())}
        networks: dict[str, Any] = dict(self.classifiers().items())
        self.say("Calibrating")
        trained = []
        for name, network in networks.items():
            outputs = ["embedding", "masks"] if name == "small" else ["embedding"]
            onnx = to_onnx(network, WINDOW_PX, outputs, int8=name == "large")
            weights, bias = (values.detach().numpy() for values in network.head.parameters())
            trained.append(Trained(Network(onnx), weights.T.copy(), bias, ENSEMBLE_WEIGHTS[name]))
            files[f"{name}.onnx"] = onnx
        ensemble, calibration = calibrate(trained, self.sampler, split(self.scenes, "val"), self.plan.seed)
        classifiers = dict(zip(networks, ensemble.classifiers, strict=True))
        files |= {f"{name}-head.npz": classifier.head.to_bytes() for name, classifier in classifiers.items()}

        train = split(self.scenes, "train")
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for scene in train:
            counts[scene.dataset][scene.name or "whole field"] += 1
        backbones = [network.backbone_name for network in networks.values()]
        manifest = {
            "name": out.resolve().name,
            "generation": GENERATION,
            "classes": TRAINED_CLASSES,
            "window": {"window_um": WINDOW_UM, "window_px": WINDOW_PX},
            "detector": {"mpp": DETECTION_MPP, "threshold": DETECTION_THRESHOLD},
            "classifiers": {
                name: {"weight": one.weight, "furthest": one.furthest} for name, one in classifiers.items()
            },
            **calibration,
            "training": {"backbones": backbones, **asdict(self.plan), "data": counts},
            "stains": known_stains(train),
        }
        write_model(out, "network", manifest, files)

    def classifiers(self) -> nn.ModuleDict:
        """They learn side by side, from the same samples."""
        plan = self.plan
        make = partial(new_classifiers, pretrained=plan.pretrained)
        schedule = Schedule(plan.cells, 8e-4, plan.seed, plan.batch, steepest=10)
        choices = (plan.fields, plan.recipe, plan.pretrained, TRAINED_CLASSES)
        classifiers: nn.ModuleDict = self._fit(
            "classifiers", make, self.sampler, losses.classifiers_loss, schedule, choices
        )
        return classifiers

    def _fit(
        self,
        name: str,
        make: Callable[[], Net],
        sampler: Sampler,
        loss_of: Callable[[Net, Sequence[Tensor]], Tensor],
        schedule: Schedule,
        choices: object = (),
    ) -> Net:
        def progress(seen: int, loss: float) -> None:
            self.say(f"{name}: {seen:,} samples, loss {loss:.3f}")

        # The name follows all that shapes the stage, so a changed run never resumes from another's state.
        checkpoint = self.work / f"{name}-{fingerprint(self.pictures, self.plan.patches, schedule, choices)}.pt"
        torch.manual_seed(self.plan.seed)
        return fit(make(), sampler, loss_of, schedule, checkpoint, progress)


def _detector_file(detector: Detector) -> bytes:
    return to_onnx(detector, 64, ["answer"], any_size=True)
