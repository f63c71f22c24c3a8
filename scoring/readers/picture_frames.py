"""The plain margins around a saved figure or a screenshot."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scoring.readers.appearance import SMALLEST_SIDE
from scoring.volume import Pixels

Box = tuple[slice, slice]

USUAL_ROWS = 496
DARK, WHITE = 24, 231
RIPPLE = 24
"""How far JPEG moves a margin's level beside a picture."""


def inside_frame(pictures: Sequence[Pixels]) -> Box | None:
    """The box that holds every picture's content, if all are framed."""
    boxes = []
    for grey in pictures:
        if (level := _frame_level(grey)) is None:
            return None
        if box := _content(grey, level):  # a blink may be as plain as the frame
            boxes.append(box)
    if not boxes:
        return None
    rows, columns = (
        slice(min(span.start for span in spans), max(span.stop for span in spans))
        for spans in zip(*boxes, strict=True)
    )
    return rows, columns


def _frame_level(grey: Pixels) -> int | None:
    """Alignment pads a B-scan too, but only on the sides that it moved away from."""
    edges = grey[0], grey[-1], grey[:, 0], grey[:, -1]
    plain = [_plain_level(edge) for edge in edges]
    for level in (each for each in plain if each is not None):
        top, bottom, left, right = (each is not None and abs(each - level) <= 6 for each in plain)
        if level < DARK:
            is_frame = top and bottom and left and right
        else:
            is_frame = (left and right) or (top and bottom and (left or right or level < WHITE))
        if is_frame:
            return level
    return None


def _plain_level(line: Pixels) -> int | None:
    low, level, high = np.sort(line)[[len(line) // 50, len(line) // 2, -1 - len(line) // 50]]
    return int(level) if high - low <= (3 if level < DARK else RIPPLE // 2) else None


def _content(grey: Pixels, level: int) -> Box | None:
    height, width = grey.shape
    distance = np.abs(grey.astype(np.int16) - level)
    middle = distance[height // 4 : -height // 4 : 4, width // 4 : -width // 4 : 4]
    # A frame may be nearly the colour of the scan's background.
    tolerance = np.clip(np.percentile(middle, 30) / 2, 3, RIPPLE)
    ink = distance > tolerance
    filled = ink.mean(axis=0)
    columns = _span(filled)
    shares = ink[:, columns].mean(axis=1)
    rows = _span(shares)
    if not ink.any() or min(rows.stop - rows.start, columns.stop - columns.start) < SMALLEST_SIDE:
        return None
    is_slanted = max(filled[columns][[0, -1]]) < filled.max() / 2
    if is_slanted and level >= WHITE and tolerance == RIPPLE and rows == slice(0, height):
        return None  # a rotated scan's padding
    # Where the scan fades into the frame, what looks like margin may be its vitreous or choroid.
    fades_up, fades_down = (
        tolerance < RIPPLE and shares[row] < 0.25 for row in (rows.start, rows.stop - 1)
    )
    if fades_up and fades_down and columns.stop - columns.start < 0.6 * width:
        return None  # as likely a scan that lost its signal at both ends
    missing = max(USUAL_ROWS - (rows.stop - rows.start), 0)
    above = min(rows.start, missing // (1 + fades_down)) * fades_up
    below = min(height - rows.stop, missing - above) * fades_down
    return slice(rows.start - above, rows.stop + below), columns


def _span(shares: NDArray[np.float64]) -> slice:
    """From the first well-filled line to the last, and on to a blank one: captions lie beyond."""
    filled = np.flatnonzero(shares >= shares.max() / 2)
    blank = np.flatnonzero(shares < shares.max() / 12)
    start = blank[blank < filled[0]].max(initial=-1) + 1
    return slice(int(start), int(blank[blank > filled[-1]].min(initial=len(shares))))
