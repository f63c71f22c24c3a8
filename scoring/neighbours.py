"""Weighs each slice against its neighbours, so that dense and sparse scans score alike.

A dense scan has more slices in which noise can look like a lesion, but a real lesion shows in the
next slice too. A sparse scan has neither, so there a lone finding counts in full.
"""

import numpy as np
from numpy.typing import NDArray

from scoring.volume import Pixels

Floats = NDArray[np.float32]

USUAL_EXTENT_MM = 6.0
DENSE_MM, SPARSE_MM = 0.05, 0.2
MAX_DISCOUNT = 1.5
_REACH_CELLS = 2


def repeats(pixels: Pixels) -> NDArray[np.bool_]:
    """Which slices are copies of the one before. A copy is no second opinion."""
    middle = pixels[:, pixels.shape[1] // 2]
    same = (middle[1:] == middle[:-1]).all(1)
    for index in np.flatnonzero(same):
        same[index] = np.array_equal(pixels[index], pixels[index + 1])
    return np.concatenate([[False], same])


def slice_gap_mm(slices: int, stated_mm: float | None) -> float:
    return stated_mm or USUAL_EXTENT_MM / max(1, slices - 1)


def closeness(gap_mm: float) -> float:
    """1 where a real lesion must show in the next slice too, and 0 where it need not."""
    return float(np.clip((SPARSE_MM - gap_mm) / (SPARSE_MM - DENSE_MM), 0, 1))


def discounts(
    profiles: Floats, trusted: NDArray[np.bool_], repeated: NDArray[np.bool_], gap_mm: float
) -> Floats:
    """What to take off each slice's score because no neighbour shows its strongest finding."""
    own, trusted = profiles[~repeated], trusted[~repeated]
    gap_mm *= len(profiles) / len(own)
    # A neighbour that is missing or cannot be read might have shown it.
    shown = np.full((len(own) + 2, own.shape[1]), np.inf, np.float32)
    shown[1:-1][trusted] = own[trusted]
    support = np.maximum(shown[:-2], shown[2:])
    for _ in range(_REACH_CELLS):
        support[:, 1:] = np.maximum(support[:, 1:], support[:, :-1])
        support[:, :-1] = np.maximum(support[:, :-1], support[:, 1:])
    unsupported = own.max(1) - np.minimum(own, support).max(1)
    discount = closeness(gap_mm) * np.minimum(unsupported / 2, MAX_DISCOUNT)
    return np.asarray(discount[np.cumsum(~repeated) - 1], np.float32)
