"""The plain margins around a saved figure or a screenshot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.readers.pictures.appearance import SMALLEST_SIDE
from scoring.volume import Pixels

Box = tuple[slice, slice]

USUAL_ROWS = 496
DARK, WHITE = 24, 231
RIPPLE = 24
"""How far JPEG moves a margin's level beside a picture."""


class _Content(NamedTuple):
    rows: slice
    columns: slice
    fades: tuple[bool, bool]
    """Whether it merges with the frame above and below, leaving its true edge unseen."""


def inside_frame(pictures: Sequence[Pixels]) -> Box | None:
    """The box that holds every picture's content, if all are framed."""
    found = []
    for grey in pictures:
        if (level := _frame_level(grey)) is None:
            return None
        if content := _content(grey, level):  # a blink may be as plain as the frame
            found.append(content)
    if not found:
        return None
    height, width = pictures[0].shape
    top, up = min((each.rows.start, each.fades[0]) for each in found)
    bottom = max(each.rows.stop for each in found)
    down = all(each.fades[1] for each in found if each.rows.stop == bottom)
    left = min(each.columns.start for each in found)
    right = max(each.columns.stop for each in found)
    if up and down and right - left < 0.6 * width:
        return None  # as likely a scan that lost its signal at both ends
    # What looks like margin may be vitreous or choroid, without which the retina seems cut off.
    missing = max(USUAL_ROWS - (bottom - top), 0)
    above = min(top, missing // (1 + down)) * up
    below = min(height - bottom, missing - above) * down
    return slice(top - above, bottom + below), slice(left, right)


def _frame_level(grey: Pixels) -> int | None:
    """Alignment pads a B-scan too, in white or black, but not all round nor widely at both ends."""
    inset = grey.shape[1] // 50
    lines = grey[0], grey[-1], grey[:, 0], grey[:, -1], grey[:, inset], grey[:, -1 - inset]
    plain = [_plain_level(line) for line in lines]
    for level in (each for each in plain if each is not None):
        same = [each is not None and abs(each - level) <= 6 for each in plain]
        all_round, both_ends, above_and_below = all(same[:4]), all(same[2:]), all(same[:2])
        if (
            all_round
            or (level >= DARK and both_ends)
            or (DARK <= level < WHITE and above_and_below)
        ):
            return level
    return None


def _plain_level(line: Pixels) -> int | None:
    low, level, high = np.sort(line)[[len(line) // 50, len(line) // 2, -1 - len(line) // 50]]
    return int(level) if high - low <= (3 if level < DARK else RIPPLE // 2) else None


def _content(grey: Pixels, level: int) -> _Content | None:
    height, width = grey.shape
    distance = np.abs(grey.astype(np.int16) - level)
    middle = distance[height // 4 : -height // 4 : 4, width // 4 : -width // 4 : 4]
    # A frame may be nearly the colour of the scan's background.
    tolerance = np.clip(np.percentile(middle, 30) / 2, 3, RIPPLE)
    ink = distance > tolerance
    columns = _span(ink.mean(axis=0))
    shares = ink[:, columns].mean(axis=1)
    rows = _span(shares)
    if not ink.any() or min(rows.stop - rows.start, columns.stop - columns.start) < SMALLEST_SIDE:
        return None
    up, down = (bool(tolerance < RIPPLE and share < 0.25) for share in shares[rows][[0, -1]])
    return _Content(rows, columns, (up, down))


def _span(shares: NDArray[np.float64]) -> slice:
    """From the first well-filled line to the last, and on to a blank one: captions lie beyond."""
    filled = np.flatnonzero(shares >= shares.max() / 2)
    blank = np.flatnonzero(shares < shares.max() / 12)
    start = blank[blank < filled[0]].max(initial=-1) + 1
    return slice(int(start), int(blank[blank > filled[-1]].min(initial=len(shares))))
