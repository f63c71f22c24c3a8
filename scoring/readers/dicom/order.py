"""Where a scan's slices lie, and their order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.readers import geometry
from scoring.readers.dicom.frames import Frame
from scoring.readers.dicom.header import Header


class Slice(NamedTuple):
    header: Header
    frame: Frame


def files_of(slices: Sequence[Slice]) -> list[Header]:
    return list(dict.fromkeys(header for header, _ in slices))


def stack_numbers(slices: Sequence[Slice]) -> list[int]:
    """Empty unless one count runs through them all. Each file may instead count afresh."""
    numbers, firsts = [], dict[Header, int]()
    for header, frame in slices:
        if frame.number is None:
            return []
        numbers.append(frame.number)
        firsts[header] = min(frame.number, firsts.get(header, frame.number))
    return [] if len(firsts) > 1 and set(firsts.values()) in ({0}, {1}) else numbers


def arrange(slices: Sequence[Slice]) -> list[Slice]:
    """In anatomical order."""
    if stack_numbers(slices):
        return sorted(slices, key=lambda each: each.frame.number or 0)
    slices = sorted(slices, key=_as_stored)
    if (along := _positions(slices)) is not None:
        if len(files_of(slices)) > 1 and (np.diff(along) < 0).all():
            return slices  # as the same frames would be in one file
        return [slices[index] for index in np.argsort(along)]
    lines = _lines(slices)
    return [slices[index] for index in geometry.arrange(lines)[0]] if lines else slices


def slice_mm(slices: Sequence[Slice]) -> float | None:
    if len(slices) < 2 or not is_raster(slices):
        return None
    along = _positions(slices)
    measured = None if along is None else geometry.median_gap(along)
    return geometry.plausible(measured, geometry.SLICE_MM) or slices[0].frame.slice_mm


def is_raster(slices: Sequence[Slice]) -> bool:
    """As far as is known. The lines of a radial or cross pattern are not parallel."""
    lines = _lines(slices)
    return len(lines) < 2 or geometry.across(lines) is not None


def offsets(slices: Sequence[Slice]) -> NDArray[np.float64] | None:
    """How far across a raster each lies, in some unit, if the files give each its own place."""
    along = _positions(slices)
    along = geometry.across(_lines(slices)) if along is None else along
    return along if along is not None and len(set(along)) == len(along) else None


def _as_stored(each: Slice) -> tuple[int, int, int]:
    header, frame = each
    return header.instance_number or 0, frame.number or 0, frame.index


def _lines(slices: Sequence[Slice]) -> list[geometry.Line]:
    lines = [frame.line for _, frame in slices if frame.line]
    return lines if len(lines) == len(slices) else []


def _positions(slices: Sequence[Slice]) -> NDArray[np.float64] | None:
    """Along the way that the planes advance, rising with the patient's axis nearest to it."""
    if len(slices) < 2 or any(len(frame.position) != 3 for _, frame in slices):
        return None
    points = np.array([frame.position for _, frame in slices])
    along = points[:, np.ptp(points, axis=0).argmax()]
    if len(set(along)) < len(along) or not is_raster(slices):
        return None
    span = points[along.argmax()] - points[along.argmin()]
    return np.asarray(along * np.linalg.norm(span) / np.ptp(along), np.float64)
