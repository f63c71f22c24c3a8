"""A DICOM file's elements up to its pixels, read in bounded memory."""

import os
from typing import IO, BinaryIO, cast

import pydicom
from pydicom import Dataset
from pydicom.filereader import read_partial
from pydicom.tag import BaseTag

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.dicom.kinds import ADVICE
from scoring.readers.files import File

# Its warnings would quote patients' values into the log.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE

PIXEL_DATA = 0x7FE00010
FUNCTIONAL_GROUPS = 0x5200
LONGEST_VALUE = 2**16
"""Only the functional groups are longer and of use. HEYEX embeds a whole E2E file."""


def parse(file: File, until: int = PIXEL_DATA) -> tuple[Dataset, int | None]:
    """The elements before a tag, and where that tag lies if the file has it."""
    # pydicom inflates without a bound.
    if pydicom.uid.DeflatedExplicitVRLittleEndian.encode() in file.head:
        raise DeflatedError(
            f"{file.label} is a deflated DICOM file, which cannot be read. {ADVICE}"
        )
    with file.open() as stream:
        window, last = _Window(stream), 0

        def stop_at(tag: BaseTag, *_: object) -> bool:
            nonlocal last
            last = int(tag)
            window.skips_long_values = last >> 16 != FUNCTIONAL_GROUPS
            return last >= until

        dataset = read_partial(cast(BinaryIO, window), stop_at, force=True)
        return dataset, window.tell() if last == until else None


class DeflatedError(InputError):
    pass


class _Window:
    """Keeps what it has read, as pydicom often steps back and a zip would then unpack afresh."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.skips_long_values = True
        self._stream, self._held = stream, bytearray()
        self._start = self._at = self._spent = 0

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (self._at if whence == os.SEEK_CUR else 0)
        return self._at

    def read(self, size: int) -> bytes:
        at = self._at
        if size > LONGEST_VALUE and self.skips_long_values:
            self._at += size
            return b""
        if not 0 <= at - self._start <= len(self._held):
            self._stream.seek(at)
            self._start, self._held = at, bytearray()
        offset = at - self._start
        if (lacking := offset + size - len(self._held)) > 0:
            self._spent += lacking + LONGEST_VALUE
            if self._spent > limits.FILE_BYTES:
                raise ValueError("The header is over the limit.")
            self._held += self._stream.read(lacking + LONGEST_VALUE)
        content = bytes(self._held[offset : offset + size])
        self._at += len(content)
        return content
