"""Secondary captures and the like, whose pixels may show a B-scan, a fundus or a report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scoring.errors import InputError
from scoring.readers import appearance, limits, pictures
from scoring.readers.dicom import pixels
from scoring.readers.dicom.kinds import Kind
from scoring.readers.dicom.pixels import Layout, Source
from scoring.readers.files import File
from scoring.readers.picture_frames import inside_frame
from scoring.readers.picture_panes import find_panes
from scoring.volume import Pixels, Spacing, Volume

SPECKLED = 0.2
"""The least share of a B-scan's pixels that differ from their neighbour. A page is flatter."""


def kind_shown(file: File, layout: Layout) -> Kind | None:
    """None if the picture does not settle it."""
    if layout.shape[2] == 3 and max(layout.shape) > limits.IMAGE_SIDE:
        return Kind.PHOTOGRAPH  # only cameras give so many pixels
    middle = [(file, layout, layout.frames // 2)]
    try:
        picture = pictures.Picture(pixels.decode(middle)[0], pixels.chromas(middle)[0])
    except InputError:
        return None
    if pictures.is_photograph(picture):
        return Kind.PHOTOGRAPH
    return Kind.SCAN if _shows_bscan(picture) else None


def unpacked(volume: Volume, sources: Sequence[Source]) -> Volume:
    """Without the viewer's frame, fundus view and colours."""
    plain = pictures.unpack(volume.pixels, pixels.chromas(sources))
    is_resized = plain.pixels.shape != volume.pixels.shape
    return replace(
        volume,
        pixels=plain.pixels,
        spacing=Spacing() if is_resized else volume.spacing,
        localizer=plain.localizer or volume.localizer,
    )


def _shows_bscan(picture: pictures.Picture) -> bool:
    if min(picture.grey.shape) < appearance.SMALLEST_SIDE:
        return False
    grey: Pixels = picture.crop(inside_frame([picture.grey])).grey
    if find_panes([grey]):
        return True
    is_speckled = np.mean(grey[1:] != grey[:-1]) > SPECKLED
    return bool(is_speckled) and appearance.is_layered(grey)
