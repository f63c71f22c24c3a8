"""Weighs each slice against its neighbours, so that dense and sparse scans score alike.

A dense scan has more slices in which noise can look like a lesion, but a real lesion shows in the
next slice too. A sparse scan has neither, so there a lone finding counts in full.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from scoring.volume import Pixels

Floats = NDArray[np.float32]

USUAL_EXTENT_MM = 6.0
DENSE_MM, SPARSE_MM = 0.05, 0.2
MAX_DISCOUNT = 1.5
_REACH_CELLS = 2


def repeats(pixels: Pixels) -> NDArray[np.bool_]:
    """Which slices are copies of the one before. A copy is no second opinion."""
    same = (pixels[1:, :, ::64] == pixels[:-1, :, ::64]).all((1, 2))
    for index in np.flatnonzero(same):
        same[index] = np.array_equal(pixels[index], pixels[index + 1])
    return np.concatenate([[False], same])


def slice_gap_mm(slices: int, stated_mm: float | None) -> float:
    return stated_mm or USUAL_EXTENT_MM / max(1, slices - 1)


def discounts(
    profiles: Floats, trusted: NDArray[np.bool_], repeated: NDArray[np.bool_], gap_mm: float
) -> Floats:
    """What to take off each slice's score because no neighbour shows its strongest finding."""
    own, trusted = profiles[~repeated], trusted[~repeated]
    gap_mm *= len(profiles) / len(own)
    closeness = np.clip((SPARSE_MM - gap_mm) / (SPARSE_MM - DENSE_MM), 0, 1)
    padded = np.pad(own, ((0, 0), (_REACH_CELLS, _REACH_CELLS)), mode="edge")
    nearby = sliding_window_view(padded, 2 * _REACH_CELLS + 1, axis=1).max(2)
    # A neighbour that is missing or cannot be read might have shown it.
    nearby[~trusted] = np.inf
    nearby = np.pad(nearby, ((1, 1), (0, 0)), constant_values=np.inf)
    support = np.maximum(nearby[:-2], nearby[2:])
    unsupported = own.max(1) - np.minimum(own, support).max(1)
    discount = closeness * np.minimum(unsupported / 2, MAX_DISCOUNT)
    return np.asarray(discount[np.cumsum(~repeated) - 1], np.float32)
