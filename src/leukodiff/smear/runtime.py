"""The one place that runs ONNX networks."""

import os
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from leukodiff.cells import Floats, RgbArray
from leukodiff.errors import ModelError

# onnxruntime sends telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

# Under two of a classifier's windows. In a batch, and most of all in whole numbers, one would sway another's answer.
PIXELS_A_RUN = 32_000


class Network:
    """A network from a batch of RGB pictures to some arrays. Each call uses one core; threads may share it."""

    def __init__(self, onnx: bytes) -> None:
        self._onnx = onnx

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        """Made when it is first needed, since a few plain cells never reach the larger classifiers."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        try:
            return onnxruntime.InferenceSession(self._onnx, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's exceptions have no base of their own
            raise ModelError(f"The model cannot be run ({error}). Train it again with this leukodiff.") from error

    def __call__(self, pictures: Sequence[RgbArray] | RgbArray) -> list[Floats]:
        """Return each output for all `pictures`, of which there is at least one, all of one size."""
        step = max(1, 3 * PIXELS_A_RUN // pictures[0].size)
        runs = [
            self._session.run(None, {"pixels": np.ascontiguousarray(pictures[start : start + step])})
            for start in range(0, len(pictures), step)
        ]
        return [np.concatenate(output) for output in zip(*runs, strict=True)]


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True), np.float32)
