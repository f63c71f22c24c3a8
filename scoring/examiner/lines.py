"""From the network's cells to three lines that are in order, without stray points."""

import numpy as np
import torch
from scipy import linalg, ndimage
from torch import Tensor

from scoring.examiner.network import CELL_ROWS, LINES
from scoring.measurements import Floats, Line

MIN_CERTAINTY = 0.4
MAX_BRIDGED_CELLS = 16
"""A line is carried across a shadow of about 0.6 mm, and no further."""
STRAY_ROWS = 4
RAISED_ROWS = 5.5
"""From Bruch's membrane to the middle of an epithelium that has something under it."""
STIFFNESS = 4.0


def trace(cells: Tensor) -> tuple[Tensor, Tensor]:
    """Each line's row in the strip and its certainty, from the likeliest cell and the next two."""
    likelihood = cells[:, :LINES].softmax(2)
    around = torch.arange(-1, 2, device=cells.device)[:, None]
    chosen = likelihood.max(2, keepdim=True).indices.clamp(1, cells.shape[2] - 2) + around
    near = likelihood.gather(2, chosen)
    places = chosen + cells[:, LINES:].gather(2, chosen)
    # A cell's offset is taught only where the line is close, which is where it is likely.
    shares = near.square()
    place = (shares * places).sum(2) / shares.sum(2)
    return (place + 0.5) * CELL_ROWS - 0.5, near.sum(2)


def settle(lines: Floats, certainty: Floats) -> Floats:
    """Both are (N, LINES, cells). A line is NaN where it is lost for long, or out of view."""
    usual = ndimage.median_filter(lines, (1, 1, 5), mode="nearest")
    lines = np.where(np.abs(lines - usual) > STRAY_ROWS, usual, lines)
    sure = certainty >= MIN_CERTAINTY
    cells = np.arange(lines.shape[2])
    for index, line in zip(*np.nonzero(~sure.all(2) & sure.any(2)), strict=True):
        known = cells[sure[index, line]]
        lines[index, line] = np.interp(cells, known, lines[index, line, known])
    # Past the last sure point there is nothing to carry a line to.
    overhang = MAX_BRIDGED_CELLS - 3
    before = np.maximum.accumulate(np.where(sure, cells, -1 - overhang), 2)
    after = np.minimum.accumulate(np.where(sure, cells, len(cells) + overhang)[..., ::-1], 2)
    lost = (certainty == 0) | (after[..., ::-1] - before > MAX_BRIDGED_CELLS + 1)

    surface, epithelium, membrane = (lines[:, line] for line in Line)
    membrane[:] = _stiffened(membrane, membrane - epithelium, certainty[:, Line.BRUCHS_MEMBRANE])
    np.minimum(epithelium, membrane, out=epithelium, where=~lost[:, Line.BRUCHS_MEMBRANE])
    np.minimum(surface, epithelium, out=surface, where=~lost[:, Line.PIGMENT_EPITHELIUM])
    lines[lost] = np.nan
    return lines


def _stiffened(membrane: Floats, gap: Floats, certainty: Floats) -> Floats:
    """A smoothing spline. Under a lesion the membrane is faint, so it is held from either side."""
    raised = ndimage.maximum_filter1d(gap, 3) > RAISED_ROWS
    weights = np.where(raised, 0.004, 1) * np.maximum(certainty.astype(float) ** 6, 1e-3)
    count, cells = membrane.shape
    bends = np.diff(np.eye(cells), 2, axis=0)
    penalty = STIFFNESS * bends.T @ bends
    bands = np.tile([np.pad(np.diag(penalty, k), (0, k)) for k in range(3)], count)
    bands[0] += weights.ravel()
    smooth = linalg.solveh_banded(bands, (weights * membrane).ravel(), lower=True)
    return np.asarray(smooth.reshape(count, cells), np.float32)
