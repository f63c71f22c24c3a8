"""HEYEX's picture export: a square fundus view, the B-scan on its right, and maybe a footer."""

from dataclasses import dataclass

import numpy as np

from scoring.readers.pictures import appearance
from scoring.readers.pictures.frames import USUAL_ROWS, Box
from scoring.volume import Pixels

SMALLEST_VIEW = 128
FOOTER_ROWS = 100
BAND = 24
"""Rows are averaged in bands, so that speckle does not pass for an edge."""
TALLEST = 1.35
"""With its footer, against the side of the fundus view."""
FULL_SIZE_VIEWS = (768, 1536)
"""Beside these the B-scan may keep its usual rows, and so not fill its pane."""


@dataclass(frozen=True)
class Panes:
    fundus: Box
    bscan: Box


def find_panes(sample: list[Pixels]) -> Panes | None:
    """From a few slices of one stack."""
    height, width = sample[0].shape
    first, last = int(height / TALLEST), min(int(height * 1.05), int(width / 1.5))
    if first < SMALLEST_VIEW or last <= first:
        return None
    stack = np.stack(sample)
    grey = (stack.sum(axis=0, dtype=np.uint16) // len(stack)).astype(np.uint8)
    edge = _edge(grey[:first], first, last)
    seams = [edge] if edge else []
    # HEYEX's own sizes are known, even where a view darkens towards the B-scan and shows no seam.
    for side in (USUAL_ROWS, *FULL_SIZE_VIEWS):
        if side <= last and height - side in (0, FOOTER_ROWS):
            if edge and max(abs(end - side) for end in edge) <= 4:
                edge, seams = (side, side), []
            seams.append((side, side))
    found = (_panes_at(stack, grey, *seam, is_seen=seam == edge) for seam in seams)
    return next(filter(None, found), None)


def _panes_at(stack: Pixels, grey: Pixels, side: int, left: int, *, is_seen: bool) -> Panes | None:
    bottom = len(grey)
    while side > bottom / TALLEST and np.ptp(grey[: side - 16, side - 1]) <= 8:  # a gutter
        side -= 1
    if bottom > side * 1.02:
        footer = grey[side + 4 :, :side]
        if not footer.size or np.mean(np.abs(footer - np.median(footer)) <= 8) < 0.7:
            return None
        is_seen = True  # the footer marks it as an export
        bottom = (_edge(grey[:, :side].T, side - 12, side + 12) or (side, side))[0]
    view = grey[:bottom, :side]
    evenness = appearance.evenness(view)
    if evenness < 0.3 or not (appearance.has_vessels(view) or (is_seen and _may_be_fundus(view))):
        return None
    rows, columns = _filled(stack[:, :bottom, left:], side)
    bscan = rows, slice(left + columns.start, left + columns.stop)
    if min(grey[bscan].shape) < appearance.SMALLEST_SIDE:
        return None
    if evenness < 1.2 * appearance.evenness(grey[bscan]):
        return None
    return Panes((slice(0, bottom), slice(0, side)), bscan)


def _may_be_fundus(view: Pixels) -> bool:
    """Slice lines may hide the vessels. The dead end of a B-scan is no fundus, being plain."""
    is_plain = appearance.shrink(view, 24).std() < 3
    return not (is_plain or appearance.is_layered(view))


def _edge(grey: Pixels, first: int, last: int) -> tuple[int, int] | None:
    """Where the columns before the plainest straight edge end, and those after it begin."""
    window = grey[: len(grey) // BAND * BAND, first - 4 : last + 5]
    bands = window.reshape(-1, BAND, window.shape[1]).mean(axis=1)
    steps = np.abs(np.diff(bands, axis=1)).mean(axis=0)
    if len(steps) < 8:
        return None
    start = stop = 3 + int(steps[3:-3].argmax())
    # Speckle may lie on one side only.
    usual = max(np.median(steps[:start]), np.median(steps[start + 1 :]))
    if steps[start] < max(3 * usual, 6):
        return None
    # Rescaling spreads the edge over a few columns, which belong to neither side.
    blurred = steps > usual + steps[start] / 8
    start -= int(blurred[start - 3 : start][::-1].cumprod().sum())
    stop += int(blurred[stop + 1 : stop + 4].cumprod().sum())
    return first - 3 + start, first - 3 + stop


def _filled(panes: Pixels, side: int) -> Box:
    """The part of the right-hand pane that the B-scan takes."""
    height, width = panes.shape[1:]
    columns = np.flatnonzero((np.ptp(panes, axis=1) > 24).any(axis=0))
    start, stop = (int(columns[0]), int(columns[-1]) + 1) if len(columns) else (0, 0)
    # A few plain columns at either end are the B-scan's own.
    across = slice(start if start > 4 else 0, stop if width - stop > 4 else width)
    # Text and scale bars fill less of a row than speckle does.
    speckle = (panes[:, :, 1:] != panes[:, :, :-1]).mean(axis=2).max(axis=0)
    rows = np.flatnonzero(speckle > 0.15)
    for view in FULL_SIZE_VIEWS if len(rows) else ():
        depth = round(side * USUAL_ROWS / view)
        least = 0 if abs(side - view) <= 2 else 0.9 * depth
        if least < rows[-1] - rows[0] <= depth + 16:  # JPEG smears into the next blocks
            top = int(np.convolve(speckle, np.ones(depth), "valid").argmax())
            return slice(top, top + depth), across
    return slice(0, height), across
