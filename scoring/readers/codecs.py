"""One compressed image, decoded only if it is whole and of the size that its file declares."""

import struct
from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

JPEG_START = b"\xff\xd8"
JPEG_2000_START = b"\xff\x4f\xff\x51"
JP2_START = b"\0\0\0\x0cjP  "
END = b"\xff\xd9"
JPEG_LS_FRAME = 0xF7
JPEG_FRAMES = (0xC0, 0xC1, 0xC2, 0xC3, JPEG_LS_FRAME)
ERRORS = (ValueError, RuntimeError, IndexError, struct.error)
"""What a damaged image raises."""

Shape = tuple[int, int, int]
"""Rows, columns, samples."""


def decode_jpeg(content: bytes, shape: Shape) -> NDArray[Any]:
    """JPEG, lossless JPEG, JPEG-LS or JPEG 2000. Colour comes out as RGB."""
    # The decoders fill in what is missing from an image that is cut short.
    if END not in content.rstrip(b"\0")[-8:]:
        raise ValueError("no end marker")
    decode: Callable[[bytes], NDArray[Any]]
    if content.startswith((JPEG_2000_START, JP2_START)):
        found, decode = _jpeg_2000_shape(content), imagecodecs.jpeg2k_decode
    else:
        kind, found = _jpeg_frame(content)
        decode = imagecodecs.jpegls_decode if kind == JPEG_LS_FRAME else imagecodecs.jpeg8_decode
    if found != shape:
        raise ValueError("not the declared size")
    return np.asarray(decode(content)).reshape(shape)


def decode_rle(content: bytes, shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
    """DICOM's run-length coding: a segment for each byte of each sample, high byte first."""
    rows, columns, samples = shape
    count, *starts = struct.unpack_from("<16I", content)
    if count != samples * dtype.itemsize:
        raise ValueError("not the declared depth")
    planes = np.empty((rows * columns, count), np.uint8)
    ends = [*starts[1:count], len(content)]
    for index, (start, end) in enumerate(zip(starts, ends, strict=False)):
        # A spare run keeps the padding byte, which reads as the start of a run, from failing.
        plane = imagecodecs.packbits_decode(content[start:end] + b"\0", out=len(planes) + 2)
        if len(plane) < len(planes):
            raise ValueError("cut short")
        planes[:, index] = np.frombuffer(plane, np.uint8, len(planes))
    return planes.view(dtype.newbyteorder(">")).reshape(shape)


def _jpeg_2000_shape(content: bytes) -> Shape:
    start = content.index(JPEG_2000_START)
    width, height, left, top, samples = struct.unpack_from(">8x4I16xH", content, start)
    return height - top, width - left, samples


def _jpeg_frame(content: bytes) -> tuple[int, Shape]:
    position = len(JPEG_START)
    while content.startswith(JPEG_START) and content[position] == 0xFF:
        kind, length = struct.unpack_from(">xBH", content, position)
        if kind in JPEG_FRAMES:
            return kind, struct.unpack_from(">5xHHB", content, position)
        position += 1 if kind == 0xFF else 2 + length
    raise ValueError("not a JPEG image")
