"""Order and spacing of slices from their lines on the fundus, in millimetres."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scoring.volume import Spacing

Line = tuple[float, float, float, float]

PARALLEL = np.cos(np.radians(1))
ROW_MM = (0.0005, 0.02)
COLUMN_MM = (0.001, 0.1)
SLICE_MM = (0.001, 3.0)


def plausible(millimetres: float | None, bounds: tuple[float, float]) -> float | None:
    """An absurd spacing is an unknown one."""
    return millimetres if millimetres and bounds[0] <= millimetres <= bounds[1] else None


def spacing(row_mm: float | None, column_mm: float | None, slice_mm: float | None) -> Spacing:
    return Spacing(
        plausible(row_mm, ROW_MM), plausible(column_mm, COLUMN_MM), plausible(slice_mm, SLICE_MM)
    )


def in_pixels(lines: Sequence[Line], x_mm: float | None, y_mm: float | None) -> tuple[Line, ...]:
    """On a localizer with pixels of this size."""
    x_mm, y_mm = plausible(x_mm, COLUMN_MM), plausible(y_mm, COLUMN_MM)
    if not x_mm or not y_mm or not _are_finite(lines):
        return ()
    return tuple((x0 / x_mm, y0 / y_mm, x1 / x_mm, y1 / y_mm) for x0, y0, x1, y1 in lines)


def _are_finite(lines: Sequence[Line]) -> bool:
    return all(abs(value) < 1e12 for line in lines for value in line)


def arrange(lines: Sequence[Line]) -> tuple[list[int], float | None]:
    """The anatomical order of parallel lines and their median distance.

    Other patterns, such as radial scans, keep their order and have no slice spacing.
    """
    as_given = list(range(len(lines)))
    positions = across(lines)
    if positions is None:
        return as_given, None
    gap_mm = plausible(median_gap(positions), SLICE_MM)
    if (np.diff(positions) <= 0).all():
        return as_given, gap_mm
    return np.argsort(positions, kind="stable").tolist(), gap_mm


def across(lines: Sequence[Line]) -> NDArray[np.float64] | None:
    """Where parallel lines lie, rising towards the top of the fundus."""
    if len(lines) < 2 or not _are_finite(lines):
        return None
    starts, ends = np.hsplit(np.array(lines), 2)
    lengths = np.linalg.norm(ends - starts, axis=1, keepdims=True)
    if not lengths.all():
        return None
    directions = (ends - starts) / lengths
    if (np.abs(directions @ directions[0]) < PARALLEL).any():
        return None
    return np.asarray(starts @ (directions[0, 1], -directions[0, 0]), np.float64)


def has_circle(lines: Sequence[Line]) -> bool:
    """Whether circles follow radial lines, as around the optic disc.

    A circle is given as its start and its centre, or as a line that ends where it starts.
    """
    if not lines or not _are_finite(lines):
        return False
    starts, ends = np.hsplit(np.array(lines), 2)
    near = np.linalg.norm(ends[0] - starts[0]) / 50
    is_centred = np.linalg.norm(ends - (starts[0] + ends[0]) / 2, axis=1) < near
    is_closed = (np.linalg.norm(ends - starts, axis=1) < near) & starts.any(axis=1)
    return bool((is_centred | is_closed).any())


def median_gap(positions: NDArray[np.float64]) -> float:
    return round(float(np.median(np.diff(np.sort(positions)))), 6)
