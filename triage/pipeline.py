"""Running jobs. Each ends with its result stored or its failure in sight of a person."""

import logging
import traceback

from django.db import transaction

from scoring.errors import InputError
from triage import assessing, decoding, jobs
from triage.models import Job

logger = logging.getLogger(__name__)


def run_next() -> Job | None:
    """Run one job, if any is due."""
    job = jobs.claim()
    if job is None:
        return None
    if job.attempts > jobs.MAX_ATTEMPTS:
        _give_up(job, "the worker stopped each time it tried")
        return job
    try:
        with jobs.leased(job):
            if job.upload:
                decoding.decode(job, job.upload)
            elif job.scan:
                assessing.assess(job, job.scan)
    except Exception as error:
        cause = _cause(error)
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("Attempt %s at %s: %s\n%s", job.attempts, job, cause, frames)
        if job.attempts < jobs.MAX_ATTEMPTS:
            jobs.retry_later(job)
        else:
            _give_up(job, cause)
    return job


def _cause(error: Exception) -> str:
    """Not a library's own message, which may quote a patient's file."""
    if isinstance(error, InputError):
        return str(error).rstrip(".")
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"an unexpected {type(error).__name__}"


@transaction.atomic
def _give_up(job: Job, cause: str) -> None:
    upload, scan = job.upload, job.scan
    if not jobs.finish(job):
        return
    if upload:
        decoding.fail(upload, cause)
    elif scan:
        assessing.fail(scan, cause)
