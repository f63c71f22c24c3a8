"""Running jobs. Each ends with its result stored or its failure in sight of a person."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import closing, suppress

from django.db import Error, connection, transaction
from django.db.models import Q

from triage.core import jobs, metrics
from triage.core.locks import lock_site
from triage.core.outages import OutageError, outage
from triage.errors import cause_of
from triage.inference import model_loading
from triage.intake import decoding
from triage.intake.sandbox import OverLimitError
from triage.models import ItemResult, Job, Priority, Upload, UploadItem
from triage.storage import deletion
from triage.worklist import scoring

CLINIC_SCANS = 20
"""An upload with more series than this is a bulk study."""

logger = logging.getLogger(__name__)

_interrupted: list[list[Job]] = []
"""Jobs to hand back once the database can take that."""


def run_next(**among: object) -> Job | None:
    """Run one job, if any is due. `among` filters the jobs. An outage raises `OutageError`."""
    group: list[Job] = []
    try:
        _hand_back()
        if job := jobs.claim(*_within_reach(), **among):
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


def _within_reach() -> list[Q]:
    """A worker that lacks a site's model still reads its uploads, so that the scans are listed."""
    return [~Q(scan__site=site_id) for site_id in model_loading.sites_without_model()]


def _attempt(job: Job, *companions: Job, gives_way: bool) -> None:
    if job.attempts > jobs.MAX_ATTEMPTS:
        _give_up(job, "the worker stopped each time it tried")
        return
    try:
        with jobs.leased(job, *companions), metrics.attempt(job, *companions):
            if job.scan:
                scoring.assess(job, *companions)
            elif job.upload:
                _decode(job, job.upload, gives_way=gives_way)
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
        if job.attempts < jobs.MAX_ATTEMPTS and not isinstance(error, OverLimitError):
            jobs.retry_later(job, *companions)
        else:
            _give_up(job, cause)


def _decode(job: Job, upload: Upload, *, gives_way: bool) -> None:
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
    jobs.release(job, priority=Priority.BULK, due_at=jobs.now())


def _run_urgent() -> Job | None:
    return run_next(priority=Priority.CLINIC)


@transaction.atomic
def _give_up(job: Job, cause: str) -> None:
    upload, scan = job.upload, job.scan
    if scan:
        lock_site(scan.site_id)
    if not jobs.finish(job):
        return
    metrics.gave_up(job)
    if upload:
        decoding.fail(upload, cause)
    elif scan:
        scoring.fail(scan, cause)
