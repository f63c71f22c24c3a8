"""The quality gate: which slices cannot be trusted, and when that makes an eye ungradable."""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scoring.assessment import Fault
from scoring.flatten import Located

MIN_CONTRAST = 0.9
MAX_NOISE = 0.4
"""Unaveraged scans reach about 0.3. Past 0.4, noise alone lifts healthy scans out of `low`."""
MAX_LOST_SHARE = 0.3
MAX_CUT_SHARE = 0.12
PLAIN_LESION = 6.5
MAX_FAULTY_SLICES = 0.2
MAX_UNSEEN_MM = 0.45


class Status(IntEnum):
    """What the network sees in a column of the band."""

    RETINA = 0
    DISC = 1
    PERIPAPILLARY = 2
    NO_SIGNAL = 3
    INVERTED = 4
    OFF_BAND = 5
    FOREIGN = 6


# In such a slice there is no retina for the student to rebuild, so novelty says nothing of disease.
EMPTY = frozenset({Fault.BLANK, Fault.NOISY, Fault.FOREIGN, Fault.INVERTED, Fault.NO_SIGNAL})


def measure(located: Located, bands: Tensor) -> Tensor:
    """(N, 3): contrast (1 unless nearly blank), noise for that contrast, and the share cut off."""
    retina = bands[:, 0, 32:]
    contrast = retina[..., ::4].square().mean((1, 2)).sqrt()
    noise = (retina[:, ::3, 1:] - retina[:, ::3, :-1]).abs().mean((1, 2))
    headroom, depth = located.epithelium - located.top, located.bottom - located.epithelium
    cut_off = (headroom < 70) | (depth < 6)
    return torch.stack([contrast, noise, cut_off.float().mean(1)], 1)


def slice_faults(
    measures: NDArray[np.float32], status: NDArray[np.float32], lesion: NDArray[np.float32]
) -> list[Fault | None]:
    """`status` (N, len(Status), columns) holds the network's probabilities, and `lesion` the lesion
    head's part of each score."""
    contrast, noise, cut_off = measures.T
    columns = status.shape[2]
    whole, centre = status.mean(2), status[..., columns // 3 : columns - columns // 3].mean(2)
    share = np.maximum(whole, centre)
    unusable = [Status.NO_SIGNAL, Status.INVERTED, Status.OFF_BAND, Status.FOREIGN]
    lost = share[:, unusable].sum(1) > MAX_LOST_SHARE
    commonest = np.take(unusable, share[:, unusable].argmax(1))
    # Severe disease defeats flattening and casts shadows, so a plain lesion outweighs those.
    doubtful = (lesion < PLAIN_LESION) | (whole[:, Status.FOREIGN] > 0.05)
    tests = {
        Fault.BLANK: contrast < MIN_CONTRAST,
        Fault.NOISY: (noise > MAX_NOISE) & doubtful,
        Fault.INVERTED: lost & (commonest == Status.INVERTED),
        Fault.FOREIGN: lost & (commonest == Status.FOREIGN),
        Fault.CUT_OFF: cut_off > np.where(doubtful, MAX_CUT_SHARE, 0.5),
        Fault.NO_SIGNAL: lost & (commonest == Status.NO_SIGNAL) & doubtful,
        Fault.NOT_FLATTENED: lost & doubtful,
        Fault.NON_MACULAR: (centre[:, Status.DISC] > 0.25) | (whole[:, Status.PERIPAPILLARY] > 0.5),
    }
    outcomes = [*tests, None]
    first_failed = np.argmax([*tests.values(), np.ones_like(lost)], axis=0)
    return [outcomes[index] for index in first_failed]


def ungradable_reason(faults: Sequence[Fault | None], gap_mm: float) -> str | None:
    """One bad slice leaves an eye gradable; many do not, nor a stretch that could hide a lesion."""
    counts = Counter(fault for fault in faults if fault)
    if not counts:
        return None
    longest = max(len(list(run)) for faulty, run in groupby(faults, bool) if faulty)
    too_many = counts.total() > MAX_FAULTY_SLICES * len(faults)
    if not too_many and (longest == 1 or longest * gap_mm <= MAX_UNSEEN_MM):
        return None
    fault = counts.most_common(1)[0][0]
    if len(faults) == 1:
        return f"{fault}."
    return f"{fault} ({counts.total()} of {len(faults)} slices cannot be read)."
