"""Reading back what `core.metrics` stored."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from math import inf

from triage.core import metrics
from triage.core.metrics import Metric
from triage.models import Measurement, Priority

Parts = dict[str, float]


@dataclass(frozen=True)
class Timing:
    """A percentile is the upper bound of its bucket, and None if that has none."""

    name: str
    priority: str
    mean_seconds: float
    half_within_seconds: float | None
    most_within_seconds: float | None
    """95 in 100."""


def totals(**among: object) -> dict[str, dict[str, Parts]]:
    """By metric and labels."""
    found: dict[str, dict[str, Parts]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(float))
    )
    rows = Measurement.objects.filter(**among).values_list("name", "labels", "part", "value")
    for name, labels, part, value in rows:
        found[name][labels][part] += value
    return found


def buckets(metric: Metric, parts: Parts) -> list[tuple[float, float]]:
    """Each bound, and how many were at or below it."""
    counts = accumulate(parts.get(str(bound), 0) for bound in metric.bounds)
    return list(zip(metric.bounds, counts, strict=True))


def recent() -> list[Timing]:
    stored = totals(hour__gte=metrics.this_hour() - metrics.RECENT_HOURS)
    return [
        _timing(metric, priority, parts)
        for metric in (metrics.RANKED, metrics.SCORING)
        for priority in map(str.lower, Priority.names)
        if (parts := stored[metric.name].get(priority))
    ]


def _timing(metric: Metric, priority: str, parts: Parts) -> Timing:
    rising = buckets(metric, parts)
    count = rising[-1][1]

    def within(share: float) -> float | None:
        bound = next(bound for bound, below in rising if below >= share * count)
        return None if bound == inf else bound

    name = metric.name.removesuffix("_seconds")
    return Timing(name, priority, round(parts["sum"] / count, 2), within(0.5), within(0.95))
