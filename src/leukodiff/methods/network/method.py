"""The network method: a detector marks the centres, and the classifiers weigh and outline the cell at each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from leukodiff.cells import Point, RgbArray
from leukodiff.classes import DEBRIS, MACHINE_LABELS, MODEL_CLASSES
from leukodiff.decision import Rules
from leukodiff.methods.network.detection import find_centres
from leukodiff.methods.network.ensemble import Classifier, Ensemble
from leukodiff.methods.network.head import Head
from leukodiff.methods.network.outlines import outline_of
from leukodiff.methods.protocol import Reading, Traits
from leukodiff.model_folder import open_model
from leukodiff.network_model import DETECTOR, GENERATION, NetworkModel
from leukodiff.smear.runtime import Network, softmax


class NetworkMethod:
    def __init__(self, model: Path | None = None) -> None:
        self.model = NetworkModel.of(open_model("network", model))
        manifest = self.model.manifest
        classes = tuple(manifest["classes"])
        classifiers = [
            Classifier(
                Network(self.model.read(f"{name}.onnx")), Head.from_bytes(self.model.read(f"{name}-head.npz")), **facts
            )
            for name, facts in manifest["classifiers"].items()
        ]
        self.ensemble = Ensemble(classes, tuple(classifiers))
        self._detector = Network(self.model.read(DETECTOR))
        self._is_debris = np.array([MODEL_CLASSES[name].label in DEBRIS for name in classes])
        head = classifiers[0].head
        training_mix = manifest.get("training_mix") or softmax(head.logits(head.anchors)).mean(axis=0).tolist()
        self.traits = Traits(
            "network",
            manifest["name"],
            self.model.folder.checksum,
            tuple(label for label in MACHINE_LABELS if any(MODEL_CLASSES[name].label is label for name in classes)),
            manifest["detector"]["mpp"],
            **manifest["window"],
            rules=Rules(classes, tuple(training_mix), **manifest["rules"]),
            known_stains=tuple(map(tuple, manifest["stains"])),
            outdated=model is not None and manifest["generation"] < GENERATION,
        )

    def for_specimen(self, fields: Sequence[RgbArray], *, centred: bool) -> Self:
        """A cell's evidence does not follow the specimen. Only the decision does."""
        return self

    def find(self, fields: Sequence[RgbArray]) -> list[list[Point]]:
        return find_centres(self._detector, fields, **self.model.manifest["detector"])

    def classify(self, windows: Sequence[RgbArray], places: Sequence[Point] | None = None) -> list[Reading]:
        if not len(windows):
            return []
        return [
            Reading(evidence, outline_of(mask, window, nucleated=bool(evidence.probabilities @ self._is_debris < 0.5)))
            for evidence, mask, window in zip(*self.ensemble.look(windows), windows, strict=True)
        ]
