import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
DECODING_THREADS = min(len(os.sched_getaffinity(0)), 8)
"""The decoders release the interpreter's lock, and JPEG 2000 is slow enough to need them all."""


def in_threads(work: Callable[[Item], None], items: Iterable[Item]) -> None:
    """The first error is raised, and the work after it is dropped."""
    with ThreadPoolExecutor(DECODING_THREADS) as pool:
        list(pool.map(work, items))
