"""Reading on more than one core."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
DECODING_THREADS = min(len(os.sched_getaffinity(0)), 8)
"""The decoders release the interpreter's lock, and JPEG 2000 is slow enough to need them all."""


@contextmanager
def reading_ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """Read the next item while the caller works on the present one, or loads its model."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)

        def deliver() -> Iterator[Item]:
            nonlocal coming
            while (item := coming.result()) is not None:
                coming = pool.submit(next, items, None)
                yield item

        yield deliver()


def in_threads(work: Callable[[Item], None], items: Iterable[Item]) -> None:
    """The first error is raised, and the work after it is dropped."""
    with ThreadPoolExecutor(DECODING_THREADS) as pool:
        list(pool.map(work, items))
