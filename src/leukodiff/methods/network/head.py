"""From a cell's embedding to its classes. This is the part of a classifier that `adapt` refits."""

import io
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from leukodiff.cells import Floats, Mask


@dataclass(frozen=True, eq=False)
class Head:
    weights: Floats  # (embedding, classes), with the calibration built in
    bias: Floats
    anchors: Floats  # embeddings of training cells: they say what is familiar, and keep classes alive in `adapt`
    anchor_classes: Mask  # (anchors, classes): what each one's label allows
    trained_weights: Floats  # before any `adapt`
    trained_bias: Floats

    @classmethod
    def from_bytes(cls, content: bytes) -> "Head":
        """The arrays are stored in the order of the fields."""
        weights, bias, anchors, *others = np.load(io.BytesIO(content), allow_pickle=False).values()
        return cls(weights, bias, anchors.astype(np.float32), *others)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        np.savez(file, allow_pickle=False, **arrays | {"anchors": self.anchors.astype(np.float16)})
        return file.getvalue()

    def logits(self, embeddings: Floats) -> Floats:
        return embeddings @ self.weights + self.bias

    def trained_logits(self, embeddings: Floats) -> Floats:
        return embeddings @ self.trained_weights + self.trained_bias

    def distance(self, embeddings: Floats) -> Floats:
        """The cosine distance from the nearest anchor."""
        return np.asarray(1 - (_unit(embeddings) @ self._directions).max(axis=1), np.float32)

    @cached_property
    def _directions(self) -> Floats:
        return np.ascontiguousarray(_unit(self.anchors).T)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6), np.float32)
