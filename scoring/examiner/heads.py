"""Linear heads for each finding and for urgency, which a site can refit without torch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from safetensors import numpy as safetensors
from scipy import optimize, special

from scoring import neighbours
from scoring.examination import Evidence, Examination, Opinion
from scoring.examiner.release import HEADS_FILE, WEIGHTS
from scoring.findings import SIGHT_THREATENING, Finding
from scoring.measurements import Floats

URGENCY = len(Finding)
"""The head after those of the findings."""
VOLUME_MARGIN = 1.0
"""Taken off a volume's logits, since it has many slices in which to be wrong."""
MAX_DISCOUNT = 3.0
REFIT_PULL = 100.0
MAX_HEALTHY_SLICES = 4


@dataclass(frozen=True, eq=False)
class Heads:
    weights: Floats
    """Features x heads."""
    biases: Floats
    centre: Floats
    spread: Floats
    """Of each feature, which is standardised first."""

    @staticmethod
    def shipped() -> "Heads":
        return Heads.from_bytes((WEIGHTS / HEADS_FILE).read_bytes())

    @staticmethod
    def from_bytes(stored: bytes) -> "Heads":
        return Heads(**safetensors.load(stored))

    def to_bytes(self) -> bytes:
        arrays = {name: np.ascontiguousarray(part) for name, part in vars(self).items()}
        return safetensors.save(arrays)

    def standardised(self, features: NDArray[np.floating]) -> Floats:
        return np.asarray((features - self.centre) / self.spread, np.float32)

    def logits(self, features: NDArray[np.floating]) -> Floats:
        return self.standardised(features) @ self.weights + self.biases

    def opinion(self, evidence: Evidence) -> Opinion:
        logits = self.logits(evidence.features)
        if len(logits) > 1:
            logits -= VOLUME_MARGIN + _discounts(logits, evidence)
        shown = np.nan_to_num(special.expit(logits))
        urgent = [URGENCY, *map(list(Finding).index, SIGHT_THREATENING)]
        return Opinion(shown[:, :URGENCY], shown[:, urgent].max(1))

    def applied_to(self, examination: Examination) -> Examination:
        """With these heads' findings and urgency. Lines, outlines and figures stay as they are."""
        return replace(examination, **vars(self.opinion(examination.evidence)))


@dataclass(frozen=True)
class Graded:
    """What a reader said of an examined scan. A finding in neither collection teaches nothing."""

    evidence: Evidence
    present: Collection[Finding] = ()
    absent: Collection[Finding] = ()
    urgent: bool | None = None
    marks: Collection[tuple[int, Finding]] = ()
    """Slices on which the reader marked a finding."""


def refit(heads: Heads, graded: Sequence[Graded], pull: float = REFIT_PULL) -> Heads:
    """Moves each head towards the readers, the less the higher `pull` is.

    A head moves only if it is taught both answers, so that a site which has seen no macular hole
    does not unlearn it.
    """
    weights, biases = heads.weights.copy(), heads.biases.copy()
    logits = [heads.logits(one.evidence.features) for one in graded]
    for head, finding in enumerate([*Finding, None]):
        rows, answers = [], []
        for one, found in zip(graded, logits, strict=True):
            slices, answer = _taught(one, finding, found[:, head])
            rows += [one.evidence.features[index] for index in slices]
            answers += [answer] * len(slices)
        if len(set(answers)) == 2:
            features = np.array(rows)
            inputs, start = heads.standardised(features), heads.logits(features)[:, head]
            change, shift = fit_logistic(inputs, np.array(answers), start, pull)
            weights[:, head] += change
            biases[head] += shift
    return replace(heads, weights=weights, biases=biases)


def fit_logistic(
    inputs: Floats, answers: NDArray[np.bool_], start: Floats | float, pull: float
) -> tuple[Floats, float]:
    """The weights and bias to add to the logits `start`. Both answers weigh alike."""
    padded = np.pad(inputs.astype(float), ((0, 0), (0, 1)), constant_values=1)
    counts = np.bincount(answers.astype(int))
    shares = (np.sqrt(counts.prod()) / counts)[answers.astype(int)]

    def cost(change: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = start + padded @ change
        entropy = shares @ (np.logaddexp(0, logits) - answers * logits)
        slope = padded.T @ (shares * (special.expit(logits) - answers))
        return float(entropy + pull * change @ change / 2), slope + pull * change

    best = optimize.minimize(cost, np.zeros(padded.shape[1]), jac=True, method="L-BFGS-B").x
    return best[:-1].astype(np.float32), float(best[-1])


def _taught(one: Graded, finding: Finding | None, logits: Floats) -> tuple[list[int], bool]:
    """The slices that teach a head, and their answer. None stands for urgency."""
    readable = np.flatnonzero(np.isfinite(logits))
    likeliest: list[int] = readable[np.argsort(-logits[readable])].tolist()
    named = [finding] if finding else SIGHT_THREATENING if one.urgent else []
    if marked := {index for index, kind in one.marks if kind in named}.intersection(likeliest):
        return sorted(marked), True
    # Most slices of a diseased eye look healthy, so only the likeliest stands for it.
    if finding in one.present if finding else one.urgent:
        return likeliest[:1], True
    denied = finding in one.absent if finding else one.urgent is False
    return likeliest[: MAX_HEALTHY_SLICES * denied], False


def _discounts(logits: Floats, evidence: Evidence) -> Floats:
    """In a dense scan, what neither neighbour shows counts for less."""
    # A neighbour that cannot be read might have shown it.
    shown = np.pad(np.nan_to_num(logits, nan=np.inf), ((1, 1), (0, 0)), "reflect")
    unsupported = np.maximum(logits - np.maximum(shown[:-2], shown[2:]), 0)
    return np.minimum(neighbours.closeness(evidence.gap_mm) * unsupported, MAX_DISCOUNT)
