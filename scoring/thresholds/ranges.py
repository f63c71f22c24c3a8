"""Vectorised range-maximum queries."""

import numpy as np

from scoring.thresholds.reviews import Floats, Indices


class RangeMaxima:
    """A sparse table: row k holds the maximum of the 2**k values from each position on."""

    def __init__(self, values: Floats) -> None:
        self.table = np.full((len(values).bit_length(), len(values) + 1), -np.inf)
        self.table[0, :-1] = values
        for level in range(1, len(self.table)):
            below, step = self.table[level - 1], 1 << (level - 1)
            self.table[level, :-step] = np.maximum(below[:-step], below[step:])

    def over(self, start: Indices, stop: Indices) -> Floats:
        """The maximum of each range. None may be empty."""
        level = np.frexp(stop - start)[1] - 1
        maxima: Floats = np.maximum(self.table[level, start], self.table[level, stop - 2**level])
        return maxima

    def trim(self, start: Indices, stop: Indices, least: Floats) -> tuple[Indices, Indices]:
        """Each range without the values under `least` at its two ends."""
        for level in reversed(range(len(self.table))):
            row, step = self.table[level], 1 << level
            start = start + step * ((start + step <= stop) & (row[start] < least))
        for level in reversed(range(len(self.table))):
            row, step = self.table[level], 1 << level
            stop = stop - step * ((start + step <= stop) & (row[stop - step] < least))
        return start, stop
