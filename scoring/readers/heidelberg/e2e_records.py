"""The container of an E2E file: linked directories of typed records."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from scoring.readers.binary import Binary

MULTI_VOLUME = b"E2EMultipleVolumeFile"
MULTI_VOLUME_BYTES = 64
FILE_HEADER_BYTES = 36
DIRECTORY = "<36x 3I 4x"
ENTRY = "<3I 4x 4i H 2x I 4x"
RECORD_HEADER = "<32x 4i 4x I 4x"


class Record(NamedTuple):
    start: int
    size: int
    patient: int
    study: int
    series: int
    slice_id: int
    """Like the three before it, -1 in a record that is not of one."""
    channel: int
    """0 for the fundus image, and 1 for the B-scan that was taken with it."""
    kind: int


def list_records(binary: Binary) -> Iterator[Record]:
    base = MULTI_VOLUME_BYTES if binary.read(0, len(MULTI_VOLUME)) == MULTI_VOLUME else 0
    _, position, _ = binary.unpack(DIRECTORY, base + FILE_HEADER_BYTES)
    seen, listed = set(), 0
    while position:
        count, _, previous = binary.unpack(DIRECTORY, base + position)
        length = count * struct.calcsize(ENTRY)
        listed += length
        if position in seen or listed > binary.size:
            raise binary.damaged()
        seen.add(position)
        entries = binary.read(base + position + struct.calcsize(DIRECTORY), length)
        for own_position, start, *rest in struct.iter_unpack(ENTRY, entries):
            if start > own_position:  # the others are unused
                yield Record(base + start, *rest)
        position = previous


def content_at(binary: Binary, record: Record) -> int:
    """Where its content starts, provided that the record agrees on whose it is."""
    if binary.unpack(RECORD_HEADER, record.start) != (*record[2:6], record.kind):
        raise binary.damaged()
    return record.start + struct.calcsize(RECORD_HEADER)


def unpack(binary: Binary, record: Record, layout: str) -> tuple[Any, ...]:
    """The start of its content. Fields past the end of a short record are zero."""
    length = struct.calcsize(layout)
    content = binary.read(content_at(binary, record), min(record.size, length))
    return struct.unpack(layout, content.ljust(length, b"\0"))
