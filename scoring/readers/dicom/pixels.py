"""A DICOM file's frames as grey levels, checked against what its header declares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames

from scoring.errors import InputError
from scoring.readers import codecs, limits
from scoring.readers.binary import Binary, open_binary
from scoring.readers.concurrency import in_threads
from scoring.readers.dicom import fields
from scoring.readers.dicom.kinds import ADVICE
from scoring.readers.files import File
from scoring.readers.grey import AMBIGUOUS, to_8_bits
from scoring.volume import Pixels

UNDEFINED_LENGTH = 0xFFFFFFFF
END_OF_FRAMES = b"\xfe\xff\xdd\xe0\0\0\0\0"
GREYS = ("MONOCHROME1", "MONOCHROME2")

FrameReader = Callable[[int], NDArray[Any]]
Plane = Callable[[NDArray[Any], bool], NDArray[Any]]
"""One value from each pixel's samples, given whether those are RGB."""


@dataclass(frozen=True)
class Layout:
    """Equal for files whose frames can be slices of one volume."""

    shape: codecs.Shape
    bits_allocated: int
    bits_stored: int
    signed: bool
    colours: str
    planar: bool = field(compare=False)
    frames: int = field(compare=False)
    offset: int = field(compare=False)
    syntax: str = field(compare=False)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"u{self.bits_allocated // 8}")


Source = tuple[File, Layout, int]
"""A frame, by its index in a file."""


def describe_pixels(dataset: Dataset, offset: int) -> Layout:
    def integer(keyword: str, default: int = 0) -> int:
        return fields.integer(dataset, keyword) or default

    return Layout(
        shape=(integer("Rows"), integer("Columns"), integer("SamplesPerPixel", 1)),
        bits_allocated=integer("BitsAllocated"),
        bits_stored=integer("BitsStored", integer("BitsAllocated")),
        signed=bool(integer("PixelRepresentation")),
        colours=fields.text(dataset, "PhotometricInterpretation"),
        planar=bool(integer("PlanarConfiguration")),
        frames=integer("NumberOfFrames", 1),
        offset=offset,
        syntax=fields.text(dataset.file_meta, "TransferSyntaxUID"),
    )


def decode(frames: Sequence[Source]) -> Pixels:
    """As slices, in the order given."""
    file, layout, _ = frames[0]
    return _grey_levels(_stack(frames, _luminance), layout, file)


def chromas(frames: Sequence[Source]) -> list[Pixels | None]:
    """How far each pixel is from grey; None for a frame with no colour."""
    if frames[0][1].shape[2] == 1:
        return [None] * len(frames)
    return [each if each.any() else None for each in _stack(frames, _chroma)]


def _stack(frames: Sequence[Source], plane: Plane) -> NDArray[Any]:
    first_file, layout, _ = frames[0]
    _check(first_file, layout)
    limits.check_volume(len(frames), *layout.shape[:2])
    wanted: dict[File, tuple[Layout, dict[int, int]]] = {}
    for place, (file, own_layout, index) in enumerate(frames):
        if own_layout != layout:
            raise InputError(f"{first_file.label} and {file.label} differ in size or depth.")
        wanted.setdefault(file, (own_layout, {}))[1][index] = place
    # Not allocated on the header's word alone: the first frame has been decoded by then.
    stack = cache(partial(np.empty, (len(frames), *layout.shape[:2]), layout.dtype))

    def read_file(file: File) -> None:
        own_layout, places = wanted[file]
        with open_binary(file) as binary:
            frame = _frame_reader(binary, own_layout, plane)

            def fill(index: int) -> None:
                pixels = frame(index)
                stack()[places[index]] = pixels

            first, *others = sorted(places)
            fill(first)
            in_threads(fill, others)

    read_file(first_file)
    in_threads(read_file, list(wanted)[1:])
    return stack()


def _check(file: File, layout: Layout) -> None:
    samples = layout.shape[2]
    is_grey = samples == 1 and layout.colours in GREYS and layout.bits_allocated in (8, 16)
    is_colour = samples == 3 and layout.bits_allocated == 8
    if not (is_grey or is_colour) or not 8 <= layout.bits_stored <= layout.bits_allocated:
        raise InputError(f"{file.label} {AMBIGUOUS}")


