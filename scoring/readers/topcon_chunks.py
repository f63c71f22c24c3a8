"""The container of Topcon's .fda and .fds files: a run of named chunks."""

import struct
from dataclasses import dataclass
from typing import Any

from scoring.errors import InputError
from scoring.readers.binary import Binary

HEADER_BYTES = 15
MOST_CHUNKS = 10_000
COMPRESSED = b"@IMG_JPEG"
# @IMG_MOT_COMP_03 also holds B-scans, but only the few that correct for eye motion.
SCAN_HEADERS = {
    COMPRESSED: "<B 8x 3I 4x",
    b"@IMG_SCAN_03": "<B 2I 4x I 5x",
    b"@IMG_SCAN_02": "<B 2I 4x I 13x",
}
"""Each gives the scan mode, columns, rows and slices. The pixels follow."""


@dataclass
class Chunks:
    binary: Binary
    spans: dict[bytes, range]

    def unpack(self, layouts: dict[bytes, str]) -> tuple[Any, ...] | None:
        """From the first that the file has of a chunk's versions."""
        for name, layout in layouts.items():
            span = self.spans.get(name, range(0))
            if len(span) >= struct.calcsize(layout):
                return self.binary.unpack(layout, span.start)
        return None

    def after(self, name: bytes, layout: str) -> range:
        """Where the rest of a chunk lies, behind its header."""
        return self.spans[name][struct.calcsize(layout) :]


def list_chunks(binary: Binary) -> Chunks:
    spans: dict[bytes, range] = {}
    position = HEADER_BYTES
    for _ in range(MOST_CHUNKS):
        [name_length] = binary.read(position, 1)
        if not name_length:
            return Chunks(binary, spans)
        name, size = binary.unpack(f"<{name_length}s I", position + 1)
        if name in SCAN_HEADERS and spans.keys() & SCAN_HEADERS:
            raise InputError("The file holds several scans. Export each on its own.")
        start = position + name_length + 5
        position = start + size
        spans[name] = range(start, position)
    raise binary.damaged()
