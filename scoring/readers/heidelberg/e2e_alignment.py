"""E2E stores B-scans as they were taken. HEYEX shifts and shears each to match its neighbours."""

import math

import numpy as np
from PIL import Image

from scoring.volume import Pixels

LAYOUT = "<4x f 4x f 12x f 4x f"
"""The arguments of `align`, in a record of type 10012."""


def align(bscan: Pixels, scale: float, x_shift: float, shear: float, y_shift: float) -> Pixels:
    """The values say where each pixel comes from, measured from the middle column."""
    rows, columns = bscan.shape
    scale = scale or 1
    is_plausible = (
        0.5 < scale < 2 and abs(x_shift) < columns and abs(y_shift) < rows and abs(shear) < 1
    )
    if not is_plausible or (scale, x_shift, shear, y_shift) == (1, 0, 0, 0):
        return bscan
    middle, slope = columns / 2, math.tan(shear)
    source = (scale, 0, x_shift + middle * (1 - scale), slope, 1, y_shift - middle * slope)
    image = Image.fromarray(bscan)
    return np.asarray(
        image.transform(image.size, Image.Transform.AFFINE, source, Image.Resampling.BILINEAR)
    )
