"""Claiming work from the database, so that a lost message or a dead worker loses nothing."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from triage.models import Job, Priority

LEASE = timedelta(seconds=15)
RETRY_AFTER = timedelta(seconds=5)
MAX_ATTEMPTS = 3
GROUP_SCANS, GROUP_SLICES = 48, 200
"""A clinic's scan waits for at most one such group."""

logger = logging.getLogger(__name__)


def claim(**among: object) -> Job | None:
    """Take the most urgent job that is due: new, to be retried, or with a lapsed lease."""
    due = Job.objects.filter(due_at__lte=timezone.now(), **among)
    while job := due.order_by("priority", "due_at").first():
        unclaimed = due.filter(pk=job.pk, attempts=job.attempts)
        job.attempts += 1
        if unclaimed.update(attempts=job.attempts, due_at=timezone.now() + LEASE):
            return job
    return None


def claim_companions(job: Job) -> list[Job]:
    """More of a study's new scans, which cost far less to record together. Retries go alone."""
    if job.scan is None or job.scan.score_id or job.priority != Priority.BULK or job.attempts > 1:
        return []
    now, slices, chosen = timezone.now(), job.scan.slices, []
    alike = Job.objects.filter(
        batch=job.batch, priority=job.priority, due_at__lte=now, attempts=0, scan__isnull=False
    )
    for other in alike.select_related("scan").order_by("due_at")[: GROUP_SCANS - 1]:
        assert other.scan
        slices += other.scan.slices
        if slices > GROUP_SLICES or other.scan.site_id != job.scan.site_id:
            break
        other.attempts = 1
        chosen.append(other)
    with transaction.atomic():
        unclaimed = Job.objects.filter(pk__in=[other.pk for other in chosen], attempts=0)
        ids = set(unclaimed.select_for_update(skip_locked=True).values_list("pk", flat=True))
        Job.objects.filter(pk__in=ids).update(attempts=1, due_at=now + LEASE)
    return [other for other in chosen if other.pk in ids]


def leased(job: Job, *companions: Job) -> AbstractContextManager[None]:
    return renewing(
        job, lambda: _held(job, *companions).update(due_at=timezone.now() + LEASE), LEASE
    )


@contextmanager
def renewing(work: object, extend: Callable[[], object], lease: timedelta) -> Iterator[None]:
    """Renew a lease while the work runs, so that it can be short however long the work is."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(lease.total_seconds() / 5):
            try:
                extend()
            except DatabaseError:
                logger.warning("Could not renew the lease on %s.", work)
            finally:
                connection.close()

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()


def finish(job: Job) -> bool:
    """Call in the transaction that stores the result. False if another worker took over."""
    deleted, _ = _held(job).delete()
    return deleted > 0


def finish_all(group: Sequence[Job]) -> list[Job]:
    """As `finish`. Returns those that no other worker took over."""
    ids = set(_held(*group).select_for_update().values_list("pk", flat=True))
    Job.objects.filter(pk__in=ids).delete()
    return [job for job in group if job.pk in ids]


def retry_later(job: Job) -> None:
    _held(job).update(due_at=timezone.now() + RETRY_AFTER * job.attempts)


def release(job: Job, priority: int) -> None:
    """Hand the job back, without counting this as an attempt."""
    _held(job).update(due_at=timezone.now(), attempts=job.attempts - 1, priority=priority)


def _held(job: Job, *companions: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk__in=[one.pk for one in (job, *companions)], attempts=job.attempts)
