"""Which way a bare grid lies. OCT research files carry default axes that do not say."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scoring.volume import Pixels

DISTINCT = 1.2
SMALLEST_SIDE = 128
"""Of a real B-scan."""
SAMPLED_SLICES = 8
BLOCK_ROWS, BLOCK_COLUMNS = 4, 16
WHITE = 240
CLEARLY_INVERTED = -0.1


def find_axes(grid: Pixels, steps: Sequence[float]) -> tuple[int, int, int]:
    """The axes of the slices, the depth and the columns. In doubt, they stay as stored."""
    across = _slice_axis(grid.shape, steps)
    depth, along = (axis for axis in range(3) if axis != across)
    is_turned = _exceeds(steps[depth], steps[along])
    if min(grid.shape[depth], grid.shape[along]) >= SMALLEST_SIDE:
        # The retina's layers make brightness vary far more with depth than along them.
        sample = _sample(grid.transpose(across, depth, along))
        by_depth, by_column = (sample.mean(axis=axis).std(axis=1).mean() for axis in (2, 1))
        if _exceeds(by_depth, by_column) or _exceeds(by_column, by_depth):
            is_turned = by_column > by_depth
    return (across, along, depth) if is_turned else (across, depth, along)


def steps_fit(slice_mm: float, row_mm: float, column_mm: float) -> bool:
    """Steps that were saved in the wrong order do not grow from depth to columns to slices."""
    return not (_exceeds(row_mm, column_mm) or _exceeds(column_mm, slice_mm))


def is_upside_down(pixels: Pixels) -> bool:
    return min(pixels.shape[1:]) >= SMALLEST_SIDE and uprightness(pixels) < CLEARLY_INVERTED


def uprightness(pixels: Pixels) -> float:
    """From -1 to 1. Going down, the retina brightens in sharp steps and fades gradually."""
    sample = _sample(pixels)
    slices, rows, columns = sample.shape
    rows, columns = rows // BLOCK_ROWS, columns // BLOCK_COLUMNS
    sample = sample[:, : rows * BLOCK_ROWS, : columns * BLOCK_COLUMNS]
    blocks = sample.reshape(slices, rows, BLOCK_ROWS, columns, BLOCK_COLUMNS)
    means = blocks.mean(axis=(2, 4))
    # The white wedges that alignment leaves have sharper edges than any retina.
    white = np.pad(blocks.max(axis=(2, 4)) >= WHITE, ((0, 0), (1, 1), (0, 0)))
    near_white = sliding_window_view(white, 4, axis=1).any(axis=-1)
    steps = np.diff(means, axis=1)[~near_white]
    cubes = steps**3
    return float(cubes.sum() / (np.abs(cubes).sum() + 1))


def _slice_axis(shape: Sequence[int], steps: Sequence[float]) -> int:
    if 1 in shape:
        return shape.index(1)
    if sorted(shape)[0] < SMALLEST_SIDE <= sorted(shape)[1]:
        return shape.index(min(shape))
    coarsest, middle, finest = sorted(range(3), key=lambda axis: -steps[axis])
    if _exceeds(steps[coarsest], steps[middle]):
        return coarsest
    if shape[0] < SMALLEST_SIDE:
        return 0
    is_depth_known = _exceeds(steps[middle], steps[finest])
    lateral = [axis for axis in range(3) if axis != finest or not is_depth_known]
    return min(lateral, key=shape.__getitem__)


def _exceeds(value: float, other: float) -> bool:
    return value > other * DISTINCT > 0


def _sample(pixels: Pixels) -> Pixels:
    return pixels[:: -(-len(pixels) // SAMPLED_SLICES)]