def _frame_reader(binary: Binary, layout: Layout, plane: Plane) -> FrameReader:
    order: Literal["<", ">"] = ">" if layout.syntax == uid.ExplicitVRBigEndian else "<"
    representation = binary.read(layout.offset + 4, 2)
    start = layout.offset + (12 if representation in (b"OB", b"OW", b"UN") else 8)
    [length] = binary.unpack(f"{order}I", start - 4)
    if length == UNDEFINED_LENGTH:
        return _compressed_frame_reader(binary, layout, start, plane)
    rows, columns, samples = layout.shape
    frame_bytes = rows * columns * samples * layout.dtype.itemsize
    held = min(length, binary.size - start)
    if held - layout.frames * frame_bytes not in (0, 1):  # 1 pads an odd length
        raise binary.wrong_count(layout.frames, held // frame_bytes)
    if order == ">" and representation == b"OW" and layout.bits_allocated == 8:
        raise InputError(f"{binary.label} is in the retired big-endian form. {ADVICE}")

    def frame(index: int) -> NDArray[Any]:
        values = binary.array(
            start + index * frame_bytes, layout.dtype.newbyteorder(order), *layout.shape
        )
        if layout.planar:
            values = values.reshape(samples, rows, columns).transpose(1, 2, 0)
        return plane(values, layout.colours == "RGB")

    return frame


def _compressed_frame_reader(
    binary: Binary, layout: Layout, start: int, plane: Plane
) -> FrameReader:
    content = binary.read(start, min(binary.size - start, 2 * limits.VOLUME_PIXELS))
    if content.rfind(END_OF_FRAMES) < 0:
        raise binary.damaged()
    try:
        packed = list(generate_frames(content, number_of_frames=layout.frames))
    except codecs.ERRORS as error:
        raise InputError(
            f"{binary.label} does not hold the {layout.frames} slices that it declares. {ADVICE}"
        ) from error
    if len(packed) != layout.frames:
        raise binary.wrong_count(layout.frames, len(packed))

    def frame(index: int) -> NDArray[Any]:
        try:
            if layout.syntax == uid.RLELossless:
                values = codecs.decode_rle(packed[index], layout.shape, layout.dtype)
                return plane(values, layout.colours == "RGB")
            return plane(codecs.decode_jpeg(packed[index], layout.shape), True)
        except codecs.ERRORS as error:
            raise InputError(
                f"{binary.label} has a frame ({index + 1}) that is damaged, in an unknown "
                f"compression, or scrambled as Zeiss devices do. {ADVICE}"
            ) from error

    return frame


def _luminance(values: NDArray[Any], is_rgb: bool) -> NDArray[Any]:
    if values.shape[2] == 3 and is_rgb:
        return np.asarray(Image.fromarray(values.astype(np.uint8)).convert("L"))
    return values[:, :, 0]


def _chroma(values: NDArray[Any], is_rgb: bool) -> NDArray[Any]:
    if not is_rgb:
        size = values.shape[1::-1]
        values = np.asarray(Image.frombytes("YCbCr", size, values.tobytes()).convert("RGB"))
    red, green, blue = values.transpose(2, 0, 1)
    highest, lowest = (pick(pick(red, green), blue) for pick in (np.maximum, np.minimum))
    return np.asarray(highest - lowest)


def _grey_levels(stack: NDArray[Any], layout: Layout, file: File) -> Pixels:
    bits = None  # a full 16 is often declared for 12-bit data
    if layout.bits_stored < layout.bits_allocated:
        bits = layout.bits_stored
        stack &= 2**bits - 1
    if layout.signed and int(stack.max()) >> (layout.bits_stored - 1):
        raise InputError(f"{file.label} {AMBIGUOUS}")
    pixels = to_8_bits(stack, None if layout.signed else bits)
    return np.invert(pixels, out=pixels) if layout.colours == "MONOCHROME1" else pixels
