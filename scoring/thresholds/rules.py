"""Each rule as an objective to maximise over the candidate thresholds.

An objective takes two sets of sums. Given the same set twice, it is exact. Given upper and lower
bounds on the sums it returns its own upper bound, and with the two swapped its lower bound. `folds`
uses these to rule out candidates for many patients at once.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, Protocol

import numpy as np
from scipy.special import fdtr

from scoring.thresholds.confidence_limits import WeightSums
from scoring.thresholds.reviews import Floats, Indices
from scoring.thresholds.sweep import Column, Sums

PPV_TAIL = 0.05
WEIGHT_ROUNDING = 1e-4
TIE = 1e-12
"""Objectives this close differ by rounding alone, and the lower threshold wins."""


class Rule(StrEnum):
    PPV = "ppv"
    CORNER = "corner"
    NO_MISS = "no-miss"


class Objective(Protocol):
    columns: ClassVar[tuple[Column, ...]]

    def __call__(self, place: Indices, more: Sums, less: Sums) -> Floats:
        """`place` counts from the highest score. An unacceptable threshold gets -inf."""


@dataclass(frozen=True)
class ReachesPpv:
    """The lowest score at which `lower_limit` on PPV reaches the target.

    It evaluates the F distribution's CDF, which is several times quicker than its quantile.
    """

    target: float
    columns: ClassVar[tuple[Column, ...]] = (
        "caught",
        "false_flags",
        "caught_squares",
        "false_flag_squares",
    )

    def __call__(self, place: Indices, more: Sums, less: Sums) -> Floats:
        caught = WeightSums(more["caught"], less["caught_squares"])
        light, heavy = _flagged_weight(more, less), _flagged_weight(less, more)
        few = WeightSums(less["false_flags"] + light, more["false_flag_squares"] + heavy**2)
        many = WeightSums(more["false_flags"] + heavy, less["false_flag_squares"] + light**2)
        # With few true flags, more false ones lower the F quantile. This factor bounds that.
        allowance = (many.effective_patients / few.effective_patients) ** 0.05
        margin = caught.total / few.total * allowance * (1 - self.target) / self.target
        reaches = margin > 1
        tail = fdtr(
            2 * caught.effective_patients[reaches],
            2 * many.effective_patients[reaches],
            1 / margin[reaches],
        )
        reaches[reaches] = tail <= PPV_TAIL
        return np.where(reaches, place, -np.inf)


def _flagged_weight(totals: Sums, squares: Sums) -> Floats:
    return WeightSums(
        totals["caught"] + totals["false_flags"],
        squares["caught_squares"] + squares["false_flag_squares"],
    ).typical_weight


@dataclass(frozen=True)
class NearestCorner:
    """The ROC point nearest (0, 1)."""

    columns: ClassVar[tuple[Column, ...]] = ("missed", "false_flags", "abnormal", "normal")

    def __call__(self, place: Indices, more: Sums, less: Sums) -> Floats:
        distance: Floats = np.hypot(
            less["missed"] / np.maximum(more["abnormal"], 1),
            less["false_flags"] / np.maximum(more["normal"], 1),
        )
        return -distance


@dataclass(frozen=True)
class KeepsSensitivity:
    """The highest score that misses nobody, or that would meet the target after one more miss.

    Without that spare miss, sensitivity on new patients falls short of the target on average.
    """

    target: float
    columns: ClassVar[tuple[Column, ...]] = ("missed", "abnormal", "abnormal_squares")

    def __call__(self, place: Indices, more: Sums, less: Sums) -> Floats:
        spare = WeightSums(more["abnormal"], less["abnormal_squares"]).typical_weight
        allowed = np.maximum((1 - self.target) * more["abnormal"] - self.target * spare, 0)
        keeps = less["missed"] <= allowed + WEIGHT_ROUNDING
        return np.where(keeps, -place, -np.inf)


def choose(objective: Objective, candidates: Floats, sums: Sums) -> float | None:
    values = objective(np.arange(len(candidates)), sums, sums)
    if values.max() == -np.inf:
        return None
    return float(candidates[values >= values.max() - TIE].min())
