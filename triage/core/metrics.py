"""Counters and histograms that are right across processes and hosts.

Measuring adds to a total in memory. A thread adds those to the database's every few seconds.
"""

import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from triage.config import logs
from triage.core.background import PeriodicTask
from triage.core.outages import outage
from triage.models import Job, JobKind, Measurement, Priority

ALL_TIME = 0
RECENT_HOURS = 24
ADD = """
    INSERT INTO triage_measurement (hour, name, labels, part, value, changed_at)
    VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (hour, name, labels, part)
    DO UPDATE SET
        value = triage_measurement.value + excluded.value, changed_at = excluded.changed_at
"""

KIND_LABELS: dict[str, str] = {
    JobKind.DECODE: "upload",
    JobKind.SCORE: "scan",
    JobKind.EXAMINE: "scan",
}
DONE: dict[str, str] = {
    JobKind.DECODE: "Read an upload.",
    JobKind.SCORE: "Scored.",
    JobKind.EXAMINE: "Examined.",
}

logger = logging.getLogger(__name__)

Key = tuple[int, str, str, str]


@dataclass(frozen=True)
class Metric:
    name: str
    help: str
    labels: tuple[str, ...]
    bounds: tuple[float, ...] = ()
    """A histogram's. A counter has none."""
    is_hourly: bool = False

    def count(self, *labels: str) -> None:
        self._add(labels, "", 1)

    def observe(self, seconds: float, *labels: str) -> None:
        self._add(labels, str(next(bound for bound in self.bounds if seconds <= bound)), 1)
        self._add(labels, "sum", max(seconds, 0))

    def _add(self, labels: tuple[str, ...], part: str, amount: float) -> None:
        for hour in (ALL_TIME, this_hour()) if self.is_hourly else (ALL_TIME,):
            unsaved.add({(hour, self.name, " ".join(labels), part): amount})


RANKED = Metric(
    "upload_to_ranked_seconds",
    "From a scan's arrival to its first score",
    ("priority",),
    (0.5, 1, 2, 5, 10, 30, 60, 120, 300, 900, 3600, 4 * 3600, 24 * 3600, inf),
    is_hourly=True,
)
SCORING = Metric(
    "scoring_seconds",
    "A worker's time for one scan, with loading and storing it",
    ("priority",),
    (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, inf),
    is_hourly=True,
)
FAILURES = Metric("job_failures", "Jobs that were given up", ("kind",))
RETRIES = Metric("job_retries", "Attempts at a job after its first", ("kind",))
OUTAGES = Metric("job_outages", "Attempts that an outage cut short", ("kind",))
REQUESTS = Metric(
    "http_request_seconds",
    "Until a response begins",
    ("route",),
    (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, inf),
)
RESPONSES = Metric("http_responses", "By class of status", ("route", "status"))


class Unsaved:
    def __init__(self) -> None:
        self.forget()
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self.lock = threading.Lock()
        self.amounts: dict[Key, float] = defaultdict(float)
        self.chore: PeriodicTask | None = None

    def add(self, amounts: dict[Key, float]) -> None:
        with self.lock:
            for key, amount in amounts.items():
                self.amounts[key] += amount
            if not self.chore and (seconds := settings.SAVE_MEASUREMENTS_SECONDS):
                self.chore = PeriodicTask("measurements", seconds, self.save, self.save)

    def save(self) -> None:
        with self.lock:
            taken, self.amounts = self.amounts, defaultdict(float)
        if not taken:
            return
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                # In one order, so that two processes cannot deadlock.
                cursor.executemany(ADD, [(*key, taken[key], now) for key in sorted(taken)])
        except Exception:
            self.add(taken)
            raise
        Measurement.objects.filter(hour__gt=ALL_TIME, hour__lt=this_hour() - RECENT_HOURS).delete()


unsaved = Unsaved()


def this_hour() -> int:
    return int(time.time() // 3600)


def about(job: Job) -> dict[str, object]:
    """Fields for a log line."""
    return {"job": job.pk, "scan": job.scan_id, "upload": job.upload_id, "attempt": job.attempts}


@contextmanager
def attempt(job: Job, *companions: Job) -> Iterator[None]:
    scans = [one.scan for one in (job, *companions) if one.scan and one.kind == JobKind.SCORE]
    arrivals = [scan.received_at for scan in scans if scan.score_id is None]
    priority, began = Priority(job.priority).name.lower(), time.monotonic()
    if job.attempts > 1:
        RETRIES.count(_kind(job))
    with logs.adding(**about(job)):
        try:
            yield
        except Exception as error:
            if outage(error):
                OUTAGES.count(_kind(job))
            raise
        seconds = time.monotonic() - began
        fields = {"scans": len(scans) or None, "duration_ms": round(seconds * 1000)}
        logger.info(DONE.get(job.kind, f"Finished a {job.kind} job."), extra=fields)
    for _ in scans:
        SCORING.observe(seconds / len(scans), priority)
    for arrival in arrivals:
        RANKED.observe((timezone.now() - arrival).total_seconds(), priority)


def gave_up(job: Job) -> None:
    """Call in the transaction that records the failure."""

    def note() -> None:
        FAILURES.count(_kind(job))
        logger.error("Gave up %s.", job, extra=about(job))

    transaction.on_commit(note)


def _kind(job: Job) -> str:
    return KIND_LABELS.get(job.kind, job.kind)
