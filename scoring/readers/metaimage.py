"""MetaImage: a text header, followed by its data (.mha) or naming a file beside it (.mhd)."""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

import numpy as np

from scoring.errors import InputError
from scoring.readers import limits, metadata, voxels
from scoring.readers.files import File, Folder
from scoring.readers.grey import AMBIGUOUS
from scoring.readers.label_maps import unless_mask
from scoring.readers.results import Result, attempt
from scoring.volume import Volume

SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?([A-Za-z_]+ *=.*\n|\r?\n)*?NDims *=")
LAST_LINE = re.compile(rb"^ElementDataFile *=.*(\n|\Z)", re.MULTILINE)
HEADER_BYTES = 2**16
DATA_FILE = re.compile(r"(?:\.[/\\])?([^/\\:%]+\.(?:z?raw|raw\.gz|img|dat|bin))", re.IGNORECASE)
TYPES = {"UCHAR": "u1", "CHAR": "i1", "USHORT": "u2", "SHORT": "i2", "UINT": "u4", "INT": "i4"}
TYPES |= {"ULONG_LONG": "u8", "LONG_LONG": "i8", "FLOAT": "f4", "DOUBLE": "f8"}


def read(folder: Folder) -> Iterator[Result]:
    for file in folder.take(_is_header):
        yield unless_mask(attempt(file.place, partial(_volume, file, folder)), needs_name=False)


def take_volumes(folder: Folder) -> Iterator[list[File]]:
    """Each header, with its data file if that is beside it."""
    for file in folder.take(_is_header):
        try:
            yield [file, _data_file(_header(file)[0]["ElementDataFile"], folder)]
        except InputError:
            yield [file]


def _is_header(file: File) -> bool:
    return SIGNATURE.match(file.head) is not None


def _header(file: File) -> tuple[dict[str, str], int]:
    """Its fields, and its length in bytes."""
    with file.open() as stream:
        start = stream.read(HEADER_BYTES)
    if not (last_line := LAST_LINE.search(start)):
        raise InputError(f"{file.label} is damaged or cut short: it has no ElementDataFile.")
    lines = start[: last_line.end()].split(b"\n")
    fields = (metadata.undeclared_text(line).partition("=") for line in lines)
    return {key.strip(): value.strip() for key, _, value in fields}, last_line.end()


def _volume(file: File, folder: Folder) -> Volume:
    header, length = _header(file)
    is_local = header["ElementDataFile"].upper() == "LOCAL"
    data = file if is_local else _data_file(header["ElementDataFile"], folder)
    try:
        sizes = [int(size) for size in header["DimSize"].split()]
        steps_text = header.get("ElementSpacing") or header.get("ElementSize", "")
        steps = [float(step) for step in steps_text.replace(",", ".").split()]
        skip = max(int(header.get("HeaderSize", 0)), length if is_local else 0)
    except (KeyError, ValueError) as error:
        raise InputError(f"{file.label} has a damaged DimSize, spacing or HeaderSize.") from error
    element = TYPES.get(header.get("ElementType", "").removeprefix("MET_"))
    if not element or header.get("ElementNumberOfChannels", "1") != "1":
        raise InputError(f"{file.label} {AMBIGUOUS}")
    flags = {key for key, value in header.items() if value.lower() in ("true", "1")}
    order = ">" if flags & {"BinaryDataByteOrderMSB", "ElementByteOrderMSB"} else "<"
    with data.open() as stream:
        stream.seek(min(skip, limits.FILE_BYTES))
        read_part = _inflating(stream) if "CompressedData" in flags else stream.read
        grid = voxels.read_grid(data, read_part, sizes, np.dtype(order + element))
    return voxels.to_volume(file, grid, steps)


def _data_file(name: str, folder: Folder) -> File:
    # The extension keeps a header from naming other stored uploads, which have none.
    if not (match := DATA_FILE.fullmatch(name)):
        raise InputError("ElementDataFile must name one .raw or .zraw file beside the header.")
    if file := folder.companion(match[1]):
        return file
    raise InputError(f"{match[1]} is not beside its header. Give both, in a folder or zip.")


def _inflating(stream: IO[bytes]) -> Callable[[int], bytes]:
    inflater = zlib.decompressobj(wbits=47)  # zlib or gzip

    def read_part(size: int) -> bytes:
        while not inflater.eof:
            packed = inflater.unconsumed_tail or stream.read(size)
            if part := inflater.decompress(packed, size):
                return part
            if not packed:
                raise EOFError
        return b""

    return read_part
