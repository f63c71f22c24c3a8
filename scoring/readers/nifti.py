"""NIfTI-1 and NIfTI-2 files, plain or gzipped."""

import gzip
import re
import zlib
from collections.abc import Iterator
from functools import partial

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
MILLIMETRES = {1: 1000, 3: 0.001}
"""In a metre and a micrometre, by their unit codes."""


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


def _volume(file: File) -> Volume:
    from nibabel import Nifti1Header, Nifti2Header
    from nibabel.spatialimages import HeaderDataError

    start = _start(file).ljust(HEADER_BYTES, b"\0")
    kind = Nifti2Header if start[4:8] == b"n+2\0" else Nifti1Header
    header = kind(start[: kind.sizeof_hdr], check=False)  # type: ignore[no-untyped-call]
    damaged = InputError(f"{file.label} is damaged or cut short. Export it again.")
    try:
        dtype, sizes = header.get_data_dtype(), header.get_data_shape()
        slope, intercept = header.get_slope_inter()
    except (HeaderDataError, KeyError) as error:
        raise damaged from error
    if dtype.kind not in "uif":
        raise InputError(f"{file.label} {AMBIGUOUS}")
    if not kind.single_vox_offset <= header["vox_offset"] <= limits.FILE_BYTES:
        raise damaged
    # nibabel's own loading would allocate whatever size the header declares.
    with file.open() as stream:
        source = gzip.GzipFile(fileobj=stream) if file.head.startswith(GZIP) else stream
        source.seek(header.get_data_offset())
        grid = voxels.read_grid(file, source.read, sizes, dtype)
    if slope and (slope, intercept) != (1, 0):
        with np.errstate(all="ignore"):
            grid = grid.astype(np.float32)
            grid *= slope
            grid += intercept
    unit = MILLIMETRES.get(int(header["xyzt_units"]) & 0b111, 1)
    return voxels.to_volume(file, grid, [abs(float(step)) * unit for step in header["pixdim"][1:4]])
