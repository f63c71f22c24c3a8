"""Confidence limits for a share of scans that are weighted and clustered by patient.

Successes and failures are each a sum of patients' weights, and each sum is taken as a gamma
variable with the same mean and variance, so that their ratio follows an F distribution. A lower
limit adds one failure that was not seen. With one scan a patient and equal weights this is exactly
the Clopper-Pearson limit.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from scoring.thresholds.reviews import Floats


class WeightSums(NamedTuple):
    """Patients' weights, summed as they are and squared."""

    total: Floats
    squares: Floats

    @classmethod
    def of(cls, weight_by_patient: Floats) -> "WeightSums":
        return cls(weight_by_patient.sum(), np.square(weight_by_patient).sum())

    def plus(self, other: "WeightSums") -> "WeightSums":
        return WeightSums(self.total + other.total, self.squares + other.squares)

    def plus_patient(self, weight: Floats) -> "WeightSums":
        return self.plus(WeightSums(weight, weight**2))

    # No weight is under 1, so the floors below only act on an empty sum.
    @property
    def typical_weight(self) -> Floats:
        return np.maximum(self.squares / np.maximum(self.total, 1), 1)

    @property
    def effective_patients(self) -> Floats:
        return np.maximum(self.total**2 / np.maximum(self.squares, 1), 1)


def lower_limit(
    successes: WeightSums, failures: WeightSums, unseen_weight: Floats, tail: float
) -> Floats:
    failures = failures.plus_patient(unseen_weight)
    shrink = fdtri(2 * successes.effective_patients, 2 * failures.effective_patients, tail)
    least: Floats = shrink * successes.total
    return least / (least + failures.total)
