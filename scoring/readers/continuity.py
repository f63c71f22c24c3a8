"""Whether a stack of loose images shows one retina, which nothing in their files can say.

From one slice of an eye to the next, the retina's position and its layers change a little. Where
one eye's images end and another's begin, they change much more, and stay changed.
"""

from functools import cache
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scoring.volume import Pixels

Floats = NDArray[np.float32]

ROWS, COLUMNS, SECTORS = 248, 32, 4
"""Slices are compared at this size, and their layers in this many sectors across."""
WHITE_PADDING = 235
MIN_CONTRAST = 4
MIN_SLICES = 4
WINDOW = 3
"""Slices on each side of a break that must all differ, so that one bad slice is not a break."""
FEW_SLICES = 12
"""In a longer stack, an odd first or last slice is taken for a blink."""

# A break's size, in typical steps between the slices beside it.
POSITION_JUMP = 3.5
LAYERS_JUMP = 2.2
LAYERS_HINT = 1.0
DENSE_SLICES = 40
"""In so dense a stack the eye may jump by itself, so its layers must hint at a break too."""

# Most steps between unrelated eyes are larger. A typical step counts as at least a tenth of these.
UNRELATED_POSITION = 8.0
UNRELATED_LAYERS = 0.08


def is_one_retina(pixels: Pixels) -> bool:
    columns = _columns(pixels)
    columns = columns[columns.std(2).mean(1) > MIN_CONTRAST]
    if len(columns) < MIN_SLICES:
        return True
    positions, layers = _positions(columns), _layers(columns)
    is_unrelated = (_steps(positions) > UNRELATED_POSITION) & (_steps(layers) > UNRELATED_LAYERS)
    if is_unrelated.mean() > 0.5:
        return False
    moved = _jumps(positions, UNRELATED_POSITION / 10) > POSITION_JUMP
    changed = _jumps(layers, UNRELATED_LAYERS / 10)
    if len(columns) >= DENSE_SLICES:
        moved &= changed > LAYERS_HINT
    breaks = moved | (changed > LAYERS_JUMP)
    return not (breaks if len(columns) <= FEW_SLICES else breaks[1:-1]).any()


def _columns(pixels: Pixels) -> Floats:
    """(slices, COLUMNS, ROWS): brightness above the background."""
    small = np.array([_shrink(one).T for one in pixels], np.float32)
    small[small > WHITE_PADDING] = 0
    small -= np.median(small[:, :, ::4], axis=(1, 2), keepdims=True)
    return np.maximum(small, 0, out=small)


def _shrink(bscan: Pixels) -> Pixels:
    image, (rows, columns) = Image.fromarray(bscan), bscan.shape
    if rows % ROWS == columns % COLUMNS == 0:
        return np.asarray(
            image.reduce((columns // COLUMNS, rows // ROWS))
        )  # the same means, quicker
    return np.asarray(image.resize((COLUMNS, ROWS), Image.Resampling.BOX))


def _positions(columns: Floats) -> Floats:
    """The row of the retina in each column."""
    weights = columns * columns * columns + 1e-6
    return np.asarray(weights @ np.arange(ROWS, dtype=np.float32) / weights.sum(2), np.float32)


def _layers(columns: Floats) -> Floats:
    """The spectrum down the columns, which is the same wherever the retina lies."""
    waves = columns.reshape(-1, ROWS) @ _fourier_basis()
    spectra = np.abs(waves.view(np.complex64)).reshape(len(columns), COLUMNS, -1)
    spectra /= np.linalg.norm(columns, axis=2, keepdims=True) + 1e-6
    sectors = spectra.reshape(len(columns), SECTORS, -1, spectra.shape[2]).mean(2)
    return np.asarray(np.sqrt(sectors).reshape(len(columns), -1), np.float32)


@cache
def _fourier_basis() -> Floats:
    """Real and imaginary parts in turn. For so few frequencies a product beats an FFT."""
    angles = np.pi / ROWS * np.outer(np.arange(ROWS), np.arange(1, ROWS // 2))
    return np.stack([np.cos(angles), np.sin(angles)], axis=2, dtype=np.float32).reshape(ROWS, -1)


def _steps(features: Floats) -> Floats:
    return np.asarray(np.abs(np.diff(features, axis=0)).mean(1), np.float32)


def _jumps(features: Floats, least_step: float) -> Floats:
    """For each gap between slices, its size in typical steps of the rougher side."""
    steps = _steps(features).tolist()
    across = np.full(len(steps), np.inf, np.float32)
    for apart in range(1, min(2 * WINDOW, len(features))):
        distances = np.abs(features[apart:] - features[:-apart]).mean(1)
        # Such a pair spans several gaps, and counts for those within WINDOW of both its slices.
        for offset in range(max(0, apart - WINDOW), min(apart, WINDOW)):
            gaps = across[offset : offset + len(distances)]
            np.minimum(gaps, distances, out=gaps)
    sides = (
        (steps[:gap][-2 * WINDOW :], steps[gap + 1 :][: 2 * WINDOW]) for gap in range(len(steps))
    )
    typical = [max(least_step, *map(median, filter(None, both))) for both in sides]
    return np.asarray(across / typical, np.float32)
