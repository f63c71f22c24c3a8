"""Heidelberg's .vol export: a header, the localizer, then each B-scan behind its own header."""

import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from scoring.readers import geometry, heidelberg, limits, marks
from scoring.readers.binary import Binary, open_binary
from scoring.readers.files import File, Folder
from scoring.readers.results import Result, attempt
from scoring.volume import Localizer, Volume

HEADER = "<12x 3i 3d 2i 2d 12x 4s Q 2i 36x 21s 3x d 28x d"
HEADER_BYTES = 2048
RASTER_PATTERNS = (3, 4)
SLICE_HEADER = "<16x 4d"


class Header(NamedTuple):
    columns: int
    slices: int
    rows: int
    column_mm: float
    slice_mm: float
    row_mm: float
    localizer_columns: int
    localizer_rows: int
    localizer_x_mm: float
    localizer_y_mm: float
    eye: bytes
    scan_ticks: int
    pattern: int
    slice_header_bytes: int
    patient_id: bytes
    birth_days: float
    visit_days: float


def read(folder: Folder) -> Iterator[Result]:
    for file in folder.take(lambda file: file.head.startswith(b"HSF-OCT")):
        yield attempt(file.place, partial(_volume, file))


def _volume(file: File) -> Volume:
    with open_binary(file) as binary:
        header = Header(*binary.unpack(HEADER, 0))
        starts = _slice_starts(binary, header)
        lines = [binary.unpack(SLICE_HEADER, start) for start in starts]
        order, slice_mm = geometry.arrange(lines)
        if header.pattern in RASTER_PATTERNS:
            slice_mm = slice_mm or header.slice_mm
        pixels = np.empty((header.slices, header.rows, header.columns), np.uint8)
        for place, index in enumerate(order):
            values = binary.array(
                starts[index] + header.slice_header_bytes, "<f4", *pixels.shape[1:]
            )
            pixels[place] = heidelberg.to_grey(values)
        localizer = _localizer(binary, header, [lines[index] for index in order])
    born = heidelberg.from_days(header.birth_days)
    patient_id = marks.undeclared_text(header.patient_id)
    return Volume(
        pixels,
        spacing=geometry.spacing(header.row_mm, header.column_mm, slice_mm),
        identity=marks.identity(patient_id, "", "", born.date() if born else None),
        eye=marks.eye([marks.undeclared_text(header.eye)]),
        acquired_at=heidelberg.wall_clock(header.visit_days, header.scan_ticks),
        device=heidelberg.DEVICE,
        localizer=localizer,
        non_macular=header.pattern == heidelberg.CIRCLE_PATTERN,
    )


def _slice_starts(binary: Binary, header: Header) -> range:
    limits.check_volume(header.slices, header.rows, header.columns)
    too_short = header.slice_header_bytes < struct.calcsize(SLICE_HEADER)
    if too_short or min(header.localizer_rows, header.localizer_columns) < 0:
        raise binary.damaged()
    first = HEADER_BYTES + header.localizer_rows * header.localizer_columns
    step = header.slice_header_bytes + header.rows * header.columns * 4
    held = max(binary.size - first, 0) // step
    end = first + header.slices * step
    # Thickness grids may follow the slices, but another slice may not.
    if held < header.slices or (held > header.slices and binary.read(end, 6) == b"HSF-BS"):
        raise binary.wrong_count(header.slices, held)
    starts = range(first, end, step)
    # A wrong size in the header would put the later slices' starts among the pixels.
    if len({binary.read(start, 6) for start in starts}) > 1:
        raise binary.damaged()
    return starts


def _localizer(binary: Binary, header: Header, lines: list[geometry.Line]) -> Localizer | None:
    shape = header.localizer_rows, header.localizer_columns
    if not all(0 < side <= limits.IMAGE_SIDE for side in shape):
        return None
    if header.pattern == heidelberg.CIRCLE_PATTERN:  # its second point is the centre
        lines = []
    return Localizer(
        binary.array(HEADER_BYTES, np.uint8, *shape),
        geometry.in_pixels(lines, header.localizer_x_mm, header.localizer_y_mm),
    )
