"""Order and spacing of slices from their lines on the fundus, in millimetres."""

from collections.abc import Sequence

import numpy as np

Line = tuple[float, float, float, float]

PARALLEL = np.cos(np.radians(1))
ROW_MM = (0.0005, 0.02)
COLUMN_MM = (0.001, 0.1)
SLICE_MM = (0.001, 3.0)


def plausible(millimetres: float | None, bounds: tuple[float, float]) -> float | None:
    """An absurd spacing is an unknown one."""
    return millimetres if millimetres and bounds[0] <= millimetres <= bounds[1] else None


def arrange(lines: Sequence[Line]) -> tuple[list[int], float | None]:
    """The anatomical order of parallel lines and their median distance.

    Other patterns, such as radial scans, keep their order and have no slice spacing.
    """
    as_given = list(range(len(lines)))
    if len(lines) < 2:
        return as_given, None
    starts, ends = np.hsplit(np.array(lines), 2)
    lengths = np.linalg.norm(ends - starts, axis=1, keepdims=True)
    if not lengths.all():
        return as_given, None
    directions = (ends - starts) / lengths
    if (np.abs(directions @ directions[0]) < PARALLEL).any():
        return as_given, None
    positions = starts @ (directions[0, 1], -directions[0, 0])  # rising towards the top
    spacing = plausible(round(float(np.median(np.diff(np.sort(positions)))), 6), SLICE_MM)
    if (np.diff(positions) <= 0).all():
        return as_given, spacing
    return np.argsort(positions, kind="stable").tolist(), spacing
