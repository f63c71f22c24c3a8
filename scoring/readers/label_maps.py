"""Masks, which research sets keep beside their scans and in the same formats."""

import re

import numpy as np

from scoring.readers.results import Result, Series, Skipped
from scoring.volume import Pixels

NAME = re.compile(r"mask|label|seg|reference|annot|truth|(?<![a-z])gt(?![a-z])", re.IGNORECASE)
MOST_LABELS = 16
SMALLEST_SIDE = 128


def unless_mask(result: Result, *, needs_name: bool = True) -> Result:
    """A name alone never makes a mask: a real B-scan's speckle has many more grey levels."""
    if not isinstance(result, Series):
        return result
    pixels = result.volume.pixels
    is_candidate = NAME.search(result.name) or (not needs_name and _has_shapes(pixels))
    if is_candidate and _has_few_levels(pixels):
        return Skipped(result.name, "It is a mask of a few labels, not a scan.")
    return result


def _has_shapes(pixels: Pixels) -> bool:
    """A blank scan is not a mask, and must reach a person."""
    return min(pixels.shape[1:]) >= SMALLEST_SIDE and any(map(np.ptp, pixels))


def _has_few_levels(pixels: Pixels) -> bool:
    seen = np.zeros(256, bool)
    for image in pixels:
        seen[image] = True
        if seen.sum() > MOST_LABELS:
            return False
    return True
