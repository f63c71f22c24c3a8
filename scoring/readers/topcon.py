"""Topcon's exports of one capture: .fda with JPEG 2000 images, and .fds with plain ones."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from scoring.errors import InputError
from scoring.readers import geometry, limits, metadata
from scoring.readers.binary import Binary, open_binary
from scoring.readers.companions import CompanionError, attempt_or_skip
from scoring.readers.concurrency import in_threads
from scoring.readers.files import File, Folder
from scoring.readers.grey import to_8_bits
from scoring.readers.results import Result
from scoring.readers.topcon_chunks import COMPRESSED, SCAN_HEADERS, Chunks, list_chunks
from scoring.volume import Identity, Localizer, Pixels, Spacing, Volume

ANTERIOR_FILE = b"FOCTFAA"
PARAMETERS = {b"@PARAM_SCAN_04": "<3x B 8x 3d", b"@PARAM_SCAN_02": "<5x I 12x 3d"}
CAPTURE = {b"@CAPTURE_INFO_02": "<c 105x 6H", b"@CAPTURE_INFO": "<c 6H"}
MODEL = dict.fromkeys((b"@HW_INFO_03", b"@HW_INFO_02", b"@HW_INFO_01"), "16s")
SCANNED_AREA = {b"@REGIST_INFO": "<57x 4I", b"@REGIST_SCAN_02": "<16x 4I"}
TRACED_SLICES = {b"@CONTOUR_INFO": "<26x I"}
"""The device's layer lines cover the whole cube, even if the file has lost B-scans."""
INFRARED, INFRARED_HEADER = b"@IMG_TRC_02", "<3I 5x I"
COMPANIONS = (b"@IMG_FUNDUS", b"@IMG_OBS", b"@IMG_TRC", b"@IMG_ANGIOGRAPHY")
SIGNS_OF_A_SCAN = (b"@IMG_", b"@CONTOUR_INFO", b"@ALIGN_INFO")
CIRCLE, HORIZONTAL_CUBE, VERTICAL_CUBE = 1, 2, 6
CUBES = HORIZONTAL_CUBE, VERTICAL_CUBE
DISC_FIXATION, EXTERNAL_FIXATION = 1, 15
EYES = {b"\0": "R", b"\1": "L"}

Shape = tuple[int, int, int]


def read(folder: Folder) -> Iterator[Result]:
    for file in folder.take(lambda file: file.head.startswith(b"FOCT")):
        yield attempt_or_skip(file.place, partial(_volume, file))


def _volume(file: File) -> Volume:
    with open_binary(file) as binary:
        chunks = list_chunks(binary)
        if _has_only_companions(chunks):
            raise CompanionError(f"{file.label} holds fundus or angiography images, and no scan.")
        if not (scan := chunks.unpack(SCAN_HEADERS)):
            raise InputError(f"{file.label} holds no OCT B-scans that can be read.")
        mode, columns, rows, slices = scan
        pixels = _pixels(chunks, (slices, rows, columns))
        fixation, *sizes = chunks.unpack(PARAMETERS) or (None, 0, 0, 0)
        eye, *clock = chunks.unpack(CAPTURE) or (b"", 0, 0, 0)
        [model] = chunks.unpack(MODEL) or (b"",)
        [traced] = chunks.unpack(TRACED_SLICES) or (0,)
        is_part = mode in CUBES and slices < max(traced, 2)
        return Volume(
            pixels,
            spacing=_spacing(mode, max(slices, traced), columns, *sizes),
            identity=_identity(chunks),
            eye=metadata.eye([EYES.get(eye, "")]),
            acquired_at=_time(*clock),
            device=f"Topcon {metadata.undeclared_text(model)}".strip(),
            localizer=_localizer(chunks, slices if mode == HORIZONTAL_CUBE and not is_part else 0),
            non_macular=file.head.startswith(ANTERIOR_FILE)
            or mode == CIRCLE
            or fixation in (DISC_FIXATION, EXTERNAL_FIXATION),
            uncounted=is_part,
        )


