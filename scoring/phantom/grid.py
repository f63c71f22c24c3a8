"""The scanned field. Places on the retina are millimetres from its centre, y downwards."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Field = NDArray[np.floating]

ROWS, COLUMNS = 496, 512
ROW_MM, COLUMN_MM = 0.0039, 0.0115
WIDTH_MM = COLUMNS * COLUMN_MM
FUNDUS_SIDE = 768
FUNDUS_MM = FUNDUS_SIDE * COLUMN_MM


def slice_heights(slices: int) -> Field:
    """From the bottom of the field to its top, as the device scans."""
    return np.linspace(WIDTH_MM / 2, -WIDTH_MM / 2, slices) if slices > 1 else np.zeros(1)


def column_places() -> Field:
    return (np.arange(COLUMNS) - COLUMNS / 2) * COLUMN_MM


def to_fundus(millimetres: Field | float) -> Field:
    return np.asarray(millimetres / COLUMN_MM + FUNDUS_SIDE / 2)


def bell(distance: Field, width: Field | float, power: float = 2) -> Field:
    return np.asarray(np.exp(-((np.abs(distance) / width) ** power)))


def texture(rng: np.random.Generator, shape: tuple[int, ...], grain: tuple[float, ...]) -> Field:
    """Smooth noise of unit variance."""
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), grain, mode="wrap")
    return np.asarray(noise / noise.std())
