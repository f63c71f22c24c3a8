"""Zips, read in place: no member is ever written out under its own name."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import PureWindowsPath

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.files import File, is_clutter, join

ENCRYPTED = 0x1
FIRST_NAME_AT = 30
OFFICE_PARTS = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/", b"word/", b"mimetype")


@dataclass
class Allowance:
    """What a zip and the zips inside it have used of the limits."""

    members: int = 0
    size: int = 0
    depth: int = 0

    def spend(self, members: list[zipfile.ZipInfo]) -> None:
        self.members += len(members)
        self.size += sum(member.file_size for member in members)
        if self.members > limits.ZIP_MEMBERS:
            raise InputError(f"The zip holds more than the limit of {limits.ZIP_MEMBERS:,} files.")
        if self.size > limits.ZIP_BYTES:
            limit = limits.ZIP_BYTES // limits.MEGABYTE
            raise InputError(f"The zip unpacks to more than the limit of {limit:,} MB.")


def is_zip(file: File) -> bool:
    return file.head.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not is_office_document(file)


def is_office_document(file: File) -> bool:
    return file.head.startswith(b"PK") and file.head.startswith(OFFICE_PARTS, FIRST_NAME_AT)


@contextmanager
def open_zip(file: File, allowance: Allowance) -> Iterator[dict[str, list[File]]]:
    """The zip's files, by the place of their folder."""
    if allowance.depth >= limits.ZIP_DEPTH:
        raise InputError(f"Zips are nested deeper than the limit of {limits.ZIP_DEPTH}.")
    with file.open_seekable() as stream, zipfile.ZipFile(stream) as archive:
        allowance.spend(archive.infolist())
        folders = _list(archive, file.place)
        allowance.depth += 1
        try:
            yield folders
        finally:
            allowance.depth -= 1


def _list(archive: zipfile.ZipFile, root: str) -> dict[str, list[File]]:
    folders: dict[str, dict[str, File]] = defaultdict(dict)
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)  # takes either kind of slash
        if path.anchor or ".." in path.parts:
            raise InputError(f"The zip has a path that points outside it: {member.filename}")
        if not path.parts or member.filename[-1] in "/\\" or any(map(is_clutter, path.parts)):
            continue
        if member.flag_bits & ENCRYPTED:
            raise InputError("The zip is protected by a password. Zip it again without one.")
        # Python unpacks the other methods without a bound on memory.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("The zip uses an unusual compression. Zip it again with Deflate.")
        place = reduce(join, path.parts[:-1], root)
        if path.name in folders[place]:
            raise InputError(f"The zip holds two files named {member.filename}.")
        opener = partial(archive.open, member)
        folders[place][path.name] = File(path.name, join(place, path.name), opener, packed=True)
    return {place: list(files.values()) for place, files in folders.items()}
