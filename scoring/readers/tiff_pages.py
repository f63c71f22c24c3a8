"""A multi-page TIFF as one volume."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import ExifTags, TiffImagePlugin

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.files import File, Folder
from scoring.readers.grey import to_8_bits
from scoring.readers.images import TIFF_SIGNATURES, opened, present_page
from scoring.readers.label_maps import unless_mask
from scoring.readers.numbering import require_unbroken
from scoring.readers.pictures.unpacking import Picture, as_localizer, is_photograph, unpack
from scoring.readers.results import Result, attempt
from scoring.volume import Volume

Tiff = TiffImagePlugin.TiffImageFile
THUMBNAIL = 0x1
MOST_CHANNELS = 4
ADVICE = "Export the scan again."


def read(folder: Folder) -> Iterator[Result]:
    for file in folder.take(has_pages):
        yield unless_mask(attempt(file.place, partial(_volume, file)))


def has_pages(file: File) -> bool:
    if not file.head.startswith(TIFF_SIGNATURES):
        return False
    try:
        with file.open() as stream, opened(stream, file) as image:
            assert isinstance(image, Tiff)
            if _declared(image) <= 1:
                image.seek(1)  # a damaged slice may only seem to have more, and stays in its stack
    except InputError:
        return False
    return True


def _volume(file: File) -> Volume:
    with file.open_seekable() as stream, opened(stream, file) as image:
        assert isinstance(image, Tiff)
        if _is_hyperstack(image):
            raise InputError(f"{file.label} has several channels or volumes. Save each alone.")
        pages = _pages(image, file)
        photographs = []
        for end in (0, -1):
            if len(pages) > 1 and (photograph := _photograph(image, pages[end], file)):
                photographs.append(photograph)
                pages.pop(end)
        if len({_form(image, page) for page in pages}) > 1:
            raise InputError(
                f"The pages of {file.label} differ in size or depth. Save B-scans alone."
            )
        limits.check_volume(len(pages), *image.size)
        slices = []
        for page in pages:
            image.seek(page)
            slices.append(present_page(image, file))
    stack = to_8_bits(np.stack([picture.grey for picture in slices]))
    volume = unpack(stack, [picture.chroma for picture in slices])
    if len(photographs) == 1 and not volume.localizer:
        return replace(volume, localizer=as_localizer(photographs[0]))
    return volume


def _photograph(image: Tiff, page: int, file: File) -> Picture | None:
    image.seek(page)
    limits.check_volume(1, *image.size)
    picture = present_page(image, file)
    picture = replace(picture, grey=to_8_bits(picture.grey))
    return picture if is_photograph(picture) else None


def _form(image: Tiff, page: int) -> tuple[tuple[int, int], str]:
    image.seek(page)
    return image.size, image.mode


def _pages(image: Tiff, file: File) -> list[int]:
    """The pages in order, from their headers alone."""
    declared, numbers = _declared(image), {}
    for page in range(2 * limits.SLICES + 1):
        # Pillow would take a chain of pages that loops or is cut short for one that ends.
        try:
            image.seek(page)
        except EOFError as error:
            raise InputError(f"{file.label} is damaged or cut short. {ADVICE}") from error
        tags = image.tag_v2
        if not tags.get(ExifTags.Base.NewSubfileType, 0) & THUMBNAIL:
            numbers[page] = tags.get(ExifTags.Base.PageNumber, (0,))[0] + 1
        if not tags.next:
            break
    limits.check_volume(page + 1 if tags.next else len(numbers))
    if len(set(numbers.values())) == 1:
        numbers = {page: count for count, page in enumerate(numbers, 1)}
    require_unbroken(list(numbers.values()), ADVICE, declared=declared)
    return sorted(numbers, key=numbers.__getitem__)


def _is_hyperstack(image: Tiff) -> bool:
    """By ImageJ's counts. tifffile calls the slices of a plain stack channels."""
    found = re.findall(r"^(channels|slices|frames)=(\d{1,9})", _description(image), re.MULTILINE)
    axes = {axis: int(count) for axis, count in found if int(count) > 1}
    return len(axes) > 1 or 1 < axes.get("channels", 0) <= MOST_CHANNELS


def _declared(image: Tiff) -> int:
    """ImageJ and tifffile give the count in the description."""
    match = re.search(
        r'(?:^images=|"shape": \[(?=\d+, \d+, \d{2,}\]))(\d{1,9})', _description(image), re.M
    )
    numbering = image.tag_v2.get(ExifTags.Base.PageNumber, (0, 0))
    # A single page may keep the numbering of the stack that it was split from.
    return int(match[1]) if match else numbering[-1] * image.is_animated


def _description(image: Tiff) -> str:
    return str(image.tag_v2.get(ExifTags.Base.ImageDescription, ""))
