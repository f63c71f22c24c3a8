"""Scored scans with their readers' decisions."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoring.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

# Under this, one review outweighs a whole cohort, and sums of squares lose their precision.
LEAST_CHANCE = 0.0001


@dataclass(frozen=True, eq=False)
class Reviews:
    """One entry a scan in each array. Build it with `of` or `of_slices`."""

    patient: Indices
    """Numbered from 0 in order of first appearance."""
    score: Floats
    abnormal: Mask
    weight: Floats
    """How many scans this one stands for: 1 over its chance of being read."""

    @classmethod
    def of(
        cls,
        patients: Iterable[Hashable],
        scores: ArrayLike,
        labels: ArrayLike,
        chances: ArrayLike | None = None,
    ) -> Self:
        numbers: dict[Hashable, int] = {}
        patient = np.array([numbers.setdefault(key, len(numbers)) for key in patients], np.intp)
        score = np.asarray(scores, np.float64)
        label = np.asarray(labels)
        chance = np.ones_like(score) if chances is None else np.asarray(chances, np.float64)
        if not patient.shape == score.shape == label.shape == chance.shape:
            raise InputError("Patients, scores, labels and chances must be equal in number.")
        if not np.isfinite(score).all():
            raise InputError("Every score must be a finite number.")
        if not np.isin(label, (0, 1)).all():
            raise InputError("Every label must be 1 (abnormal) or 0 (normal).")
        if not ((chance >= LEAST_CHANCE) & (chance <= 1)).all():
            raise InputError(f"Every chance of being read must be from {LEAST_CHANCE} to 1.")
        return cls(patient, score, label.astype(bool), 1 / chance)

    @classmethod
    def of_slices(cls, volumes: Iterable[tuple[Hashable, Iterable[float], Iterable[bool]]]) -> Self:
        """From (group, slice scores, slice labels). A group's slices are left out together."""
        rows = [
            (group, score, label)
            for group, scores, labels in volumes
            for score, label in zip(scores, labels, strict=True)
        ]
        return cls.of([row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows])

    def __len__(self) -> int:
        return len(self.score)

    @property
    def patients(self) -> int:
        return int(self.patient.max(initial=-1)) + 1

    def weight_by_patient(self, chosen: Mask) -> Floats:
        return np.bincount(self.patient, self.weight * chosen, self.patients).astype(np.float64)

    def patients_with(self, chosen: Mask) -> int:
        return int(np.count_nonzero(self.weight_by_patient(chosen)))
