"""Claiming work from the database, so that a lost message or a dead worker loses nothing."""

import logging
import os
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path

from django.db import Error, connection, transaction
from django.db.models import DateTimeField, Expression, Q, QuerySet, Value
from django.db.models.functions import Least, Now
from django.utils import timezone

from triage.models import Job, Priority

LEASE = timedelta(seconds=10)
RETRY_AFTER = timedelta(seconds=5)
LONGEST_IDLE_LOCK_SECONDS = 60
MAX_ATTEMPTS = 3
GROUP_SCANS, GROUP_SLICES = 48, 200
"""A clinic's scan waits for at most one such group."""
UNTOUCHED = Q(attempts=0, holder="")
"""Due at once, whatever the clock said on the host that queued it."""
NOBODY = "-"

logger = logging.getLogger(__name__)


class TakenOver(Exception):
    """Another worker has the job, or has finished it."""


def now() -> Expression:
    """Hosts' clocks differ, so leases go by the database's. SQLite has only one host."""
    return Value(timezone.now(), DateTimeField()) if connection.vendor == "sqlite" else Now()


def claim(*conditions: Q, **among: object) -> Job | None:
    """Take the most urgent job that is due: new, to be retried, or with a lapsed lease."""
    due = _due().filter(*conditions, **among)
    while job := due.order_by("priority", "due_at").first():
        unclaimed = _due().filter(pk=job.pk, attempts=job.attempts, holder=job.holder)
        job.attempts, job.holder = job.attempts + 1, new_holder()
        if unclaimed.update(attempts=job.attempts, holder=job.holder, due_at=now() + LEASE):
            return job
    return None


def claim_batch(job: Job) -> list[Job]:
    """More of a study's new scans, which cost far less to record together. Retries go alone."""
    if job.scan is None or job.scan.score_id or job.priority != Priority.BULK or job.attempts > 1:
        return []
    slices, chosen = job.scan.slices, []
    alike = Job.objects.filter(
        UNTOUCHED, batch=job.batch, priority=job.priority, scan__isnull=False
    )
    for other in alike.select_related("scan").order_by("due_at")[: GROUP_SCANS - 1]:
        assert other.scan
        slices += other.scan.slices
        if slices > GROUP_SLICES or other.scan.site_id != job.scan.site_id:
            break
        other.attempts, other.holder = 1, job.holder
        chosen.append(other)
    with transaction.atomic():
        unclaimed = Job.objects.filter(UNTOUCHED, pk__in=[other.pk for other in chosen])
        ids = set(unclaimed.select_for_update(skip_locked=True).values_list("pk", flat=True))
        Job.objects.filter(pk__in=ids).update(attempts=1, holder=job.holder, due_at=now() + LEASE)
    return [other for other in chosen if other.pk in ids]


def not_yet_due() -> QuerySet[Job]:
    # Naming the priorities lets the index skip a backlog.
    return Job.objects.filter(priority__in=Priority.values, due_at__gt=now())


def in_progress() -> QuerySet[Job]:
    return not_yet_due().exclude(holder__in=("", NOBODY))


def free_abandoned() -> None:
    """A process that died on this machine need not be waited for."""
    here = in_progress().filter(holder__startswith=machine_prefix())
    for holder in filter(is_dead, set(here.values_list("holder", flat=True))):
        here.filter(holder=holder).update(holder=NOBODY, due_at=now())


def limit_idle_locks() -> None:
    """A worker whose host froze or vanished in a transaction would hold up its site for hours."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            limit = f"{LONGEST_IDLE_LOCK_SECONDS}s"
            cursor.execute(f"SET idle_in_transaction_session_timeout = '{limit}'")


def leased(job: Job, *companions: Job) -> AbstractContextManager[None]:
    return renewing(job, lambda: _held(job, *companions).update(due_at=now() + LEASE), LEASE)


@contextmanager
def renewing(work: object, extend: Callable[[], object], lease: timedelta) -> Iterator[None]:
    """Renew a lease while the work runs, so that it can be short however long the work is."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(lease.total_seconds() / 5):
            try:
                extend()
            except Error:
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


@contextmanager
def attempt_not_counted(*group: Job) -> Iterator[None]:
    """If the worker dies in here, it was not these jobs that killed it."""
    attempts = group[0].attempts
    _held(*group).update(attempts=attempts - 1)
    yield
    _held(*group).update(attempts=attempts)


def is_held(job: Job) -> bool:
    return _held(job).exists()


def require_held(job: Job) -> None:
    """A worker that was given up for dead could bring back a patient who has since been erased."""
    if not is_held(job):
        raise TakenOver


def note_progress(job: Job) -> None:
    """It got further than before, so whatever stopped the earlier attempts is behind it."""
    job.attempts = 1
    _held(job).update(attempts=1)


def finish(job: Job) -> bool:
    """Call in the transaction that stores the result. False if another worker took over."""
    return bool(finish_all([job]))


def finish_all(group: Sequence[Job]) -> list[Job]:
    """As `finish`. Returns those that no other worker took over."""
    ids = set(_held(*group).select_for_update().values_list("pk", flat=True))
    Job.objects.filter(pk__in=ids).delete()
    return [job for job in group if job.pk in ids]


def retry_later(*group: Job) -> None:
    _held(*group).update(holder=NOBODY, due_at=now() + RETRY_AFTER * group[0].attempts)


def release(*group: Job, **changes: object) -> None:
    """Hand the jobs back to the first one's place, without counting this as an attempt."""
    first = group[0]
    back = {"attempts": first.attempts - 1, "due_at": Least(Value(first.due_at), now())}
    _held(*group).update(holder=NOBODY, **back | changes)


def postpone(*group: Job) -> None:
    """As `release`, after an outage. The pause lets other jobs by, if it stops only these."""
    release(*group, due_at=now() + RETRY_AFTER)


def _due() -> QuerySet[Job]:
    return Job.objects.filter(Q(due_at__lte=now()) | UNTOUCHED)


def _held(*group: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk__in=[job.pk for job in group], holder=group[0].holder)


def new_holder() -> str:
    return f"{machine_prefix()}{os.getpid()}:{secrets.token_hex(8)}"


@cache
def machine_prefix() -> str:
    """Names start with this wherever process ids mean the same, which a host name cannot tell."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}:{Path('/proc/self/ns/pid').stat().st_ino}:"


def is_dead(holder: str) -> bool:
    """Only for a name from this machine."""
    try:
        os.kill(int(holder.split(":")[2]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
