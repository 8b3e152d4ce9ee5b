"""Share the making of samples among processes, so that a GPU does not wait for them."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import torch
from torch.utils.data import DataLoader, Dataset

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def in_processes(work: Callable[[Item], Answer], items: Sequence[Item], *, pinned: bool = False) -> Iterator[Answer]:
    """Yield `work` of each item in turn. Tensors that are `pinned` go to a GPU while it works."""
    cv2.setNumThreads(1)
    # With no GPU the network needs the cores. Only forked workers share the scenes without a copy each.
    shared = torch.cuda.is_available() and "fork" in multiprocessing.get_all_start_methods()
    workers = (os.cpu_count() or 1) - 1 if shared else 0
    yield from DataLoader(
        _Answers(work, items),
        None,
        sampler=range(len(items)),
        num_workers=workers,
        collate_fn=lambda answer: answer,
        pin_memory=pinned and shared,
        multiprocessing_context="fork" if workers else None,
    )


@dataclass
class _Answers(Dataset[Any]):
    work: Callable[[Any], Any]
    items: Sequence[Any]

    def __getitem__(self, index: int) -> Any:
        return self.work(self.items[index])
