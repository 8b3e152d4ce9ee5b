"""How wrong each network is on one batch. A batch holds the fields of a sample, in order, stacked."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from leukodiff.learning.network.architectures import Detector, ScaleEstimator

WRONG_LABELS = 0.01  # a label that the network firmly disputes stops pulling, because public labels have errors
SMOOTHING = 0.01
MASKS_WEIGHT = 6.0
_binary_loss = functional.binary_cross_entropy_with_logits


def classifiers_loss(networks: nn.ModuleDict, batch: Sequence[Tensor]) -> Tensor:
    return torch.stack([_classifier_loss(network, batch) for network in networks.values()]).sum()


def _classifier_loss(network: Any, batch: Sequence[Tensor]) -> Tensor:
    pixels, possible, expected, masks, masks_known = batch
    embedding, *outlines = network(pixels)
    logits: Tensor = network.head(embedding)
    loss = -torch.log(((logits + expected).softmax(dim=1) * possible).sum(dim=1) + WRONG_LABELS).mean()
    for mask_logits in outlines:
        mask_loss = _binary_loss(mask_logits, masks, reduction="none").mean((2, 3))
        loss = loss + MASKS_WEIGHT * (mask_loss * masks_known).mean()
    return loss - SMOOTHING * logits.log_softmax(dim=1).mean()


def detector_loss(network: Detector, batch: Sequence[Tensor]) -> Tensor:
    pixels, heat, weights, offsets = batch
    answer = network.forward(pixels).float()
    focus = (answer[:, 0].sigmoid() - heat).abs() + 0.02  # the many easy squares count for little
    heat_loss = (_binary_loss(answer[:, 0], heat, reduction="none") * focus * weights).sum()
    offset_loss = (functional.smooth_l1_loss(answer[:, 1:], offsets, beta=0.2, reduction="none").sum(1) * heat).sum()
    return (heat_loss + 0.4 * offset_loss) / len(pixels)


def scale_loss(network: ScaleEstimator, batch: Sequence[Tensor]) -> Tensor:
    pixels, scale_shares, facts, facts_known = batch
    answer = network.forward(pixels)
    scale_error = -(answer[:, :-2].log_softmax(dim=1) * scale_shares).sum(dim=1).mean()
    return scale_error + (_binary_loss(answer[:, -2:], facts, reduction="none") * facts_known).sum(dim=1).mean()
