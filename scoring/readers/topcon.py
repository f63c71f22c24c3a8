"""Topcon's .fda export: one capture, as a run of named chunks."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from scoring.errors import InputError
from scoring.readers import geometry, limits, marks
from scoring.readers.binary import Binary, open_binary
from scoring.readers.files import File, Folder
from scoring.readers.grey import to_8_bits
from scoring.readers.results import Result, attempt
from scoring.readers.threads import in_threads
from scoring.volume import Identity, Localizer, Pixels, Spacing, Volume

HEADER_BYTES = 15
MOST_CHUNKS = 10_000
SCAN_HEADER = "<B 8x 3I 4x"
FUNDUS_HEADER = "<2I 9x I"
CIRCLE, HORIZONTAL_CUBE, VERTICAL_CUBE = 1, 2, 6
DISC_FIXATION = 1
EXTERNAL_FIXATION = b"FOCTFAA"
EYES = {b"\0": "R", b"\1": "L"}


def read(folder: Folder) -> Iterator[Result]:
    for file in folder.take(lambda file: file.head.startswith((b"FOCTFDA", EXTERNAL_FIXATION))):
        yield attempt(file.place, partial(_volume, file))


@dataclass
class _Chunks:
    binary: Binary
    spans: dict[bytes, range]

    def unpack(self, name: bytes, layout: str) -> tuple[Any, ...] | None:
        span = self.spans.get(name, range(0))
        fits = len(span) >= struct.calcsize(layout)
        return self.binary.unpack(layout, span.start) if fits else None


def _list_chunks(binary: Binary) -> _Chunks:
    spans: dict[bytes, range] = {}
    position = HEADER_BYTES
    for _ in range(MOST_CHUNKS):
        [name_length] = binary.read(position, 1)
        if not name_length:
            return _Chunks(binary, spans)
        name, size = binary.unpack(f"<{name_length}s I", position + 1)
        if name == b"@IMG_JPEG" and name in spans:
            raise InputError("The file holds several scans. Export each on its own.")
        start = position + name_length + 5
        position = start + size
        spans[name] = range(start, position)
    raise binary.damaged()


def _volume(file: File) -> Volume:
    with open_binary(file) as binary:
        chunks = _list_chunks(binary)
        # @IMG_MOT_COMP_03 also holds B-scans, but only the few that correct for eye motion.
        if not (scan := chunks.unpack(b"@IMG_JPEG", SCAN_HEADER)):
            raise InputError(f"{file.label} holds no OCT B-scans that can be read.")
        mode, columns, rows, slices = scan
        pixels = _pixels(binary, chunks.spans[b"@IMG_JPEG"], (slices, rows, columns))
        parameters = chunks.unpack(b"@PARAM_SCAN_04", "<I 8x 3d")
        parameters = parameters or chunks.unpack(b"@PARAM_SCAN_02", "<5x I 12x 3d")
        fixation, *sizes = parameters or (None, 0, 0, 0)
        eye, *clock = chunks.unpack(b"@CAPTURE_INFO_02", "<c 105x 6H") or (b"", 0, 0, 0)
        [model] = chunks.unpack(b"@HW_INFO_03", "16s") or (b"",)
        is_external = file.head.startswith(EXTERNAL_FIXATION)
        return Volume(
            pixels,
            spacing=_spacing(mode, slices, columns, *sizes),
            identity=_identity(chunks),
            eye=marks.eye([EYES.get(eye, "")]),
            acquired_at=_time(*clock),
            device=f"Topcon {marks.undeclared_text(model)}".strip(),
            localizer=_localizer(chunks, slices if mode == HORIZONTAL_CUBE else 0),
            non_macular=is_external or mode == CIRCLE or fixation == DISC_FIXATION,
        )


def _pixels(binary: Binary, span: range, shape: tuple[int, int, int]) -> Pixels:
    limits.check_volume(*shape)
    position = span.start + struct.calcsize(SCAN_HEADER)
    packed: list[bytes] = []
    while position < span.stop and len(packed) <= shape[0]:
        [size] = binary.unpack("<I", position)
        packed.append(binary.read(position + 4, size))
        position += 4 + size
    if len(packed) != shape[0]:
        raise binary.wrong_count(shape[0], len(packed))
    first = _decode(packed[0], *shape[1:], "Slice 1")
    stack = np.empty(shape, first.dtype)
    stack[0] = first

    def fill(index: int) -> None:
        stack[index] = _decode(packed[index], *shape[1:], f"Slice {index + 1}")

    in_threads(fill, range(1, len(packed)))
    return to_8_bits(stack)


def _decode(content: bytes, rows: int, columns: int, label: str) -> Any:
    from scoring.readers import codecs

    try:
        return codecs.decode_jpeg(content, (rows, columns, 1))[:, :, 0]
    except codecs.ERRORS as error:
        raise InputError(f"{label} is damaged. Export the scan again.") from error


def _spacing(
    mode: int, slices: int, columns: int, width_mm: float, height_mm: float, row_um: float
) -> Spacing:
    if mode == VERTICAL_CUBE:
        width_mm, height_mm = height_mm, width_mm
    slice_mm = height_mm / slices if mode in (HORIZONTAL_CUBE, VERTICAL_CUBE) else None
    return geometry.spacing(row_um / 1000, None if mode == CIRCLE else width_mm / columns, slice_mm)


def _identity(chunks: _Chunks) -> Identity:
    """Newer software encrypts these in another chunk, and they stay unknown."""
    if not (found := chunks.unpack(b"@PATIENT_INFO_02", "<32s 32s 32s 9x 3H")):
        return Identity()
    patient_id, first, last = map(marks.undeclared_text, found[:3])
    return marks.identity(patient_id, last, first, marks.day(*found[3:]))


def _time(*fields: Any) -> datetime | None:
    try:
        return datetime(*fields)
    except ValueError:
        return None


def _localizer(chunks: _Chunks, lines: int) -> Localizer | None:
    """The scan is still worth scoring if this is missing or damaged."""
    if not (found := chunks.unpack(b"@IMG_TRC_02", FUNDUS_HEADER)):
        return None
    columns, rows, size = found
    start = chunks.spans[b"@IMG_TRC_02"].start + struct.calcsize(FUNDUS_HEADER)
    try:
        limits.check_volume(1, rows, columns)
        pixels = to_8_bits(_decode(chunks.binary.read(start, size), rows, columns, "It"))
    except InputError:
        return None
    left, top, right, bottom = chunks.unpack(b"@REGIST_INFO", "<57x 4I") or (0, 0, 0, 0)
    heights = np.linspace(top, bottom, lines if left < right and top < bottom else 0).tolist()
    return Localizer(pixels, tuple((left, y, right, y) for y in heights))
