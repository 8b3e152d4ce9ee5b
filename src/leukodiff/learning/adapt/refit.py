"""Refit a classifier's last layer to new cells, while it keeps answering its old ones as before."""

from dataclasses import replace

import numpy as np

from leukodiff.cells import Floats, Mask
from leukodiff.methods.network.head import Head
from leukodiff.smear.runtime import softmax

STIFFNESS = 1.5  # how hard the weights are held near their old values
WRONG_LABELS = 0.003
STEPS = 80


def refit(head: Head, views: Floats, possible: Mask, expected: Floats, anchors: Floats, memory: float) -> Head:
    """`views` is (cells, views, embedding), and `possible` marks the classes that each cell's label allows.

    `expected` holds the log odds of each class among these cells against the training mix, which the head must not
    learn, because the decision allows for a specimen's mix itself. The anchors weigh as much as `memory` new cells.
    """
    cells, each, _ = views.shape
    inputs = np.vstack([views.reshape(cells * each, -1), anchors])
    inputs = np.column_stack([inputs, np.ones(len(inputs), np.float32)])
    new, allowed, remembered = cells * each, np.repeat(possible, each, axis=0), softmax(head.logits(anchors))
    weighted = inputs.T * np.repeat(np.array([1 / each, memory / len(anchors)], np.float32), [new, len(anchors)])
    before = head.logits(inputs[:, :-1])
    before[:new] += expected
    # No curvature of a softmax's loss exceeds this one, so steps scaled by its inverse need no search for their length.
    inverse = np.linalg.inv(weighted @ inputs / 2 + 2 * STIFFNESS * np.eye(inputs.shape[1], dtype=np.float32))
    change = ahead = np.zeros((inputs.shape[1], len(head.bias)), np.float32)
    for step in range(STEPS):
        shares = softmax(before + inputs @ ahead)
        right = (shares[:new] * allowed).sum(axis=1, keepdims=True)
        errors = np.vstack([shares[:new] * (right - allowed) / (right + WRONG_LABELS), shares[new:] - remembered])
        last, change = change, ahead - inverse @ (weighted @ errors + 2 * STIFFNESS * ahead)
        ahead = change + step / (step + 3) * (change - last)  # Nesterov's momentum
    return replace(head, weights=head.weights + change[:-1], bias=head.bias + change[-1])
