"""The job queue. It is in the database, so that a lost message or a dead worker loses nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Least

from triage.core import leases
from triage.core.leases import NEVER_CLAIMED, held, now
from triage.models import Job, JobKind, Priority

RETRY_AFTER = timedelta(seconds=5)
LONGEST_IDLE_LOCK_SECONDS = 60
GROUP_SCANS, GROUP_SLICES = 48, 200
"""The most that are scored together. A clinic's scan waits for at most one such group."""
NOBODY = "-"
"""The holder of a job that was handed back."""


class TakenOver(Exception):
    """Another worker has the job, or has finished it."""


def claim(*conditions: Q, **among: object) -> Job | None:
    """Take the most urgent job that is due."""
    return leases.claim(Job.objects.order_by("priority", "due_at"), *conditions, Q(**among))


def claim_batch(job: Job) -> list[Job]:
    """More of a study's new scans, which cost far less to record together. Retries go alone."""
    is_bulk_scoring = job.kind == JobKind.SCORE and job.priority == Priority.BULK
    if not is_bulk_scoring or job.scan is None or job.scan.score_id or job.attempts > 1:
        return []
    slices, chosen = job.scan.slices, []
    alike = Job.objects.filter(NEVER_CLAIMED, batch=job.batch, priority=job.priority, kind=job.kind)
    for other in alike.select_related("scan").order_by("due_at")[: GROUP_SCANS - 1]:
        assert other.scan
        slices += other.scan.slices
        if slices > GROUP_SLICES or other.scan.site_id != job.scan.site_id:
            break
        other.attempts, other.holder = 1, job.holder
        chosen.append(other)
    with transaction.atomic():
        unclaimed = Job.objects.filter(NEVER_CLAIMED, pk__in=[other.pk for other in chosen])
        ids = set(unclaimed.select_for_update(skip_locked=True).values_list("pk", flat=True))
        ends = now() + Job.LEASE
        Job.objects.filter(pk__in=ids).update(attempts=1, holder=job.holder, due_at=ends)
    return [other for other in chosen if other.pk in ids]


def not_yet_due() -> QuerySet[Job]:
    # Naming the priorities lets the index skip a backlog.
    return Job.objects.filter(priority__in=Priority.values, due_at__gt=now())


def in_progress() -> QuerySet[Job]:
    return not_yet_due().exclude(holder__in=("", NOBODY))


def free_abandoned() -> None:
    """Free the jobs of this machine's dead workers, without waiting for their leases to expire."""
    here = in_progress().filter(holder__startswith=leases.machine_prefix())
    for holder in filter(leases.is_dead, set(here.values_list("holder", flat=True))):
        here.filter(holder=holder).update(holder=NOBODY, due_at=now())


def limit_idle_locks() -> None:
    """A worker whose host froze or vanished in a transaction would hold up its site for hours."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            limit = f"{LONGEST_IDLE_LOCK_SECONDS}s"
            cursor.execute(f"SET idle_in_transaction_session_timeout = '{limit}'")


@contextmanager
def attempt_not_counted(*group: Job) -> Iterator[None]:
    """If the worker dies in here, it was not these jobs that killed it."""
    attempts = group[0].attempts
    held(*group).update(attempts=attempts - 1)
    yield
    held(*group).update(attempts=attempts)


def is_held(job: Job) -> bool:
    return held(job).exists()


def require_held(job: Job) -> None:
    """A worker that was given up for dead could bring back a patient who has since been erased."""
    if not is_held(job):
        raise TakenOver


def note_progress(job: Job) -> None:
    """Reset the count of attempts, since this one has passed whatever stopped the earlier ones."""
    job.attempts = 1
    held(job).update(attempts=1)


def finish(job: Job) -> bool:
    """Call in the transaction that stores the result. False if another worker took over."""
    return bool(finish_all([job]))


def finish_all(group: Sequence[Job]) -> list[Job]:
    """As `finish`. Returns those that no other worker took over."""
    ids = set(held(*group).select_for_update().values_list("pk", flat=True))
    Job.objects.filter(pk__in=ids).delete()
    return [job for job in group if job.pk in ids]


def retry_later(*group: Job) -> None:
    held(*group).update(holder=NOBODY, due_at=now() + RETRY_AFTER * group[0].attempts)


def release(*group: Job, **changes: object) -> None:
    """Put the jobs back at the first one's place in the queue, without counting an attempt."""
    first = group[0]
    back = {"attempts": first.attempts - 1, "due_at": Least(Value(first.due_at), now())}
    held(*group).update(holder=NOBODY, **back | changes)


def postpone(*group: Job) -> None:
    """As `release`, after an outage. The delay lets jobs run that the outage does not affect."""
    release(*group, due_at=now() + RETRY_AFTER)
