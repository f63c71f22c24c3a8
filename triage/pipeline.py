"""Running jobs. Each ends with its result stored or its failure in sight of a person."""

import logging
import traceback
from contextlib import closing

from django.db import transaction

from triage import assessing, decoding, jobs, registry
from triage.errors import cause_of
from triage.models import ItemResult, Job, Priority, UploadItem
from triage.sandbox import OverLimitError

CLINIC_SCANS = 20
"""An upload with more series than this is a bulk study."""

logger = logging.getLogger(__name__)


def run_next(**among: object) -> Job | None:
    """Run one job, if any is due. `among` filters the jobs."""
    job = jobs.claim(**among)
    if job is None:
        return None
    if job.attempts > jobs.MAX_ATTEMPTS:
        _give_up(job, "the worker stopped each time it tried")
        return job
    group = [job, *jobs.claim_companions(job)]
    try:
        with jobs.leased(*group):
            # A caller that picks its jobs leaves the clinic's to the worker.
            finished = _run(*group, gives_way=not among)
        if not finished:
            own = UploadItem.objects.filter(upload=job.upload, result=ItemResult.IMPORTED)
            Job.objects.filter(scan__in=own.values("scan")).update(priority=Priority.BULK)
            jobs.release(job, Priority.BULK)
    except KeyboardInterrupt:
        for one in group:
            jobs.release(one, one.priority)
        raise
    except Exception as error:
        cause = cause_of(error)
        frames = [*traceback.format_tb(error.__traceback__), *getattr(error, "__notes__", [])]
        logger.error("Attempt %s at %s: %s\n%s", job.attempts, job, cause, "".join(frames))
        if job.attempts < jobs.MAX_ATTEMPTS and not isinstance(error, OverLimitError):
            for one in group:
                jobs.retry_later(one)
        else:
            _give_up(job, cause)
    return job


def _run(job: Job, *companions: Job, gives_way: bool) -> bool:
    """False if an upload turns out to be a study, which must then wait its turn."""
    if job.scan:
        assessing.assess(job, *companions)
    elif job.upload:
        with closing(decoding.steps(job, job.upload)) as steps:
            for filed in steps:
                if job.priority == Priority.CLINIC and filed >= CLINIC_SCANS:
                    return False
                while job.priority == Priority.BULK and gives_way and _run_urgent():
                    pass
    return True


def _run_urgent() -> Job | None:
    return run_next(priority=Priority.CLINIC)


@transaction.atomic
def _give_up(job: Job, cause: str) -> None:
    upload, scan = job.upload, job.scan
    if scan:
        registry.lock_site(scan.site_id)
    if not jobs.finish(job):
        return
    if upload:
        decoding.fail(upload, cause)
    elif scan:
        assessing.fail(scan, cause)
