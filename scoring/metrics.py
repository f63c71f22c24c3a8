"""How well scores separate diseased scans from normal ones. A score at a threshold is flagged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Curve:
    """Cumulative counts with each distinct score as the threshold, highest first."""

    thresholds: Floats
    true_positives: Floats
    false_positives: Floats

    @property
    def sensitivity(self) -> Floats:
        return self.true_positives / float(self.true_positives[-1])

    @property
    def false_positive_rate(self) -> Floats:
        return self.false_positives / float(self.false_positives[-1])

    @property
    def precision(self) -> Floats:
        return self.true_positives / np.maximum(self.true_positives + self.false_positives, 1)

    @property
    def auc(self) -> float:
        x, y = np.append(0, self.false_positive_rate), np.append(0, self.sensitivity)
        return min(float(np.trapezoid(y, x)), 1.0)

    @property
    def average_precision(self) -> float:
        return min(float((np.diff(self.sensitivity, prepend=0) * self.precision).sum()), 1.0)

    def first_reaching(self, sensitivity: float) -> int:
        """The index of the highest threshold that has at least this sensitivity."""
        return int(np.argmax(self.sensitivity >= sensitivity))

    def false_positive_rate_at(self, sensitivity: float) -> float:
        return float(self.false_positive_rate[self.first_reaching(sensitivity)])


class _Ranking:
    """Scores sorted once, to be counted under any weights."""

    def __init__(self, scores: ArrayLike, diseased: ArrayLike) -> None:
        self.diseased = np.asarray(diseased, bool)
        if self.diseased.all() or not self.diseased.any():
            raise ValueError("Both diseased and normal scores are needed.")
        negated, self.rank = np.unique(-np.asarray(scores, np.float64), return_inverse=True)
        self.thresholds = -negated

    def curve(self, weights: NDArray[Any] | int = 1) -> Curve:
        true, false = (
            np.bincount(self.rank, side * weights).cumsum(dtype=np.float64)
            for side in (self.diseased, ~self.diseased)
        )
        return Curve(self.thresholds, true, false)


def curve(scores: ArrayLike, diseased: ArrayLike) -> Curve:
    return _Ranking(scores, diseased).curve()


def bootstrap(
    scores: ArrayLike, diseased: ArrayLike, patients: ArrayLike, resamples: int = 2000
) -> tuple[Interval, Interval] | None:
    """95% bootstrap percentile intervals of AUC and average precision, resampling patients.

    Patients are stratified (only normal scans, only diseased, both), so that every resample has
    both classes. None if a class has a single patient.
    """
    ranking = _Ranking(scores, diseased)
    _, patient = np.unique(np.asarray(patients), return_inverse=True)
    sick, well = (np.bincount(patient, side) > 0 for side in (ranking.diseased, ~ranking.diseased))
    if min(sick.sum(), well.sum()) < 2:
        return None
    strata = [np.flatnonzero(members) for members in (sick & ~well, well & ~sick, sick & well)]
    rng = np.random.default_rng(0)
    figures = []
    for _ in range(resamples):
        drawn = np.concatenate([rng.choice(stratum, len(stratum)) for stratum in strata])
        resampled = ranking.curve(np.bincount(drawn, minlength=len(sick))[patient])
        figures.append((resampled.auc, resampled.average_precision))
    auc, precision = np.percentile(figures, [2.5, 97.5], axis=0).T.tolist()
    return (auc[0], auc[1]), (precision[0], precision[1])


def correlations(first: ArrayLike, second: ArrayLike) -> tuple[float, float] | None:
    """Spearman's and Pearson's coefficients; None for under three pairs or a constant side."""
    from scipy import stats  # slow to import, and seldom needed

    x, y = np.asarray(first, np.float64), np.asarray(second, np.float64)
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    return float(stats.spearmanr(x, y).statistic), float(stats.pearsonr(x, y).statistic)


def terciles(sizes: ArrayLike) -> NDArray[np.intp]:
    """0, 1 or 2 for each size, from small to large. Equal sizes stay together."""
    values = np.asarray(sizes, np.float64)
    return np.asarray(np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values))


def mean_profile(profiles: list[tuple[float, ...]], points: int) -> Floats:
    """The mean of score profiles of any lengths, each stretched from first slice to last."""
    places = np.linspace(0, 1, points)
    stretched = [np.interp(places, np.linspace(0, 1, len(each)), each) for each in profiles]
    return np.asarray(np.mean(stretched, axis=0))
