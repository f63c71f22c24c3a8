"""NIfTI-1 and NIfTI-2 files, plain or gzipped."""

import gzip
import re
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from scoring.errors import InputError
from scoring.readers import limits, voxels
from scoring.readers.files import File, Folder
from scoring.readers.grey import AMBIGUOUS
from scoring.readers.label_maps import unless_mask
from scoring.readers.results import Result, attempt
from scoring.volume import Volume

HEADER_BYTES = 540
GZIP = b"\x1f\x8b"
SIGNATURE = re.compile(rb"(.{4}n\+2|.{344}n\+1)\0", re.DOTALL)
TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4"}
TYPES |= {1024: "i8", 1280: "u8"}
MILLIMETRES = {1: 1000, 3: 0.001}
"""In a metre and a micrometre, by their unit codes."""


class Header(NamedTuple):
    order: str
    type_code: int
    sizes: tuple[int, ...]
    steps: tuple[float, ...]
    offset: float
    slope: float
    intercept: float
    units: int


def read(folder: Folder) -> Iterator[Result]:
    for file in folder.take(lambda file: SIGNATURE.match(_start(file)) is not None):
        yield unless_mask(attempt(file.place, partial(_volume, file)), needs_name=False)


def _start(file: File) -> bytes:
    if not file.head.startswith(GZIP):
        return file.head
    try:
        return zlib.decompressobj(wbits=31).decompress(file.head, HEADER_BYTES)
    except zlib.error:
        return b""


def _parse(start: bytes) -> Header:
    start = start.ljust(HEADER_BYTES, b"\0")
    order = ">" if start[0] == 0 else "<"  # it starts with its own length, 348 or 540

    def fields(layout: str) -> tuple[int, ...]:
        return struct.unpack_from(order + layout, start)

    if start[4:8] == b"n+2\0":
        [type_code, count], sizes = fields("12x h 2x q"), fields("24x 7q")
        steps, rest = fields("112x 3d"), fields("168x q 2d 308x i")
    else:
        [count, type_code], sizes = fields("40x h 28x h"), fields("42x 7h")
        steps, rest = fields("80x 3f"), fields("108x 3f 3x B")
    return Header(order, type_code, sizes[: max(count, 0)], steps, *rest)


def _volume(file: File) -> Volume:
    header = _parse(_start(file))
    if header.type_code not in TYPES:
        raise InputError(f"{file.label} {AMBIGUOUS}")
    if not 352 <= header.offset <= limits.FILE_BYTES:
        raise InputError(f"{file.label} is damaged or cut short. Export it again.")
    dtype = np.dtype(header.order + TYPES[header.type_code])
    with file.open() as stream:
        source = gzip.GzipFile(fileobj=stream) if file.head.startswith(GZIP) else stream
        source.seek(int(header.offset))
        grid = voxels.read_grid(file, source.read, header.sizes, dtype)
    if 0 < abs(header.slope) < np.inf and (header.slope, header.intercept) != (1, 0):
        with np.errstate(all="ignore"):
            grid = grid.astype(np.float32)
            grid *= header.slope
            grid += np.nan_to_num(header.intercept)
    unit = MILLIMETRES.get(header.units & 0b111, 1)
    return voxels.to_volume(file, grid, [abs(step) * unit for step in header.steps])
