"""B-scans as a viewer shows them, turned back into plain ones. Works on decoded pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scoring.errors import InputError
from scoring.readers.pictures import appearance, overlays
from scoring.readers.pictures.frames import USUAL_ROWS, Box, inside_frame
from scoring.readers.pictures.panes import find_panes
from scoring.volume import Localizer, Pixels, Volume

SAMPLED_SLICES = 5
SMALLEST_PHOTOGRAPH = 128
PHOTOGRAPH = "is a fundus photograph, not an OCT scan."
FALSE_COLOUR = (
    "The B-scan is shown in false colour, from which its grey levels cannot be recovered. "
    "Set the viewer's colour scale to grey and export it again, or export the scan's own data."
)


@dataclass(frozen=True, eq=False)
class Picture:
    grey: NDArray[Any]
    """Of 8 bits, except while its stack is being decoded."""
    chroma: Pixels | None = None
    """Each pixel's highest channel less its lowest; None in a grey picture."""

    @classmethod
    def of(cls, image: Image.Image | Pixels) -> Self:
        """From an 8-bit image, or an array of rows x columns with or without RGB."""
        if isinstance(image, np.ndarray):
            image = Image.fromarray(image)
        if image.mode == "L":
            return cls(np.asarray(image))
        image = image if image.mode == "RGB" else image.convert("RGB")
        red, green, blue = map(np.asarray, image.split())
        if np.array_equal(red, green) and np.array_equal(green, blue):
            return cls(green)
        chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        return cls(np.asarray(image.convert("L")), chroma)

    def crop(self, box: Box | None) -> Self:
        if box is None:
            return self
        chroma = None if self.chroma is None else self.chroma[box]
        return replace(self, grey=self.grey[box], chroma=chroma)


def is_photograph(picture: Picture) -> bool:
    """Surely a view of the fundus, in colour or grey, and nothing else."""
    if min(picture.grey.shape) < SMALLEST_PHOTOGRAPH:
        return False
    picture = picture.crop(inside_frame([picture.grey]))
    grey, chroma = picture.grey, picture.chroma
    rows, columns = grey.shape
    if not 0.6 < columns / rows < 1.9 or appearance.evenness(grey) < appearance.EVEN:
        return False
    if find_panes([grey]):
        return False
    if chroma is not None and appearance.shrink(chroma, 3)[1, 1] > overlays.VIVID:
        # Colour noise is not smooth, and a false-colour B-scan is layered in its chroma too.
        is_smooth = np.abs(np.diff(grey[rows // 2].astype(int))).mean() < 12
        if is_smooth and np.ptp(grey) > 32 and not any(map(appearance.is_layered, (grey, chroma))):
            return True
    return appearance.has_vessels(_without_lines(picture))


def as_localizer(photograph: Picture) -> Localizer | None:
    """A grey view was taken by the scanner itself; a colour one may be from another camera."""
    is_grey = photograph.chroma is None or np.median(photograph.chroma) < 8
    return Localizer(_without_lines(photograph)) if is_grey else None


def unpack(stack: Pixels, chromas: Sequence[Pixels | None]) -> Volume:
    """Grey pictures (slices x rows x columns) and their chromas, as B-scans all cropped alike.

    Plain B-scans come back as they are. Raises InputError for false colour.
    """
    if min(stack.shape[1:]) < appearance.SMALLEST_SIDE:
        return Volume(stack)
    pictures = [Picture(*planes) for planes in zip(stack, chromas, strict=True)]
    for _ in range(2):  # a figure may have a black border inside its white margin
        frame = inside_frame([picture.grey for picture in pictures])
        pictures = [picture.crop(frame) for picture in pictures]
    localizer = None
    if panes := find_panes([picture.grey for picture in _sample(pictures)]):
        localizer = _localizer([picture.crop(panes.fundus) for picture in pictures])
        pictures = [picture.crop(panes.bscan) for picture in pictures]
    stack = _plain(stack, pictures, rescale=panes is not None)
    return Volume(_without_scale_bar(stack), localizer=localizer)


def white_on_black(stack: Pixels, chromas: Sequence[Pixels | None]) -> Pixels:
    """As `unpack`, for B-scans that have the viewer's colours but not its frame or panes."""
    if min(stack.shape[1:]) < appearance.SMALLEST_SIDE:
        return stack
    pictures = [Picture(*planes) for planes in zip(stack, chromas, strict=True)]
    return _plain(stack, pictures, rescale=False)


def _plain(stack: Pixels, pictures: list[Picture], *, rescale: bool) -> Pixels:
    """`pictures` are the stack's slices, perhaps cropped."""
    if any(map(_is_false_colour, pictures)):
        raise InputError(FALSE_COLOUR)
    votes = [appearance.is_black_on_white(picture.grey) for picture in _sample(pictures)]
    inverted = sum(votes) > len(votes) / 2
    is_changed = inverted or pictures[0].grey.shape != stack.shape[1:]
    if is_changed or any(picture.chroma is not None for picture in pictures):
        return np.stack([_bscan(each, inverted, rescale=rescale) for each in pictures])
    return stack


def _sample(pictures: list[Picture]) -> list[Picture]:
    return pictures[:: -(-len(pictures) // SAMPLED_SLICES)]


def _is_false_colour(picture: Picture) -> bool:
    """The retina itself is coloured, not just lines on it."""
    if picture.chroma is None:
        return False
    vivid = picture.chroma[::2, ::2] > overlays.VIVID
    grey = picture.grey[::2, ::2]
    tissue = ~vivid & (grey > 60) & (grey < 200)
    return bool(vivid.sum() > max(1.5 * tissue.sum(), 0.03 * vivid.size))


def _bscan(picture: Picture, inverted: bool, *, rescale: bool) -> Pixels:
    grey: Pixels = 255 - _without_lines(picture) if inverted else _without_lines(picture)
    rows, columns = grey.shape
    if rescale and abs(rows / USUAL_ROWS - 1) > 0.03:
        # A rescaled copy. Without spacing, the rows are all that tells the scorer its scale.
        size = round(columns * USUAL_ROWS / rows), USUAL_ROWS
        grey = np.array(Image.fromarray(grey).resize(size, Image.Resampling.BICUBIC))
    return grey


def _without_lines(picture: Picture) -> Pixels:
    grey = picture.grey.copy()
    if picture.chroma is not None:
        overlays.erase_lines(grey, picture.chroma)
    return grey


def _without_scale_bar(stack: Pixels) -> Pixels:
    if box := overlays.scale_bar(stack[len(stack) // 2]):
        stack = stack.copy()
        for grey in stack:
            overlays.erase_strokes(grey[box])
    return stack


def _localizer(views: list[Picture]) -> Localizer:
    chromas = [view.chroma for view in views if view.chroma is not None]
    lines = overlays.slice_lines(chromas) if len(chromas) == len(views) else ()
    return Localizer(_without_lines(views[0]), lines)
