"""What the manifest of a network model says, in any format."""

from dataclasses import dataclass
from typing import Any

from leukodiff.classes import MODEL_CLASSES
from leukodiff.errors import ModelError
from leukodiff.model_folder import ModelFolder

GENERATION = 2  # of the networks that this leukodiff trains: the 2 of leukodiff-2
SCALE_ESTIMATOR, DETECTOR = "scale-estimator.onnx", "detector.onnx"
_FORMAT_1_FILES = {
    SCALE_ESTIMATOR: "gauge.onnx",
    DETECTOR: "finder.onnx",
    "small.onnx": "classifier.onnx",
    "small-head.npz": "head.npz",
}


@dataclass(frozen=True)
class NetworkModel:
    """A model folder as format 2 lays it out. One of format 1 is translated as it is read, and never changed."""

    folder: ModelFolder
    manifest: dict[str, Any]

    @classmethod
    def of(cls, folder: ModelFolder) -> "NetworkModel":
        manifest = _from_format_1(folder.manifest) if folder.manifest["format"] == 1 else folder.manifest
        if unknown := [name for name in manifest["classes"] if name not in MODEL_CLASSES]:
            raise ModelError(
                f"{folder.path} has the class {unknown[0]}, which this leukodiff lacks. Upgrade leukodiff."
            )
        return cls(folder, manifest)

    def read(self, name: str) -> bytes:
        return self.folder.read(_FORMAT_1_FILES[name] if self.folder.manifest["format"] == 1 else name)


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    scale, thresholds = old["scale"], old["thresholds"]
    return {name: value for name, value in old.items() if name not in ("kinds", "scale", "thresholds")} | {
        "generation": 1,
        "classes": old["kinds"],
        "window": {"window_um": scale["window_um"], "window_px": scale["window_px"]},
        "detector": {"mpp": scale["finding_mpp"], "threshold": thresholds["finding"]},
        "classifiers": {"small": {"weight": 1, "furthest": 1 - thresholds["familiar"]}},
        # These models take smooth nuclei for artefacts, so none of their debris is sure.
        "rules": {"confident": thresholds["confident"], "rule_out": thresholds["alarming"], "sure_debris": 2},
        "files": dict.fromkeys(_FORMAT_1_FILES),
    }
