from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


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
