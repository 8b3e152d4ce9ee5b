"""How wrong each network is on one batch. A batch holds the fields of a sample, in order, stacked."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from leukodiff.learning.network.architectures import Classifier, Detector, ScaleEstimator

WRONG_LABELS = 0.01  # a label that the network firmly disputes stops pulling, because public labels have errors
SMOOTHING = 0.01
_binary_loss = functional.binary_cross_entropy_with_logits


def classifier_loss(network: Classifier, batch: Sequence[Tensor]) -> Tensor:
    pixels, possible, expected, masks, masks_known = batch
    embedding, *outlines = network.forward(pixels)
    logits: Tensor = network.head(embedding)
    loss = -torch.log(((logits + expected).softmax(dim=1) * possible).sum(dim=1) + WRONG_LABELS).mean()
    for mask_logits in outlines:
        mask_loss = _binary_loss(mask_logits, functional.avg_pool2d(masks, 2), reduction="none").mean((2, 3))
        loss = loss + 4 * (mask_loss * masks_known).mean()
    return loss - SMOOTHING * logits.log_softmax(dim=1).mean()


def detector_loss(network: Detector, batch: Sequence[Tensor]) -> Tensor:
    pixels, heat, weights, offsets = batch
    answer = network.forward(pixels)
    focus = (answer[:, 0].sigmoid() - heat).abs() + 0.02  # the many easy squares count for little
    heat_loss = (_binary_loss(answer[:, 0], heat, reduction="none") * focus * weights).sum()
    offset_loss = (functional.smooth_l1_loss(answer[:, 1:], offsets, beta=0.2, reduction="none").sum(1) * heat).sum()
    return (heat_loss + 0.4 * offset_loss) / len(pixels)


def scale_loss(network: ScaleEstimator, batch: Sequence[Tensor]) -> Tensor:
    pixels, scale_shares, facts, facts_known = batch
    answer = network.forward(pixels)
    scale_error = -(answer[:, :-2].log_softmax(dim=1) * scale_shares).sum(dim=1).mean()
    return scale_error + (_binary_loss(answer[:, -2:], facts, reduction="none") * facts_known).sum(dim=1).mean()
