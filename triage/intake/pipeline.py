"""Running jobs. Each ends with its result stored or its failure shown to a person."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

from django.db import Error, connection, transaction
from django.db.models import Q

from triage.core import jobs, leases, metrics
from triage.core.locks import lock_site
from triage.core.outages import OutageError, outage
from triage.errors import cause_of
from triage.inference import model_loading
from triage.intake import decoding
from triage.intake.sandbox import OverLimitError
from triage.models import ItemResult, Job, JobKind, Priority, UploadItem
from triage.storage import deletion
from triage.worklist import backfill, scoring

CLINIC_SCANS = 20
"""An upload with more series than this is a bulk study."""

logger = logging.getLogger(__name__)

_interrupted: list[list[Job]] = []
"""Jobs that an outage stopped, to hand back once the database answers."""


def run_next(**among: object) -> Job | None:
    """Run one job, if any is due. `among` filters the jobs. An outage raises `OutageError`."""
    group: list[Job] = []
    try:
        _hand_back()
        if job := jobs.claim(*_runnable_here(), **among):
            group.append(job)
            group += jobs.claim_batch(job)
            # A caller that picks its jobs leaves the clinic's to the worker.
            _attempt(*group, gives_way=not among)
        return job
    except KeyboardInterrupt:
        if group:
            jobs.release(*group)
        raise
    except Exception as error:
        if not (cause := outage(error)):
            raise
        if group:
            _interrupted.append(group)
        with suppress(Error):
            if connection.connection and not connection.is_usable():
                connection.close()
            _hand_back()
        raise OutageError(cause) from error


def _hand_back() -> None:
    while _interrupted:
        jobs.postpone(*_interrupted[-1])
        _interrupted.pop()


def _runnable_here() -> list[Q]:
    """A worker that lacks a site's model still reads its uploads, so that the scans are listed."""
    sites = model_loading.sites_without_model()
    return [~Q(kind__in=(JobKind.SCORE, JobKind.EXAMINE), scan__site=site_id) for site_id in sites]


def _attempt(job: Job, *companions: Job, gives_way: bool) -> None:
    if job.attempts > leases.MAX_ATTEMPTS:
        _give_up(job, "the worker stopped each time it tried")
        return
    try:
        with leases.renewing(job, *companions), metrics.attempt(job, *companions):
            HANDLERS[job.kind].run([job, *companions], gives_way)
    except jobs.TakenOver:
        pass
    except model_loading.NoModelError:
        jobs.release(job, *companions)
    except Exception as error:
        if outage(error):
            raise
        cause = cause_of(error)
        frames = [*traceback.format_tb(error.__traceback__), *getattr(error, "__notes__", [])]
        logger.error(
            "Attempt %s at %s: %s\n%s",
            job.attempts,
            job,
            cause,
            "".join(frames),
            extra=metrics.about(job),
        )
        if job.attempts < leases.MAX_ATTEMPTS and not isinstance(error, OverLimitError):
            jobs.retry_later(job, *companions)
        else:
            _give_up(job, cause)


def _decode(group: list[Job], gives_way: bool) -> None:
    job, upload = group[0], group[0].upload
    assert upload
    filed_before = upload.items.count() if job.attempts > 1 else 0
    with closing(decoding.steps(job, upload)) as steps:
        while (filed := _step(steps)) is not None:
            if job.priority == Priority.CLINIC and filed >= CLINIC_SCANS:
                _send_to_the_back(job)
                return
            if job.attempts > 1 and filed > filed_before:
                jobs.note_progress(job)
            while job.priority == Priority.BULK and gives_way and _run_urgent():
                pass
            if filed and not jobs.is_held(job):
                return


def _step(steps: Iterator[int]) -> int | None:
    with deletion.storing():
        return next(steps, None)


def _send_to_the_back(job: Job) -> None:
    """The upload has turned out to be a study, which must wait its turn."""
    own = UploadItem.objects.filter(upload=job.upload, result=ItemResult.IMPORTED)
    Job.objects.filter(scan__in=own.values("scan")).update(priority=Priority.BULK)
    jobs.release(job, priority=Priority.BULK, due_at=leases.now())


def _run_urgent() -> Job | None:
    return run_next(priority=Priority.CLINIC)


@transaction.atomic
def _give_up(job: Job, cause: str) -> None:
    if job.scan:
        lock_site(job.scan.site_id)
    if jobs.finish(job):
        metrics.gave_up(job)
        HANDLERS[job.kind].fail(job.scan or job.upload, cause)


class Handler(NamedTuple):
    run: Callable[[list[Job], bool], None]
    """Takes a claim's jobs, and whether long work should pause for the clinic's. It calls
    `jobs.finish` in the transaction that stores the result."""
    fail: Callable[[Any, str], object]
    """Takes the job's scan or upload and the cause, after the last attempt, and tells a person."""


HANDLERS: dict[str, Handler] = {
    JobKind.DECODE: Handler(_decode, decoding.fail),
    JobKind.SCORE: Handler(lambda group, _: scoring.assess(*group), scoring.fail),
    JobKind.EXAMINE: Handler(lambda group, _: backfill.examine(*group), backfill.fail),
}
