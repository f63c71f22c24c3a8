from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
THREADS = 4
"""Hashing, decompression and I/O release the GIL. Each thread may hold a volume in memory."""


def map_in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, in order. It reads only a few items ahead, in the caller's thread."""
    started: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > 2 * THREADS:
                yield started.popleft().result()
        yield from (one.result() for one in started)
