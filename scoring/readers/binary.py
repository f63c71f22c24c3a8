"""Reads at offsets that a file declares, each checked against the file's real size."""

import math
import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from scoring.errors import InputError
from scoring.readers.files import File


class Binary:
    def __init__(self, stream: IO[bytes], label: str) -> None:
        self.stream, self.label = stream, label
        self.size = stream.seek(0, os.SEEK_END)
        self._lock = threading.Lock()

    def damaged(self) -> InputError:
        return InputError(f"{self.label} is damaged or cut short. Export it again.")

    def wrong_count(self, declared: int, held: int) -> InputError:
        return wrong_count(self.label, declared, held)

    def require(self, offset: int, length: int) -> None:
        if min(offset, length) < 0 or offset + length > self.size:
            raise self.damaged()

    def read(self, offset: int, length: int) -> bytes:
        self.require(offset, length)
        with self._lock:
            self.stream.seek(offset)
            content = self.stream.read(length)
        if len(content) < length:
            raise self.damaged()
        return content

    def unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout)))

    def array(self, offset: int, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        length = math.prod(shape) * np.dtype(dtype).itemsize
        return np.frombuffer(self.read(offset, length), dtype).reshape(shape)


def wrong_count(label: str, declared: int, held: int) -> InputError:
    fault = (
        f"{held}. It is cut short, or slice {held + 1} is missing" if held < declared else "more"
    )
    return InputError(f"{label} declares {declared} slices but holds {fault}. Export it again.")


@contextmanager
def open_binary(file: File) -> Iterator[Binary]:
    with file.open_seekable() as stream:
        yield Binary(stream, file.label)
