"""The part of a picture that is scan, and its size at the scale that models are fitted on."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scoring.flatten import ROW_MM, standard_size
from scoring.volume import Pixels, Spacing

Grid = TypeVar("Grid", bound=np.generic)

FLAT_LEVELS = 2
"""Padding that was saved as JPEG varies by this much."""
LEAST_ROWS = 64
LEAST_COLUMNS, LEAST_SHARE = 384, 0.75
"""Where blank sides leave less than both, they are lost signal and not padding."""
DEEPEST_UNSCALED_ROWS = 640
USUAL_DEPTH_MM = 2.1
USUAL_THICKNESS_MM = 0.3


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    """Without padding, so that padding changes nothing."""
    size: tuple[int, int]
    """Their standard size."""
    top: int
    left: int
    whole: tuple[int, int]
    """The rows and columns with the padding."""

    @property
    def row_mm(self) -> float:
        return ROW_MM * self.size[0] / int(self.pixels.shape[1])

    def restored(self, maps: NDArray[Grid]) -> NDArray[Grid]:
        """Shaped like `pixels` -> shaped like the picture, with zeros on the padding."""
        if maps.shape[1:] == self.whole:
            return maps
        whole = np.zeros((len(maps), *self.whole), maps.dtype)
        whole[:, self.top :, self.left :][:, : maps.shape[1], : maps.shape[2]] = maps
        return whole

    def restored_lines(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        sides = self.left, self.whole[1] - self.left - rows.shape[2]
        return np.pad(rows + self.top, ((0, 0), (0, 0), sides), constant_values=np.nan)


def frame_of(pixels: Pixels, spacing: Spacing) -> Frame:
    inner, top, left = pixels, 0, 0
    least_columns = min(LEAST_COLUMNS, LEAST_SHARE * pixels.shape[2])
    # A margin of one shade may lie inside one of another.
    while True:
        shape = inner.shape
        inner, above = _trimmed(inner, LEAST_ROWS)
        turned, beside = _trimmed(inner.swapaxes(1, 2), least_columns)
        inner, top, left = turned.swapaxes(1, 2), top + above, left + beside
        if inner.shape == shape:
            break
    row_mm = spacing.row_mm or _likely_row_mm(inner)
    size = standard_size(shape[1], shape[2], Spacing(row_mm, spacing.column_mm))
    return Frame(inner, size, top, left, (pixels.shape[1], pixels.shape[2]))


def _trimmed(pixels: Pixels, least: float) -> tuple[Pixels, int]:
    """Without the rows at either end that are padding in every slice, and the first row kept."""
    first, rows = _padded_rows(pixels), pixels.shape[1]
    last = rows - _padded_rows(pixels[:, ::-1])
    return (pixels[:, first:last], first) if last - first >= least else (pixels, 0)


def _padded_rows(pixels: Pixels) -> int:
    """How many of the first rows are of one shade, or are copies of the next."""
    for row in range(pixels.shape[1] - 1):
        here = pixels[:, row]
        if np.ptp(here, axis=1).max() > FLAT_LEVELS and (here != pixels[:, row + 1]).any():
            return row
    return int(pixels.shape[1])


def _likely_row_mm(pixels: Pixels) -> float:
    """A tall scan is of finer rows, unless its retina would then be far too thin."""
    rows = int(pixels.shape[1])
    if rows <= DEEPEST_UNSCALED_ROWS:
        return ROW_MM
    finer = USUAL_DEPTH_MM / rows
    thickness = _retina_rows(pixels[len(pixels) // 2])
    return finer if thickness * np.sqrt(finer * ROW_MM) > USUAL_THICKNESS_MM else ROW_MM


def _retina_rows(bscan: Pixels) -> float:
    """Roughly, from the first tissue down to the last bright band, where the retina is thinner."""
    groups = np.array_split(bscan, min(24, bscan.shape[1]), axis=1)
    profiles = np.stack([group.mean(1) for group in groups])
    profiles = ndimage.uniform_filter1d(profiles, 7)
    # White wedges are no tissue.
    white = profiles > 245
    wedge = np.minimum.accumulate(white, 1) | np.minimum.accumulate(white[:, ::-1], 1)[:, ::-1]
    profiles[ndimage.maximum_filter1d(wedge, 21)] = 0
    dark, bright = np.median(profiles, 1, keepdims=True), profiles.max(1, keepdims=True)
    surface = (profiles > dark + 0.35 * (bright - dark)).argmax(1)
    from_below = (profiles > dark + 0.75 * (bright - dark))[:, ::-1].argmax(1)
    return float(np.quantile(len(bscan) - from_below - surface, 0.4))
