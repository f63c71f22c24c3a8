"""Claiming work from the database, so that a lost message or a dead worker loses nothing."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from triage.models import Job

LEASE = timedelta(seconds=15)
RETRY_AFTER = timedelta(seconds=5)
MAX_ATTEMPTS = 3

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


def leased(job: Job) -> AbstractContextManager[None]:
    return renewing(job, lambda: _held(job).update(due_at=timezone.now() + LEASE), LEASE)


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


def retry_later(job: Job) -> None:
    _held(job).update(due_at=timezone.now() + RETRY_AFTER * job.attempts)


def release(job: Job, priority: int) -> None:
    """Hand the job back, without counting this as an attempt."""
    _held(job).update(due_at=timezone.now(), attempts=job.attempts - 1, priority=priority)


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempts=job.attempts)
