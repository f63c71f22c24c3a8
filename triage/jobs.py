"""Claiming work from the database, so that a lost message or a dead worker loses nothing."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from triage.models import Job

LEASE = timedelta(seconds=15)
RETRY_AFTER = timedelta(seconds=5)
MAX_ATTEMPTS = 3

logger = logging.getLogger(__name__)


def claim() -> Job | None:
    """Take the job that has been due longest: new, to be retried, or with a lapsed lease."""
    due = Job.objects.filter(due_at__lte=timezone.now())
    while job := due.order_by("due_at").first():
        unclaimed = due.filter(pk=job.pk, attempts=job.attempts)
        job.attempts += 1
        if unclaimed.update(attempts=job.attempts, due_at=timezone.now() + LEASE):
            return job
    return None


@contextmanager
def leased(job: Job) -> Iterator[None]:
    """Renew the lease while the work runs, so that it can be short however long the work is."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 5):
            try:
                _held(job).update(due_at=timezone.now() + LEASE)
            except DatabaseError:
                logger.warning("Could not renew the lease on %s.", job)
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


def retry_later(job: Job) -> None:
    _held(job).update(due_at=timezone.now() + RETRY_AFTER * job.attempts)


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempts=job.attempts)
