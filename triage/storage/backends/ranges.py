"""A file far away, read in as few requests as its reader's plans allow."""

import io
from collections.abc import Callable, Generator

Fetch = Callable[[int, int], Generator[bytes, None, None]]
"""The bytes from a start up to an end, in chunks."""


class RangedFile(io.BufferedIOBase):
    """Holds its last bytes from the outset, since that is where a zip lists its members."""

    def __init__(self, size: int, tail: bytes, fetch: Fetch) -> None:
        self.size, self.tail, self.fetch = size, tail, fetch
        self.position = 0
        self.wanted_until = size
        """A request that starts before this offset stops at it."""
        self.chunks: Generator[bytes, None, None] | None = None
        self.held, self.held_from = b"", 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self.position, self.size)[whence]
        if position < 0:
            raise OSError("That is before the start of the file.")
        self.position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        end = self.size if size is None or size < 0 else min(self.size, self.position + size)
        pieces = []
        while self.position < end:
            block, start = self._block()
            pieces.append(memoryview(block)[self.position - start : end - start])
            self.position += len(pieces[-1])
        return b"".join(pieces)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _block(self) -> tuple[bytes, int]:
        """Bytes that include the position, and where they start."""
        tail_from, held_until = self.size - len(self.tail), self.held_from + len(self.held)
        if self.position >= tail_from:
            return self.tail, tail_from
        if not self.held_from <= self.position < held_until:
            chunk = next(self.chunks, b"") if self.chunks and self.position == held_until else b""
            if not chunk:
                self._hang_up()
                end = self.wanted_until if self.position < self.wanted_until else self.size
                self.chunks = self.fetch(self.position, min(end, tail_from))
                chunk = next(self.chunks)
            self.held, self.held_from = chunk, self.position
        return self.held, self.held_from

    def _hang_up(self) -> None:
        if self.chunks:
            self.chunks.close()
