"""One seeded, resumable training loop for all the networks."""

import ctypes
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

from leukodiff.learning.network.workers import in_processes

USUAL_BATCH = 32
SAVE_EVERY_S = 60
Net = TypeVar("Net", bound=nn.Module)
Sampler = Callable[[Generator], Sequence[NDArray[Any]]]


@dataclass(frozen=True)
class Schedule:
    samples: int
    rate: float  # for the usual batch; it grows with the root of a larger one
    seed: int
    batch: int = USUAL_BATCH
    steepest: float | None = None  # a longer gradient is cut to this length


def fit(
    network: Net,
    sampler: Sampler,
    loss_of: Callable[[Net, Sequence[Tensor]], Tensor],
    schedule: Schedule,
    checkpoint: Path,
    progress: Callable[[int, float], None],
) -> Net:
    """Train `network`, going on from `checkpoint` if there is one. `progress` gets the samples seen and the loss."""
    _keep_freed_memory()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(_groups(network), fused=True)
    first, steps = 0, max(1, schedule.samples // schedule.batch)
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        first = state["steps"]

    def batch_at(step: int) -> list[Tensor]:
        """It depends only on the seed and the step, so a resumed run sees what an unbroken one would."""
        rng = np.random.default_rng([schedule.seed, step])
        samples = [sampler(rng) for _ in range(schedule.batch)]
        return [torch.from_numpy(np.stack(field)) for field in zip(*samples, strict=True)]

    saved_at, losses = time.monotonic(), []
    rate = schedule.rate * (schedule.batch / USUAL_BATCH) ** 0.5
    for step, batch in enumerate(in_processes(batch_at, range(first, steps), pinned=True), first):
        torch.manual_seed(schedule.seed * 1_000_003 + step)
        for group in optimiser.param_groups:
            group["lr"] = rate * group["pace"] * _pace(step, steps)
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss = loss_of(network, [field.to(device, non_blocking=True) for field in batch])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        if schedule.steepest:
            nn.utils.clip_grad_norm_(network.parameters(), schedule.steepest)
        optimiser.step()
        losses.append(loss.detach())  # reading it now would stall the GPU
        if time.monotonic() - saved_at > SAVE_EVERY_S or step + 1 == steps:
            draft = checkpoint.with_suffix(".draft")
            torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "steps": step + 1}, draft)
            draft.replace(checkpoint)
            progress((step + 1) * schedule.batch, float(torch.stack(losses).mean()))
            saved_at, losses = time.monotonic(), []
    return network.cpu().eval()


def _groups(network: nn.Module) -> list[dict[str, Any]]:
    """Group the weights that learn. A module's `pace` is the share of the learning rate that it and its parts get."""
    paces = {}
    for module in network.modules():
        if hasattr(module, "pace"):
            paces.update(dict.fromkeys(module.parameters(), module.pace))
    groups = defaultdict(list)
    for weights in network.parameters():
        if weights.requires_grad:
            groups[paces.get(weights, 1.0), 0.05 * (weights.ndim > 1)].append(weights)
    return [{"params": members, "pace": pace, "weight_decay": decay} for (pace, decay), members in groups.items()]


def _pace(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall to nothing over the second half."""
    return min(1.0, (step + 1) / min(200, 0.1 * steps + 1), 2 * (1 - step / steps))


def _keep_freed_memory() -> None:
    """By default glibc hands large blocks back after every step, which costs a quarter of the time on a CPU."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)
