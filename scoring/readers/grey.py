"""Deeper grey levels as 8 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.volume import Pixels

AMBIGUOUS = (
    "has ambiguous grey levels. Save it as 8-bit or unsigned 16-bit greyscale, with zero for black."
)


def to_8_bits(stack: NDArray[Any], bits: int | None = None) -> Pixels:
    """Scale by the bits in use, which files seldom declare, and alike for every slice."""
    if stack.dtype == np.uint8:
        return stack
    if bits is None:
        bits = int(stack.max()).bit_length()
        bits += bits % 2  # devices use an even number
    pixels = np.empty(stack.shape, np.uint8)
    np.right_shift(stack, max(bits - 8, 0), out=pixels, casting="unsafe")
    return pixels
