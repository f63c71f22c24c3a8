"""Celery's part. A message carries nothing: it wakes a worker, which asks the database for work.

The scheduler sends one every few seconds. That is the sweep, which finds jobs whose message was
lost, whose worker died or whose retry is due.
"""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery.signals import task_prerun
from django.db import close_old_connections

from triage import storage
from triage.config.celery import app
from triage.core import jobs, queue
from triage.core.outages import outage
from triage.feedback import learning
from triage.inference import registry
from triage.intake import pipeline
from triage.models import LearningRun, RunState, Site
from triage.operations import upkeep
from triage.reports import export_queue
from triage.storage import bundles
from triage.worklist import backfill, rebanding, scoring

TURN_SECONDS = 2
NICENESS = 10
LONG_TASK_SECONDS = 24 * 3600

logger = logging.getLogger(__name__)


@task_prerun.connect
def drop_stale_connections(**_: object) -> None:
    """As before a request. Celery does this only in a process that it forked."""
    close_old_connections()


@app.task(name=queue.WORK)
def work() -> None:
    """Run due jobs for a short turn, so that a worker can stop promptly under a backlog."""
    ends = time.monotonic() + TURN_SECONDS
    with stop_on_outage():
        storage.check_once()
        jobs.limit_idle_locks()
        jobs.free_abandoned()
        # Side by side, so that neither waits out the other's backlog.
        while any([rebanding.carry_on(), pipeline.run_next()]) or _queue_idle_work():
            if time.monotonic() > ends:
                queue.wake()
                return


@app.task(name=queue.KEEP_UP)
def keep_up() -> None:
    storage.remove_stale_temp_files()
    with stop_on_outage():
        learning.fail_abandoned()
        if LearningRun.objects.filter(state=RunState.WAITING).exists():
            queue.send(queue.LEARN)
        if export_queue.due().exists():
            queue.send(queue.EXPORT)
        upkeep.run()
        storage.check_once()
        export_queue.clear_expired()


@app.task(name=queue.LEARN, time_limit=LONG_TASK_SECONDS)
def learn() -> None:
    lower_priority()
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, len(os.sched_getaffinity(0)) // 2)))
    with stop_on_outage():
        storage.check_once()
        learning.run_next()


@app.task(name=queue.EXPORT, time_limit=LONG_TASK_SECONDS)
def export() -> None:
    # Imported here so that the other workers need not load what makes reports.
    from triage.reports import export_worker

    lower_priority()
    with stop_on_outage():
        storage.check_once()
        while export_worker.run_next():
            pass


@app.task(name=queue.LOAD_MODEL)
def load_model() -> None:
    """Load the model at start-up, so that the first scan does not wait for it."""
    for site in Site.objects.all()[:1]:
        with stop_on_outage():
            storage.check_once()
            bundles.scorer((registry.chosen_model(site.pk) or registry.starter()).digest)


def _queue_idle_work() -> bool:
    return any([scoring.queue_rescoring(), backfill.queue_some()])


def lower_priority() -> None:
    """For learning and exports, so that pages and scoring get the CPU first."""
    os.nice(max(0, NICENESS - os.nice(0)))


@contextmanager
def stop_on_outage() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (cause := outage(error)):
            raise
        logger.warning("Work waits for the next sweep. %s", cause)
