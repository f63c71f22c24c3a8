"""The order of a scan's slices, provided that none is missing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.errors import InputError
from scoring.readers import geometry
from scoring.readers.dicom.frames import Frame
from scoring.readers.dicom.header import Header
from scoring.readers.numbering import require_unbroken

ADVICE = "Send all the files of the series together, in one folder or zip."


class Slice(NamedTuple):
    header: Header
    frame: Frame


def require_whole(slices: Sequence[Slice]) -> None:
    first = slices[0].header
    headers = {header for header, _ in slices}
    numbers = [frame.number for _, frame in slices if frame.number is not None]
    files = [header.instance_number for header in headers if header.instance_number is not None]
    is_spread = len(first.frames) == 1 or first.concatenation_uid
    declared = first.declared_slices if is_spread else None
    if len(numbers) == len(slices):
        require_unbroken(numbers, ADVICE, first=min(1, *numbers), declared=declared)
    elif len(files) == len(slices) and len(set(files)) > 1:
        require_unbroken(files, ADVICE, declared=declared)
    elif declared and declared > len(slices):
        raise InputError(f"It declares {declared} slices but has {len(slices)}. {ADVICE}")
    if first.concatenation_uid and len(headers) < max([first.declared_files or 0, *files]):
        raise InputError(f"A part of the scan is missing. {ADVICE}")


def arrange(slices: Sequence[Slice]) -> tuple[list[Slice], float | None]:
    """The slices in anatomical order, and the distance between them."""
    slices = sorted(slices, key=lambda each: (each.header.instance_number or 0, each.frame.index))
    lines = [frame.line for _, frame in slices if frame.line]
    is_raster = len(lines) < len(slices) or geometry.across(lines) is not None
    positions = _positions(slices) if is_raster else None
    gap_mm = None
    if is_raster and len(slices) > 1:
        measured = None if positions is None else geometry.median_gap(positions)
        gap_mm = geometry.plausible(measured, geometry.SLICE_MM) or slices[0].frame.slice_mm
    if all(frame.number is not None for _, frame in slices):
        return sorted(slices, key=lambda each: each.frame.number or 0), gap_mm
    if positions is not None:
        return [slices[index] for index in np.argsort(positions)], gap_mm
    if len(lines) == len(slices):
        return [slices[index] for index in geometry.arrange(lines)[0]], gap_mm
    return slices, gap_mm


def _positions(slices: Sequence[Slice]) -> NDArray[np.float64] | None:
    """Along the way that the planes advance, rising with the patient's axis nearest to it."""
    if len(slices) < 2 or any(len(frame.position) != 3 for _, frame in slices):
        return None
    points = np.array([frame.position for _, frame in slices])
    along = points[:, np.ptp(points, axis=0).argmax()]
    if len(set(along)) < len(along):
        return None
    span = points[along.argmax()] - points[along.argmin()]
    return np.asarray(along * np.linalg.norm(span) / np.ptp(along), np.float64)
