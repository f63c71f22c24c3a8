"""Fits the heads on the frozen network's features, and scales each to its threshold."""

from typing import NamedTuple

import numpy as np

from scoring.detectors.outputs import Network
from scoring.examiner.heads import URGENCY, Heads, fit_logistic
from scoring.findings import Finding
from scoring.measurements import Floats
from scoring.training.examiner import answers
from scoring.training.examiner.answers import Answered
from scoring.training.examiner.curriculum import Curriculum
from scoring.training.examiner.sources import Scan

TURNS = 2
PULL = 200.0
LEAST_SIGN = -1.0
"""No finding is suspected on a weaker logit, however quiet normal scans are."""
FALSE_ALARMS = 0.02
"""The share of normal scans in which a finding may be suspected. A few are not normal."""
URGENT_NORMALS, URGENT_DRUSEN = 0.005, 0.05


class Seen(NamedTuple):
    scans: list[Scan]
    plain: Answered
    """Of those scans, as the scorer cuts them."""
    varied: Answered
    drawn: Answered


def look(curriculum: Curriculum, network: Network) -> Seen:
    scans = curriculum.labelled + curriculum.outlined
    taught = [scan for scan in curriculum.outlined if not scan.held_out]
    plain = answers.features_of(answers.plain_strips(scans), network)
    varied, drawn = [], []
    for turn in range(TURNS):
        real, made = curriculum.real(turn), curriculum.drawn(turn)
        features = answers.features_of(real.strips, network)
        varied.append(Answered(features, answers.real_answers(taught, real)))
        drawn.append(
            Answered(answers.features_of(made.strips, network), answers.drawn_answers(made))
        )
    known = answers.real_answers(scans)
    return Seen(scans, Answered(plain, known), Answered.join(varied), Answered.join(drawn))


def fit_heads(seen: Seen) -> Heads:
    held_out = np.array([scan.held_out for scan in seen.scans])
    # Drawn scans teach what is not urgent away from the fovea; the signs cover drawn fluid.
    calm = seen.drawn.pick(seen.drawn.answers[:, URGENCY] == 0)
    features, known = Answered.join([seen.plain.pick(~held_out), seen.varied, calm])
    centre, spread = features.mean(0), features.std(0) + 0.05
    weights = np.zeros((len(centre), URGENCY + 1), np.float32)
    biases = np.zeros(URGENCY + 1, np.float32)
    heads = Heads(weights, biases, centre, spread)
    own = np.arange(len(Finding))
    weights[own, own], biases[own] = spread[own], centre[own]
    taught = np.isfinite(known[:, URGENCY])
    inputs = heads.standardised(features[taught])
    weights[:, URGENCY], biases[URGENCY] = fit_logistic(inputs, known[taught, URGENCY] > 0, 0, PULL)

    diagnoses = np.array([scan.diagnosis for scan in seen.scans])[held_out]
    validation = seen.plain.pick(held_out)
    logits = heads.logits(validation.features)
    normal = logits[diagnoses == "NORMAL"]
    dry = logits[(diagnoses == "DRUSEN") & (validation.answers[:, URGENCY] == 0)]
    biases[own] -= np.maximum(_top(normal[:, own], FALSE_ALARMS), LEAST_SIGN)
    biases[URGENCY] -= max(
        _top(normal[:, URGENCY], URGENT_NORMALS), _top(dry[:, URGENCY], URGENT_DRUSEN)
    )
    return heads


def _top(logits: Floats, share: float) -> Floats:
    return np.asarray(np.quantile(logits, 1 - share, axis=0), np.float32)
