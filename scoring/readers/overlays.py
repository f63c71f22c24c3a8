"""What a viewer draws on a picture: coloured lines and scale bars."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from scoring.readers.geometry import Line
from scoring.volume import Pixels

Mask = NDArray[np.bool_]

VIVID = 48
"""The chroma of a drawn line or a false colour. A tint has less."""
LINE_TRIALS = 12


def paint_out(grey: Pixels, drawn: Mask) -> None:
    """Fills each drawn pixel from the nearest clean ones above and below it."""
    height = len(grey)
    index = np.arange(height, dtype=np.int16)[:, None]
    rows, columns = np.nonzero(drawn)
    above = np.maximum.accumulate(np.where(drawn, -1, index))[rows, columns]
    below = np.minimum.accumulate(np.where(drawn, height, index)[::-1])[::-1][rows, columns]
    above, below = np.where(above < 0, below, above), np.where(below == height, above, below)
    known = above < height
    rows, columns, above, below = rows[known], columns[known], above[known], below[known]
    share = (rows - above) / np.maximum(below - above, 1)
    filled = (1 - share) * grey[above, columns] + share * grey[below, columns]
    grey[rows, columns] = filled.round()


def erase_lines(grey: Pixels, chroma: Pixels) -> None:
    drawn = chroma > VIVID
    if 0 < drawn.mean() < 0.6:
        # JPEG smears a line's colour over its neighbours, but leaves their brightness alone.
        padded = np.pad(chroma, ((2, 2), (0, 0)))
        peak = np.max([padded[row : row + len(grey)] for row in range(5)], axis=0)
        drawn &= chroma >= peak - peak // 4
        paint_out(grey, drawn)
        paint_out(grey.T, (drawn & drawn.all(axis=0)).T)


def erase_scale_bar(grey: Pixels) -> None:
    """HEYEX draws an L with its labels in the bottom left corner of a white-on-black B-scan."""
    corner = grey[-len(grey) // 5 :, : len(grey) // 5]
    white = corner > 200
    if min(corner.shape) < 40:
        return
    runs = sliding_window_view(white, len(corner) // 3, axis=0)
    upright = np.flatnonzero(runs.all(axis=2).any(axis=0))
    # A wedge of padding is white and upright too, but wide or at the very edge.
    if 0 < len(upright) <= 4 and upright[0] > 0 and white.mean() < 0.15:
        near = sliding_window_view(np.pad(white, 1), (3, 3)).max(axis=(2, 3))
        paint_out(corner.T, near.T)


def slice_lines(chromas: list[Pixels]) -> tuple[Line, ...]:
    """The one bright line among the dim ones on each slice's fundus view, if every slice has it."""
    lines = []
    for chroma in chromas:
        if not (line := _straight_line(chroma > max(0.7 * chroma.max(), VIVID))):
            return ()
        lines.append(line)
    middles = [line[1] + line[3] for line in lines]
    steps = np.diff(middles)
    is_raster = len(lines) == 1 or (middles[0] != middles[-1] and steps.min() * steps.max() >= 0)
    return tuple(lines) if is_raster else ()


def _straight_line(drawn: Mask) -> Line | None:
    """Only a fairly level one, which is known to be scanned from left to right."""
    shortest = drawn.shape[1] // 4
    if not shortest <= np.count_nonzero(drawn) <= 12 * drawn.shape[1]:
        return None
    x, y = np.divmod(np.flatnonzero(drawn.T), len(drawn))
    # Lines through pairs of points; the best leaves out only the counter and the arrowhead.
    starts = np.linspace(0, len(x) // 2 - 1, LINE_TRIALS).astype(int)[:, None]
    ends = starts + len(x) // 2
    slopes = (y[ends] - y[starts]) / np.maximum(x[ends] - x[starts], 1)
    near = np.abs(y[starts] + slopes * (x - x[starts]) - y) <= 2.5
    on_line = near[near.sum(axis=1).argmax()]
    columns = np.unique(x[on_line])
    run = max(np.split(columns, np.flatnonzero(np.diff(columns) > 8) + 1), key=len)
    if on_line.mean() < 0.6 or len(run) < shortest:
        return None
    slope, offset = np.polyfit(x[on_line], y[on_line], 1)
    x0, x1 = float(run[0]), float(run[-1])
    y0, y1 = (round(float(offset + slope * end), 1) for end in (x0, x1))
    return (x0, y0, x1, y1) if abs(slope) < 0.6 else None
