"""Exact leave-one-patient-out thresholds, by branch and bound instead of a refit for each.

Leaving a patient out subtracts that patient's part from the running sums. For a group of spans with
similar parts, the objective has an upper and a lower bound at each candidate threshold (a `place`),
which rules out most candidates for the whole group. Groups are halved until the rest is cheap to
try one by one.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from scoring.thresholds.ranges import RangeMaxima
from scoring.thresholds.reviews import Floats, Indices, Mask
from scoring.thresholds.rules import TIE, Objective
from scoring.thresholds.sweep import Spans, Sums

# Trying this many more pairs costs about as much as bounding two more groups.
SPARE_TRIALS = 4096


@dataclass(frozen=True, eq=False)
class _Group:
    """Spans, each with its range (`start` up to `stop`) in the places that may still win."""

    spans: Indices
    start: Indices
    stop: Indices
    places: Indices

    def only(self, chosen: Mask) -> "_Group":
        start, stop, edges = self.start[chosen], self.stop[chosen], len(self.places) + 1
        depth = np.bincount(start, minlength=edges) - np.bincount(stop, minlength=edges)
        group = _Group(self.spans[chosen], start, stop, self.places)
        return group.among(depth.cumsum()[:-1] > 0)

    def among(self, kept: Mask) -> "_Group":
        before = np.concatenate([[0], kept.cumsum()])
        return _Group(self.spans, before[self.start], before[self.stop], self.places[kept])


def fold_thresholds(objective: Objective, candidates: Floats, sums: Sums, spans: Spans) -> Floats:
    """One for each patient; infinity, which flags nothing, where the rule has no answer."""
    search = _Search(objective, sums, spans)
    everything = _Group(
        np.arange(len(spans.patient)), spans.start, spans.stop, np.arange(len(candidates))
    )
    # Breadth first, so that a patient's best span soon rules out the others.
    waiting = deque([everything.only(spans.start < spans.stop)])
    trials = []
    while waiting:
        group = search.narrow(waiting.popleft())
        pairs = (group.stop - group.start).sum()
        if pairs <= 2 * (len(group.spans) + len(group.places)) + SPARE_TRIALS:
            trials.append(search.try_all(group))
        else:
            half = search.halve(group)
            waiting += [group.only(half), group.only(~half)]

    best = np.full_like(search.lower_bound, -np.inf)
    for patient, _, values in trials:
        np.maximum.at(best, patient, values)
    thresholds = np.full_like(best, np.inf)
    for patient, place, values in trials:
        wins = (values > -np.inf) & (values >= best[patient] - TIE)
        np.minimum.at(thresholds, patient[wins], candidates[place[wins]])
    return thresholds


class _Search:
    def __init__(self, objective: Objective, sums: Sums, spans: Spans) -> None:
        self.objective, self.sums, self.patient = objective, sums, spans.patient
        self.parts = {column: spans.part[column] for column in objective.columns}
        # A lower bound on each fold's best objective. It starts finite, so -inf never wins.
        self.lower_bound = np.full(spans.patient[-1] + 1, np.finfo(np.float64).min)

    def narrow(self, group: _Group) -> _Group:
        """Drop the spans and places that cannot win."""
        parts = {column: part[group.spans] for column, part in self.parts.items()}
        more = self._without(group.places, {column: p.min() for column, p in parts.items()})
        less = self._without(group.places, {column: p.max() for column, p in parts.items()})
        best = self.objective(group.places, more, less)
        worst = self.objective(group.places, less, more)

        patient = self.patient[group.spans]
        np.maximum.at(self.lower_bound, patient, RangeMaxima(worst).over(group.start, group.stop))
        needed = self.lower_bound[patient] - 2 * TIE
        start, stop = RangeMaxima(best).trim(group.start, group.stop, needed)
        alive = start < stop
        trimmed = _Group(group.spans, start, stop, group.places)
        return trimmed.among(best >= needed[alive].min(initial=np.inf)).only(alive)

    def halve(self, group: _Group) -> Mask:
        parts = [part[group.spans] for c, part in self.parts.items() if "squares" not in c]
        widest = max(parts, key=np.ptp)
        if np.ptp(widest) < 1e-6:
            return np.arange(len(widest)) < len(widest) // 2
        lighter: Mask = widest < (widest.min() + widest.max()) / 2
        return lighter

    def try_all(self, group: _Group) -> tuple[Indices, Indices, Floats]:
        """The patient, place and exact objective of each pair of span and place."""
        lengths = group.stop - group.start
        span = np.repeat(group.spans, lengths)
        offset = np.repeat(group.stop - lengths.cumsum(), lengths)
        place = group.places[np.arange(len(span)) + offset]
        exact = self._without(place, {column: part[span] for column, part in self.parts.items()})
        return self.patient[span], place, self.objective(place, exact, exact)

    def _without(self, place: Indices, parts: Sums) -> Sums:
        return {
            column: np.maximum(self.sums[column][place] - part, 0) for column, part in parts.items()
        }
