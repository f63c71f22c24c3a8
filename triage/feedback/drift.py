"""Noticing that a stream's scans have changed, or that a device is new."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from django.db import transaction

from triage import audit
from triage.audit import Actor
from triage.errors import Conflict
from triage.feedback.monitoring import pooled_scores
from triage.inference import registry
from triage.models import Action, Day, Stream

BASELINE_SCANS, RECENT_SCANS = 400, 200
EYES = 2
"""A patient's eyes are alike, so two scans count as one in a test."""
KS_CRITICAL, Z_CRITICAL = 1.95, 3.09
"""Each at a level of 0.001."""
LEAST_KS_DISTANCE, LEAST_UNGRADABLE_RISE = 0.15, 0.05


@dataclass(frozen=True)
class Alert:
    stream: Stream
    kind: str
    message: str


def alerts(streams: Iterable[Stream]) -> list[Alert]:
    """`streams` are whole sites, oldest first. A site's first device never counts as new."""
    found, streams = [], list(streams)
    first_device: dict[int, str] = {}
    later = [
        one for one in streams if first_device.setdefault(one.site_id, one.device) != one.device
    ]
    in_force = dict(zip(later, registry.thresholds_in_force(later), strict=True))
    for stream in streams:
        if stream.drift:
            found.append(Alert(stream, "drift", stream.drift))
        if stream in in_force and not in_force[stream].is_calibrated:
            message = "This device is new here, and its thresholds are not calibrated."
            found.append(Alert(stream, "new_device", message))
    return found


def check(stream: Stream) -> None:
    days = _days_since_baseline(stream)
    model_id = registry.active_model(stream.site_id).pk
    drift = " ".join(filter(None, [_score_shift(days, model_id), _ungradable_rise(days)]))
    with transaction.atomic():
        same_baseline = Stream.objects.filter(pk=stream.pk, baseline_from=stream.baseline_from)
        if drift and same_baseline.filter(drift="").exists():
            audit.record(audit.WORKER, Action.DRIFT_DETECT, site=stream.site, stream=stream.pk)
        same_baseline.update(drift=drift)


@transaction.atomic
def accept(actor: Actor, stream: Stream) -> None:
    """Someone has looked into the change. The recent scans start the new baseline."""
    if not stream.drift:
        raise Conflict("There is no drift alert to accept.")
    recent = _enough(reversed(_days_since_baseline(stream)), RECENT_SCANS, lambda day: day.scans)
    stream.baseline_from = recent[-1].date if recent else stream.baseline_from
    stream.drift = ""
    stream.save(update_fields=["baseline_from", "drift"])
    audit.record(actor, Action.DRIFT_ACCEPT, site=stream.site, stream=stream.pk)


def _days_since_baseline(stream: Stream) -> list[Day]:
    days = stream.days.order_by("date")
    return list(days.filter(date__gte=stream.baseline_from) if stream.baseline_from else days)


def _enough(days: Iterable[Day], wanted: int, size: Callable[[Day], int]) -> list[Day]:
    """The first whole days that hold this many scans, or none."""
    taken = []
    for day in days:
        taken.append(day)
        wanted -= size(day)
        if wanted <= 0:
            return taken
    return []


def _windows(days: list[Day], size: Callable[[Day], int]) -> tuple[list[Day], list[Day]] | None:
    baseline = _enough(days, BASELINE_SCANS, size)
    recent = _enough(reversed(days[len(baseline) :]), RECENT_SCANS, size)
    return (baseline, recent) if baseline and recent else None


def _score_shift(days: list[Day], model_id: int) -> str | None:
    """Kolmogorov-Smirnov, on scores rather than flags, which move with the threshold."""
    windows = _windows(days, lambda day: day.scores.get(str(model_id), {}).get("count", 0))
    if windows is None:
        return None
    before, now = (np.sort(pooled_scores(window, model_id)) for window in windows)
    both = np.concatenate([before, now])
    share_before, share_now = (one.searchsorted(both, "right") / len(one) for one in (before, now))
    gaps = share_before - share_now
    gap = gaps[np.abs(gaps).argmax()]
    by_chance = KS_CRITICAL * math.sqrt(EYES / len(before) + EYES / len(now))
    if abs(gap) < max(by_chance, LEAST_KS_DISTANCE):
        return None
    return (
        f"Scores have drifted {'up' if gap > 0 else 'down'}: the median of the latest {len(now):,} "
        f"scans is {np.median(now):.2f}, against {np.median(before):.2f} at the baseline."
    )


def _ungradable_rise(days: list[Day]) -> str | None:
    windows = _windows(days, lambda day: day.scans)
    if windows is None:
        return None
    scans = np.array([sum(day.scans for day in window) for window in windows])
    ungradable = np.array([sum(day.ungradable for day in window) for window in windows])
    (before, now), pooled = ungradable / scans, ungradable.sum() / scans.sum()
    by_chance = Z_CRITICAL * math.sqrt(pooled * (1 - pooled) * (EYES / scans).sum())
    if now - before < max(by_chance, LEAST_UNGRADABLE_RISE):
        return None
    return f"Ungradable scans have risen from {before:.0%} to {now:.0%}."
