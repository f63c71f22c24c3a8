"""The format of the sandbox's replies: a line of JSON, then the bytes of each array in it.

It is not pickle, because the child may be hostile, and loading a pickle can run any code.
In the JSON, a scalar is itself and anything else is `[type name, content]`.
"""

import json
import math
from collections.abc import Callable
from dataclasses import fields
from datetime import date, datetime
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from scoring.readers.results import Refusal, Series, Skipped
from scoring.volume import Identity, Localizer, Spacing, Volume
from triage.intake.folder_splitting import Part

RESULTS: dict[str, type[Any]] = {
    one.__name__: one
    for one in (Series, Refusal, Skipped, Volume, Spacing, Identity, Localizer, Part)
}
"""Add only dataclasses whose constructor does nothing but keep its arguments."""
COLLECTIONS = {one.__name__: one for one in (list, tuple, frozenset)}
FROM_TEXT: dict[str, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    type(Path()).__name__: Path,
}
DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIlLefd"}
"""Numbers only: the bytes of an object array would be pointers."""
MOST_JSON_BYTES = 64 * 2**20


class InvalidReply(Exception):
    """It is malformed, too large, or holds a type that is not listed here."""


def write(pipe: IO[bytes], reply: object) -> None:
    arrays: list[NDArray[Any]] = []
    pipe.write(json.dumps(_encode(reply, arrays)).encode() + b"\n")
    for array in arrays:
        pipe.write(array.data)
    pipe.flush()


def read(pipe: BufferedReader, most_array_bytes: int) -> Any:
    """Raises EOFError if the pipe closes before the reply is whole."""

    def decode(value: Any) -> Any:
        nonlocal most_array_bytes
        match value:
            case None | int() | float() | str():
                return value
            case ["dict", dict(items)]:
                return {key: decode(item) for key, item in items.items()}
            case [name, dict(items)] if name in RESULTS:
                return RESULTS[name](**decode(["dict", items]))
            case [name, list(members)] if name in COLLECTIONS:
                return COLLECTIONS[name](map(decode, members))
            case [name, str(text)] if name in FROM_TEXT:
                return FROM_TEXT[name](text)
            case ["ndarray", [dtype, *shape]] if dtype in DTYPES:
                most_array_bytes -= math.prod(map(int, shape)) * DTYPES[dtype].itemsize
                if most_array_bytes < 0:
                    raise InvalidReply
                array = np.empty(shape, DTYPES[dtype])
                if pipe.readinto(array.data) < array.nbytes:
                    raise EOFError
                return array
        raise InvalidReply

    line = pipe.readline(MOST_JSON_BYTES)
    if not line.endswith(b"\n"):
        raise InvalidReply if len(line) == MOST_JSON_BYTES else EOFError
    try:
        return decode(json.loads(line))
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise InvalidReply from None


def _encode(value: Any, arrays: list[NDArray[Any]]) -> object:
    name = type(value).__name__
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.str in DTYPES:
        arrays.append(np.ascontiguousarray(value))
        return ["ndarray", [value.dtype.str, *value.shape]]
    if name in FROM_TEXT:
        return [name, str(value)]
    if name in COLLECTIONS:
        return [name, [_encode(item, arrays) for item in value]]
    if name in RESULTS:
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif name != "dict":
        raise TypeError(f"The sandbox cannot return a {name}.")
    return [name, {key: _encode(item, arrays) for key, item in value.items()}]
