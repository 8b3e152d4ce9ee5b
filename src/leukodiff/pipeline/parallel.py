"""Spread work over threads, and tell of its progress. Decoders and networks let other threads run."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from leukodiff.smear.tiling import Map

Progress = Callable[[str, int, int], None]  # the step, how much of it is done, and of how much
Item = TypeVar("Item")
Answer = TypeVar("Answer")


def no_progress(step: str, done: int, total: int) -> None:
    """Tell nobody."""


@contextmanager
def thread_map(threads: int) -> Iterator[Map]:
    """Give a `map` whose calls share `threads`. It runs only a little ahead, so memory stays flat."""
    pool = ThreadPoolExecutor(threads)

    def mapped(work: Callable[[Item], Answer], items: Iterable[Item], /) -> Iterator[Answer]:
        pending: deque[Future[Answer]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    try:
        yield mapped
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(work: Callable[[Item], Answer], items: Iterable[Item], threads: int) -> Generator[Answer, None, None]:
    """Yield `work` of each item in turn."""
    with thread_map(threads) as mapped:
        yield from mapped(work, items)
