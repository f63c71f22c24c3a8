"""Files and folders as the formats see them, whether on disk or in a zip."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from scoring.errors import InputError
from scoring.readers import limits

HEAD_BYTES = 1024
CLUTTER = re.compile(
    r"__MACOSX|\._.*|\.DS_Store|\.AppleDouble|\.Spotlight-V100|\.fseventsd|\.Trash.*|\.localized"
    r"|Icon\r|(eh)?thumbs\.db|desktop\.ini|\$RECYCLE\.BIN|System Volume Information|@eaDir"
    r"|.*:Zone\.Identifier|\.directory|\.git.*|\.ipynb_checkpoints|(readme|licen[cs]e)\.(txt|md)",
    re.IGNORECASE,
)
READ_ERRORS = (OSError, EOFError, ValueError, NotImplementedError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class File:
    name: str
    place: str
    """Where it lies inside the path being read."""
    opener: Callable[[], IO[bytes]]
    packed: bool = False
    """In a zip, where each backward seek would unpack it again from its start."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except READ_ERRORS as error:
            # The system's full message would give away the path of a stored file.
            cause = getattr(error, "strerror", None) or "it is damaged or cut short"
            raise InputError(f"{self.label} cannot be read: {cause}.") from error

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        with self.open() as stream:
            if not self.packed:
                yield stream
                return
            with tempfile.SpooledTemporaryFile(16 * limits.MEGABYTE) as copy:
                shutil.copyfileobj(stream, copy, limits.MEGABYTE)
                copy.seek(0)
                yield copy

    @property
    def folder(self) -> str:
        return self.place.rpartition("/")[0]

    @property
    def label(self) -> str:
        """How a message names it. The caller knows the name of a file that was given alone."""
        return printable(self.name) if self.place else "The file"

    @cached_property
    def head(self) -> bytes:
        """The first bytes, or none if the file cannot be read; `open` then says why."""
        try:
            with self.open() as stream:
                return stream.read(HEAD_BYTES)
        except InputError:
            return b""

    def content(self) -> bytes:
        parts: list[bytes] = []
        with self.open() as stream:
            while part := stream.read(limits.MEGABYTE):
                parts.append(part)
                if len(parts) * limits.MEGABYTE > limits.FILE_BYTES:
                    limit = limits.FILE_BYTES // limits.MEGABYTE
                    raise InputError(f"{self.label} is larger than the limit of {limit} MB.")
        return b"".join(parts)


@dataclass(eq=False)
class Folder:
    place: str
    unread: dict[str, File]
    """By name. A format removes the files that it accounts for."""
    list_all: Callable[[], list[File]]
    each_image: bool

    def take(self, belongs: Callable[[File], bool]) -> list[File]:
        taken = [name for name, file in self.unread.items() if belongs(file)]
        return [self.unread.pop(name) for name in taken]

    def companion(self, name: str) -> File | None:
        """Take a file that another refers to, ignoring case as the device's Windows does."""
        file = self._by_name.get(name) or self._by_name.get(name.casefold())
        if file:
            self.unread.pop(file.name, None)
        return file

    @cached_property
    def _by_name(self) -> dict[str, File]:
        files = self.list_all()
        return {file.name.casefold(): file for file in files} | {file.name: file for file in files}


def disk_file(path: Path, place: str) -> File:
    return File(path.name, place, partial(open_regular, path))


def open_regular(path: Path) -> IO[bytes]:
    # Opening a pipe would wait for ever.
    if path.exists() and not path.is_file():
        raise OSError(0, "it is not a regular file")
    return path.open("rb")


def join(place: str, name: str) -> str:
    return printable(f"{place}/{name}" if place else name)


def printable(name: str) -> str:
    """A file name that can be stored and printed even if it is not valid UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def is_clutter(name: str) -> bool:
    return CLUTTER.fullmatch(name) is not None


def natural_key(name: str) -> list[tuple[str, int]]:
    """Sorts 2.png before 10.png."""
    return [
        (text.casefold(), int(digits or -1))
        for text, digits in re.findall(r"([^0-9]*)([0-9]{0,100})", name)
    ]
