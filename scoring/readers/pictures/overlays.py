"""What a viewer draws on a picture: coloured lines and scale bars."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from scoring.readers.geometry import Line
from scoring.readers.pictures.frames import Box
from scoring.volume import Pixels

Mask = NDArray[np.bool_]

VIVID = 48
"""The chroma of a drawn line or a false colour. A tint has less."""
STROKE_REACH = 15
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


def scale_bar(grey: Pixels) -> Box | None:
    """HEYEX draws a white L with its label in the bottom left corner, even over the retina."""
    unit = len(grey) // 5
    white = grey[-unit:, : 2 * unit] > 200
    if min(white.shape) < 40:
        return None
    # Padding is white too, but wide or at the very edge.
    padded = np.pad(white, ((0, 0), (5, 5)), "edge")
    thin = white & ~padded[:, :-10] & ~padded[:, 10:]
    crossed = thin | (white & (thin.sum(axis=0) > unit // 6))  # by a bright layer or the label
    upright = sliding_window_view(crossed, unit // 3, axis=0).min(axis=2)
    columns = np.flatnonzero(upright.any(axis=0))
    if not len(columns) or columns[0] > unit // 2 or columns[-1] - columns[0] > 4:
        return None
    top = len(grey) - unit + int(np.flatnonzero(upright.any(axis=1))[0])
    return slice(top - 2, None), slice(0, columns[-1] + unit)


def erase_strokes(grey: Pixels) -> None:
    """Takes out white strokes, and leaves the bright layers of the retina that they cross."""
    padded = np.pad(grey, ((0, 0), (STROKE_REACH, STROKE_REACH)), "reflect")
    beside = np.sort(sliding_window_view(padded, 2 * STROKE_REACH + 1, axis=1))
    background = beside[..., 2 * STROKE_REACH // 3]
    raised = grey.astype(np.int16) - background > 30
    core = np.pad(raised & (grey > 235), 2)
    near = sliding_window_view(core, (5, 5)).max(axis=(2, 3))
    np.copyto(grey, background, where=raised & near)


def slice_lines(chromas: list[Pixels]) -> tuple[Line, ...]:
    """The one bright line among the dim ones on each slice's fundus view, if every slice has it."""
    lines = []
    for chroma in chromas:
        # Not the very brightest: under JPEG the counter keeps more colour than a thin line does.
        bright = np.sort(chroma, axis=None, kind="stable")[-chroma.shape[1] // 2]
        if not (line := _straight_line(chroma > max(0.8 * bright, VIVID))):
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
