"""A seekable remote file, read with as few HTTP range requests as possible."""

import io
from collections.abc import Callable, Generator

Fetch = Callable[[int, int], Generator[bytes, None, None]]
"""The bytes from a start up to an end, in chunks."""


class RangedFile(io.BufferedIOBase):
    """Starts with the file's last bytes in memory, since a zip lists its members there."""

    def __init__(self, size: int, tail: bytes, fetch: Fetch) -> None:
        self.size, self.tail, self.fetch = size, tail, fetch
        self.position = 0
        self.wanted_until = size
        """A request that starts before this offset stops at it."""
        self.chunks: Generator[bytes, None, None] | None = None
        self.buffer, self.buffer_start = b"", 0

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
        self._close_request()
        super().close()

    def _block(self) -> tuple[bytes, int]:
        """Bytes that include the position, and where they start."""
        tail_from, buffer_end = self.size - len(self.tail), self.buffer_start + len(self.buffer)
        if self.position >= tail_from:
            return self.tail, tail_from
        if not self.buffer_start <= self.position < buffer_end:
            chunk = next(self.chunks, b"") if self.chunks and self.position == buffer_end else b""
            if not chunk:
                self._close_request()
                end = self.wanted_until if self.position < self.wanted_until else self.size
                self.chunks = self.fetch(self.position, min(end, tail_from))
                chunk = next(self.chunks)
            self.buffer, self.buffer_start = chunk, self.position
        return self.buffer, self.buffer_start

    def _close_request(self) -> None:
        if self.chunks:
            self.chunks.close()
