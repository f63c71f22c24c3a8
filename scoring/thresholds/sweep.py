"""Running sums at every candidate threshold, and each patient's part in them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scoring.thresholds.reviews import Floats, Indices, Mask, Reviews

Column = Literal[
    "caught",
    "false_flags",
    "missed",
    "abnormal",
    "normal",
    "caught_squares",
    "false_flag_squares",
    "abnormal_squares",
]
Sums = dict[Column, Floats]
"""Weights. A `squares` column sums the square of each patient's weight."""


@dataclass(frozen=True, eq=False)
class Spans:
    """Runs of candidates, from `start` up to `stop`, over which one patient's part is constant.

    A patient's spans hold just the scores that someone else has too: the candidates of the fold
    that leaves the patient out.
    """

    patient: Indices
    start: Indices
    stop: Indices
    part: Sums


def sweep(reviews: Reviews) -> tuple[Floats, Sums]:
    """The distinct scores, highest first, and the sums that flagging from each would give."""
    negated, place = np.unique(-reviews.score, return_inverse=True)
    sums: Sums = {}
    for column, squares, chosen in _flag_columns(reviews):
        patient, at, weight = reviews.patient[chosen], place[chosen], reviews.weight[chosen]
        order = np.lexsort((at, patient))
        at, weight = at[order], weight[order]
        so_far = _running_sums(patient[order], weight)
        sums[column] = np.bincount(at, weight, len(negated)).cumsum(dtype=np.float64)
        growth = weight * (2 * so_far - weight)
        sums[squares] = np.bincount(at, growth, len(negated)).cumsum(dtype=np.float64)
    sums["abnormal"] = np.full(len(negated), sums["caught"][-1])
    sums["normal"] = np.full(len(negated), sums["false_flags"][-1])
    sums["abnormal_squares"] = np.full(len(negated), sums["caught_squares"][-1])
    sums["missed"] = sums["abnormal"] - sums["caught"]
    return -negated, sums


def patient_spans(reviews: Reviews) -> Spans:
    negated, place = np.unique(-reviews.score, return_inverse=True)
    count, everyone = len(negated), np.arange(reviews.patients)
    # A span opens at each of a patient's scores, and one (at -1) above them all.
    keys, span_of = np.unique(
        np.concatenate([reviews.patient * (count + 1) + place + 1, everyone * (count + 1)]),
        return_inverse=True,
    )
    patient, opening = keys // (count + 1), keys % (count + 1) - 1
    stop = np.append(opening[1:], -1)
    stop[stop < 0] = count
    shared = np.bincount(opening[opening >= 0], minlength=count) > 1
    start = np.where((opening >= 0) & shared[opening], opening, opening + 1)

    part: Sums = {}
    for column, squares, chosen in _flag_columns(reviews):
        added = np.bincount(span_of[: len(reviews)], reviews.weight * chosen, len(keys))
        part[column] = _running_sums(patient, added.astype(np.float64))
        part[squares] = part[column] ** 2
    last = np.searchsorted(patient, patient, side="right") - 1
    part["abnormal"], part["normal"] = part["caught"][last], part["false_flags"][last]
    part["abnormal_squares"] = part["caught_squares"][last]
    part["missed"] = part["abnormal"] - part["caught"]
    return Spans(patient, start, stop, part)


def _flag_columns(reviews: Reviews) -> list[tuple[Column, Column, Mask]]:
    return [
        ("caught", "caught_squares", reviews.abnormal),
        ("false_flags", "false_flag_squares", ~reviews.abnormal),
    ]


def _running_sums(sorted_patient: Indices, weight: Floats) -> Floats:
    """Cumulative sums that start again at each patient."""
    running: Floats = np.concatenate([[0.0], weight.cumsum()])
    return running[1:] - running[np.searchsorted(sorted_patient, sorted_patient)]
