"""Secondary captures and the like, whose pixels may show a B-scan, a fundus or a report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.dicom import pixels
from scoring.readers.dicom.kinds import Kind
from scoring.readers.dicom.pixels import Layout, Source
from scoring.readers.files import File
from scoring.readers.pictures import appearance, overlays, unpacking
from scoring.readers.pictures.frames import inside_frame
from scoring.readers.pictures.panes import find_panes
from scoring.volume import Spacing, Volume

SPECKLED = 0.2
"""The least share of a B-scan's pixels that differ from their neighbour. A page is flatter."""
WIDEST_FUNDUS = 1.6
PAPER = 230


def kind_shown(file: File, layout: Layout, labelled: Kind) -> Kind:
    """Disease and tilt hide a B-scan's layers, so only a plain sign of something else skips one."""
    if layout.shape[2] == 3 and max(layout.shape) > limits.IMAGE_SIDE:
        return Kind.PHOTOGRAPH  # only cameras give so many pixels
    middle = [(file, layout, layout.frames // 2)]
    try:
        picture = unpacking.Picture(pixels.decode(middle)[0], pixels.chromas(middle)[0])
    except InputError:
        return labelled
    if min(picture.grey.shape) < appearance.SMALLEST_SIDE:
        return labelled
    if unpacking.is_photograph(picture):
        return Kind.PHOTOGRAPH
    picture = picture.crop(inside_frame([picture.grey]))
    grey, chroma = picture.grey, picture.chroma
    if labelled is Kind.SCAN or find_panes([grey]):
        return Kind.SCAN
    is_unlabelled = labelled is Kind.UNREADABLE
    if np.mean(grey[1:] != grey[:-1]) < SPECKLED:
        return Kind.OTHER if np.median(grey) > PAPER else labelled
    if appearance.is_layered(grey) or grey.shape[1] > WIDEST_FUNDUS * len(grey):
        return Kind.SCAN
    is_colourful = chroma is not None and np.median(chroma) > overlays.VIVID
    if appearance.evenness(grey) >= appearance.EVEN:
        return Kind.OTHER if is_unlabelled and is_colourful else labelled
    bears_out_label = labelled is Kind.PHOTOGRAPH or is_colourful or appearance.has_vessels(grey)
    return labelled if bears_out_label and not is_unlabelled else Kind.SCAN


def unpacked(volume: Volume, sources: Sequence[Source]) -> Volume:
    """Without the viewer's frame, fundus view and colours."""
    plain = unpacking.unpack(volume.pixels, pixels.chromas(sources))
    is_resized = plain.pixels.shape != volume.pixels.shape
    return replace(
        volume,
        pixels=plain.pixels,
        spacing=Spacing() if is_resized else volume.spacing,
        localizer=plain.localizer or volume.localizer,
    )
