"""Heidelberg's .vol export: a header, the localizer, then each B-scan behind its own header."""

import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.readers import geometry, limits, metadata
from scoring.readers.binary import Binary, open_binary
from scoring.readers.companions import CompanionError, attempt_or_skip
from scoring.readers.files import File, Folder
from scoring.readers.heidelberg import raw
from scoring.readers.results import Result, Skipped
from scoring.volume import Localizer, Volume

HEADER = "<12x 3i 3d 2i 2d 12x 4s Q 2i 36x 21s 3x d 28x d"
HEADER_BYTES = 2048
RASTER_PATTERNS = (3, 4)
CIRCLE, RADIALS_AND_CIRCLES = 2, 6
SLICE_HEADER = "<16x 4d"
ANGIOGRAPHY_NAME = re.compile(r"(^|[\W_])angio[^a-z]*?(?=(\.vol)?$)", re.IGNORECASE)
IS_FLOW = "is angiography flow data, not a structural scan."
BRIGHT = 0.01
SPARSE, PATCHY = 0.5, 0.15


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
    files = folder.take(lambda file: file.head.startswith(b"HSF-OCT"))
    headers = {file.name: file.head for file in files}
    for file in files:
        scan_name = ANGIOGRAPHY_NAME.sub("", file.name)
        if scan_name != file.name and headers.get(scan_name) == file.head:
            yield Skipped(file.place, f"{file.label} {IS_FLOW}")
        else:
            yield attempt_or_skip(file.place, partial(_volume, file))


def _volume(file: File) -> Volume:
    with open_binary(file) as binary:
        header = Header(*binary.unpack(HEADER, 0))
        starts = _slice_starts(binary, header)

        def values(index: int) -> NDArray[np.float32]:
            start = starts[index] + header.slice_header_bytes
            return binary.array(start, "<f4", header.rows, header.columns)

        samples = {len(starts) * quarters // 4 for quarters in (1, 2, 3)}
        if all(_is_flow(values(index), file.name) for index in samples):
            raise CompanionError(f"{file.label} {IS_FLOW}")
        lines = [binary.unpack(SLICE_HEADER, start) for start in starts]
        has_circle = header.pattern in (CIRCLE, RADIALS_AND_CIRCLES) or geometry.has_circle(lines)
        order, slice_mm = geometry.arrange(lines)
        if header.pattern in RASTER_PATTERNS:
            slice_mm = slice_mm or header.slice_mm
        pixels = np.empty((header.slices, header.rows, header.columns), np.uint8)
        for place, index in enumerate(order):
            pixels[place] = raw.to_grey(values(index))
        drawn = [] if has_circle else [lines[index] for index in order]
        localizer = _localizer(binary, header, drawn)
    born = raw.from_days(header.birth_days)
    patient_id = metadata.undeclared_text(header.patient_id)
    return Volume(
        pixels,
        spacing=geometry.spacing(header.row_mm, header.column_mm, slice_mm),
        identity=metadata.identity(patient_id, "", "", born.date() if born else None),
        eye=metadata.eye([metadata.undeclared_text(header.eye)]),
        acquired_at=raw.wall_clock(header.visit_days, header.scan_ticks),
        device=raw.DEVICE,
        localizer=localizer,
        non_macular=has_circle,
    )


def _is_flow(values: NDArray[np.float32], name: str) -> bool:
    """An angiography file has its scan's header, so only its name and values tell them apart.

    A structural B-scan has noise nearly everywhere, and its bright tissue has few holes.
    """
    is_valid = values < raw.NO_DATA
    is_sparse = np.count_nonzero(values == 0) > SPARSE * is_valid.sum()
    is_bright = (is_valid & (values > BRIGHT))[:, :-1]
    holes = values[:, 1:][is_bright] < values[:, :-1][is_bright] / 100
    is_patchy = holes.sum() > PATCHY * holes.size
    signs = is_sparse, is_patchy, ANGIOGRAPHY_NAME.search(name)
    return sum(map(bool, signs)) >= 2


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
    return Localizer(
        binary.array(HEADER_BYTES, np.uint8, *shape),
        geometry.in_pixels(lines, header.localizer_x_mm, header.localizer_y_mm),
    )
