"""The bare grids of numbers in NIfTI and MetaImage files, as volumes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.errors import InputError
from scoring.readers import geometry, limits, orientation
from scoring.readers.binary import wrong_count
from scoring.readers.files import File
from scoring.readers.grey import AMBIGUOUS, to_8_bits
from scoring.volume import Pixels, Volume

LINEAR_BELOW = 0.025
"""A mean that is far darker than any B-scan as devices show it."""


def read_grid(
    file: File, read: Callable[[int], bytes], sizes: Sequence[int], dtype: np.dtype[Any]
) -> NDArray[Any]:
    """The rest of a stream. `sizes` start with the axis that varies fastest."""
    if len(sizes) < 2 or any(size != 1 for size in sizes[3:]):
        raise InputError(f"{file.label} is not one volume of three dimensions. Save each alone.")
    shape = (*sizes, 1)[2::-1]
    limits.check_volume(*sorted(shape))
    length = math.prod(shape) * dtype.itemsize
    if length > limits.VOLUME_BYTES:
        limit = limits.VOLUME_BYTES // limits.MEGABYTE
        raise InputError(f"{file.label} unpacks to more than the limit of {limit:,} MB.")
    content = bytearray()  # grows with what the file holds, not with what it declares
    while len(content) <= length and (part := read(limits.MEGABYTE)):
        content += part
    if len(content) != length:
        raise wrong_count(file.label, shape[0], len(content) * shape[0] // length)
    return np.frombuffer(content, dtype).reshape(shape)


def to_volume(file: File, grid: NDArray[Any], steps_mm: Sequence[float]) -> Volume:
    """`steps_mm` start with the axis that varies fastest."""
    steps = (*steps_mm, 0.0, 0.0, 0.0)[2::-1]
    pixels = _grey_levels(file, grid)
    axes = orientation.find_axes(pixels, steps)
    pixels = pixels.transpose(axes)
    limits.check_volume(*pixels.shape)
    if orientation.is_upside_down(pixels):
        pixels = pixels[:, ::-1]
    slice_mm, row_mm, column_mm = (round(steps[axis], 7) for axis in axes)
    if not orientation.steps_fit(slice_mm, row_mm, column_mm):
        slice_mm = row_mm = column_mm = 0
    # A step of 1 is the default of a file that does not know, and would pass for a slice's.
    if not geometry.plausible(row_mm, geometry.ROW_MM) or len(pixels) == 1 or slice_mm == 1:
        slice_mm = 0
    return Volume(np.ascontiguousarray(pixels), geometry.spacing(row_mm, column_mm, slice_mm))


def _grey_levels(file: File, grid: NDArray[Any]) -> Pixels:
    if grid.dtype == np.uint8:
        return grid
    if grid.dtype.kind == "f":
        np.nan_to_num(grid, copy=False, posinf=np.inf)
    darkest, brightest = float(grid.min()), float(grid.max())
    is_fraction = grid.dtype.kind == "f" and brightest < 1.001
    # Rescaling leaves rounding errors about zero.
    if darkest < -brightest / 512 or darkest < -0.5 or brightest >= 2**16 - 0.5:
        raise InputError(f"{file.label} {AMBIGUOUS}")
    if is_fraction and brightest > 0.1 and grid.mean() < LINEAR_BELOW:
        raise InputError(f"{file.label} seems to hold linear intensities, so it {AMBIGUOUS}")
    if grid.dtype.kind == "f":
        grid *= 255 if is_fraction else 1
        np.rint(grid, out=grid)
    return to_8_bits(grid.astype(np.uint16, copy=False))
