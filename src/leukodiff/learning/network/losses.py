"""How wrong each network is on one batch. A batch holds the fields of a sample, in order, stacked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from leukodiff.learning.network.architectures import Detector, ScaleEstimator

WRONG_LABELS = 0.01  # a label that the network firmly disputes stops pulling, because public labels have errors
SMOOTHING = 0.01
TEMPERATURE, LABELS_BESIDE_TEACHERS = 2.0, 0.25
MASKS_WEIGHT, LIKENESS_WEIGHT = 6.0, 10.0
_binary_loss = functional.binary_cross_entropy_with_logits


class _Answer(NamedTuple):
    logits: Tensor
    likeness: Tensor  # (batch, batch): the cosines between the embeddings
    masks: list[Tensor]  # their logits, from a network that outlines


def classifiers_loss(networks: nn.ModuleDict, batch: Sequence[Tensor], teachers: nn.ModuleDict | None = None) -> Tensor:
    """With `teachers` this is knowledge distillation: their answers count for more than the labels."""
    pixels, possible, expected, masks, masks_known = batch
    with torch.no_grad():
        taught = [_answer(teacher, pixels) for teacher in teachers.values()] if teachers else []
    losses = []
    for network in networks.values():
        answer = _answer(network, pixels)
        loss = -torch.log(((answer.logits + expected).softmax(dim=1) * possible).sum(dim=1) + WRONG_LABELS).mean()
        loss = loss - SMOOTHING * answer.logits.log_softmax(dim=1).mean()
        losses.append(LABELS_BESIDE_TEACHERS * loss + _distillation_loss(answer, taught) if taught else loss)
        for mask_logits in answer.masks:
            mask_loss = _binary_loss(mask_logits, masks, reduction="none").mean((2, 3))
            losses.append(MASKS_WEIGHT * (mask_loss * masks_known).mean())
    return torch.stack(losses).sum()


def _answer(network: Any, pixels: Tensor) -> _Answer:
    embedding, *masks = network(pixels)
    directions = functional.normalize(embedding)
    return _Answer(network.head(embedding).float(), (directions @ directions.T).float(), masks)


def _distillation_loss(answer: _Answer, taught: Sequence[_Answer]) -> Tensor:
    """Match the teachers' softened probabilities, and which cells of the batch they find alike."""
    wanted = torch.stack([one.logits for one in taught]).mean(dim=0) / TEMPERATURE
    given = answer.logits / TEMPERATURE
    divergence = functional.kl_div(given.log_softmax(dim=1), wanted.softmax(dim=1), reduction="batchmean")
    likeness = functional.mse_loss(answer.likeness, torch.stack([one.likeness for one in taught]).mean(dim=0))
    return TEMPERATURE**2 * divergence + LIKENESS_WEIGHT * likeness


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
