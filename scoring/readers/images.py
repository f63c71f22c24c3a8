"""Decode PNG, JPEG, BMP and TIFF images to 8-bit grey."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, TiffImagePlugin

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.concurrency import in_threads
from scoring.readers.files import File
from scoring.readers.grey import AMBIGUOUS, to_8_bits
from scoring.readers.pictures.unpacking import Picture
from scoring.volume import Pixels

FORMATS = ("TIFF", "PNG", "JPEG", "BMP")
SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
SIGNATURES = (*TIFF_SIGNATURES, b"\x89PNG", b"\xff\xd8\xff")
WHITE_IS_ZERO = 0


class MixedImagesError(InputError):
    """The images cannot be slices of one volume."""


def is_image(file: File) -> bool:
    # "BM" alone could start a text file; the four bytes after a bitmap's size are zero.
    is_bitmap = file.head.startswith(b"BM") and file.head[6:10] == bytes(4)
    return is_bitmap or file.head.startswith(SIGNATURES)


def decode_pictures(files: Sequence[File]) -> tuple[Pixels, list[Pixels | None]]:
    """The slices in grey, in the order given, and the chroma of each that has colour."""
    limits.check_volume(len(files))
    picture = _decode(files[0])
    first, chromas = picture.grey, [picture.chroma] * len(files)
    limits.check_volume(len(files), *first.shape)
    stack = np.empty((len(files), *first.shape), first.dtype)
    stack[0] = first

    def fill(index: int) -> None:
        picture = _decode(files[index])
        pixels, chromas[index] = picture.grey, picture.chroma
        if (pixels.shape, pixels.dtype) != (first.shape, first.dtype):
            raise MixedImagesError(
                f"The images differ in size or depth: {files[0].label} is {_describe(first)} "
                f"and {files[index].label} is {_describe(pixels)}."
            )
        stack[index] = pixels

    in_threads(fill, range(1, len(files)))
    return to_8_bits(stack), chromas


@contextmanager
def opened(stream: IO[bytes], file: File) -> Iterator[ImageFile.ImageFile]:
    too_large = f"{file.label} is over the limit of {limits.IMAGE_SIDE:,} pixels a side."
    try:
        with Image.open(stream, formats=FORMATS) as image:
            if max(image.size) > limits.IMAGE_SIDE:
                raise InputError(too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except Exception as error:  # Pillow's decoders raise many types on damaged files
        raise InputError(f"{file.label} is damaged, cut short or not an image.") from error


def _decode(file: File) -> Picture:
    with opened(io.BytesIO(file.content()), file) as image:
        # Pillow takes a TIFF that is cut inside its first page's tags for one of a single page.
        goes_on = isinstance(image, TiffImagePlugin.TiffImageFile) and image.tag_v2.next
        if goes_on or getattr(image, "is_animated", False):
            raise InputError(f"{file.label} is damaged, cut short or has more pages than one.")
        return present_page(image, file)


def present_page(image: ImageFile.ImageFile, file: File) -> Picture:
    """At 8 or 16 bits."""
    deep_colour = image.mode.startswith("RGB") and ";16" in str(image.tile[0].args)
    tags = image.getexif()
    inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        if image.mode != "F" and not inverted and 0 <= pixels.min() <= pixels.max() < 2**16:
            return Picture(pixels.astype(np.uint16))
    else:
        picture = Picture.of(image)
        # Pillow keeps only the high byte of 16-bit colour, which is little of 12-bit data.
        if not deep_colour or picture.grey.max() >= 64:
            return picture
    raise InputError(f"{file.label} {AMBIGUOUS}")


def _describe(pixels: NDArray[Any]) -> str:
    return f"{pixels.shape[1]}x{pixels.shape[0]} at {pixels.itemsize * 8} bits"