def _has_only_companions(chunks: Chunks) -> bool:
    names = {name for name in chunks.spans if name.startswith(SIGNS_OF_A_SCAN)}
    # A photograph taken alone may come with a scan header that declares no slices.
    if (scan := chunks.unpack(SCAN_HEADERS)) and not scan[-1] and not _scan_data(chunks):
        names -= SCAN_HEADERS.keys()
    return bool(names) and all(name.startswith(COMPANIONS) for name in names)


def _scan_data(chunks: Chunks) -> range:
    [name] = chunks.spans.keys() & SCAN_HEADERS
    return chunks.after(name, SCAN_HEADERS[name])


def _pixels(chunks: Chunks, shape: Shape) -> Pixels:
    limits.check_volume(*shape)
    load = _compressed_slices if COMPRESSED in chunks.spans else _plain_slices
    return to_8_bits(load(chunks.binary, _scan_data(chunks), shape))


def _plain_slices(binary: Binary, span: range, shape: Shape) -> Any:
    held = len(span) // (shape[1] * shape[2] * 2)
    if held != shape[0]:
        raise binary.wrong_count(shape[0], held)
    return binary.array(span.start, "<u2", *shape)


def _compressed_slices(binary: Binary, span: range, shape: Shape) -> Any:
    position = span.start
    packed: list[bytes] = []
    while position < span.stop and len(packed) <= shape[0]:
        [size] = binary.unpack("<I", position)
        packed.append(binary.read(position + 4, size))
        position += 4 + size
    if len(packed) != shape[0]:
        raise binary.wrong_count(shape[0], len(packed))
    first = _decode(packed[0], (*shape[1:], 1), "Slice 1")
    stack = np.empty(shape, first.dtype)
    stack[0] = first

    def fill(index: int) -> None:
        stack[index] = _decode(packed[index], (*shape[1:], 1), f"Slice {index + 1}")

    in_threads(fill, range(1, len(packed)))
    return stack


def _decode(content: bytes, shape: Shape, label: str) -> Any:
    """The first sample of each pixel. `shape` is rows, columns and samples."""
    from scoring.readers import codecs

    try:
        return codecs.decode_jpeg(content, shape)[:, :, 0]
    except codecs.ERRORS as error:
        raise InputError(f"{label} is damaged. Export the scan again.") from error


def _spacing(
    mode: int, slices: int, columns: int, width_mm: float, height_mm: float, row_um: float
) -> Spacing:
    if mode == VERTICAL_CUBE:
        width_mm, height_mm = height_mm, width_mm
    slice_mm = height_mm / slices if mode in CUBES else None
    return geometry.spacing(row_um / 1000, None if mode == CIRCLE else width_mm / columns, slice_mm)


def _identity(chunks: Chunks) -> Identity:
    """Newer software encrypts these in another chunk, and they stay unknown."""
    if not (found := chunks.unpack({b"@PATIENT_INFO_02": "<32s 32s 32s 9x 3H"})):
        return Identity()
    patient_id, first, last = map(metadata.undeclared_text, found[:3])
    return metadata.identity(patient_id, last, first, metadata.day(*found[3:]))


def _time(*fields: Any) -> datetime | None:
    try:
        return datetime(*fields)
    except ValueError:
        return None


def _localizer(chunks: Chunks, lines: int) -> Localizer | None:
    """The scan is still worth scoring if this is missing or damaged."""
    if not (found := chunks.unpack({INFRARED: INFRARED_HEADER})):
        return None
    columns, rows, bits, size = found
    shape = rows, columns, 3 if bits == 24 else 1  # grey, but often stored as colour
    start = chunks.after(INFRARED, INFRARED_HEADER).start
    with suppress(InputError):
        limits.check_volume(1, rows, columns)
        if COMPRESSED in chunks.spans:
            pixels = to_8_bits(_decode(chunks.binary.read(start, size), shape, "It"))
        else:
            pixels = chunks.binary.array(start, np.uint8, *shape)[:, :, 0]
        left, top, right, bottom = chunks.unpack(SCANNED_AREA) or (0, 0, 0, 0)
        is_inside = left < right <= columns and top < bottom <= rows
        heights = np.linspace(top, bottom, lines if is_inside else 0).tolist()
        return Localizer(np.ascontiguousarray(pixels), tuple((left, y, right, y) for y in heights))
    return None
