"""The network method: a finder marks the centres, and a classifier names and outlines the cell at each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from leukodiff.cells import DEBRIS, MACHINE_LABELS, Floats, Point, RgbArray
from leukodiff.errors import ModelError
from leukodiff.methods.network.dissent import most_debris
from leukodiff.methods.network.detection import find_centres
from leukodiff.methods.network.head import Head, Thresholds, doubt
from leukodiff.methods.network.kinds import ARTEFACT, FOLD, KIND_NAMES
from leukodiff.methods.network.outlines import outline_of
from leukodiff.methods.protocol import Reading, Traits
from leukodiff.model_folder import open_model
from leukodiff.smear.runtime import Network

SECOND_LOOK_DOUBT = 0.3


class NetworkMethod:
    def __init__(self, model: Path | None = None) -> None:
        self.folder = open_model("network", model)
        manifest = self.folder.manifest
        if tuple(manifest.get("kinds", ())) != KIND_NAMES:
            raise ModelError(f"{self.folder.path} has other classes than this leukodiff knows. Train it again.")
        self.traits = Traits(
            "network",
            manifest["name"],
            self.folder.checksum,
            MACHINE_LABELS,
            **manifest["scale"],
            known_stains=tuple(map(tuple, manifest["stains"])),
        )
        self.thresholds = Thresholds(**manifest["thresholds"])
        self.head = Head.from_bytes(self.folder.read("head.npz"))
        self._finder = Network(self.folder.read("finder.onnx"))
        self._classifier = Network(self.folder.read("classifier.onnx"))

    def for_specimen(self, fields: Sequence[RgbArray], *, centred: bool) -> Self:
        """Nothing follows the specimen: fitting to its cells could explain away a real abnormality."""
        return self

    def find(self, fields: Sequence[RgbArray]) -> list[list[Point]]:
        return find_centres(self._finder, fields, self.traits.finding_mpp, self.thresholds.finding)

    def classify(self, windows: Sequence[RgbArray], places: Sequence[Point] | None = None) -> list[Reading]:
        if not len(windows):
            return []
        embeddings, masks = look(self._classifier, self.head, windows)
        limits = np.ones(len(windows), np.float32)
        for index in np.flatnonzero(self.head.kinds(embeddings).argmax(axis=1) == ARTEFACT).tolist():
            limits[index] = most_debris(self._finder, windows[index], masks[index, 1], self.traits)
        verdicts = self.head.verdicts(embeddings, self.thresholds, limits)
        return [
            Reading(verdict, outline_of(mask, window, nucleated=verdict.label not in DEBRIS))
            for verdict, mask, window in zip(verdicts, masks, windows, strict=True)
        ]

    def embed(self, windows: Sequence[RgbArray]) -> Floats:
        return self._classifier(windows)[0]


def look(classifier: Network, head: Head, windows: Sequence[RgbArray]) -> tuple[Floats, Floats]:
    """Return embeddings and mask logits. An unsure cell is seen in all four turns, so its turn does not decide."""
    embeddings, masks = classifier(windows)
    unsure = np.flatnonzero(doubt(head.kinds(embeddings) @ FOLD) > SECOND_LOOK_DOUBT)
    if len(unsure):
        turned = classifier([np.rot90(windows[index], turn) for index in unsure.tolist() for turn in (1, 2, 3)])[0]
        embeddings[unsure] = (embeddings[unsure] + turned.reshape(len(unsure), 3, -1).sum(axis=1)) / 4
    return embeddings, masks
