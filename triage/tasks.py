"""Celery's part. A message carries nothing: it wakes a worker, which asks the database for work.

The scheduler sends one every few seconds. That is the sweep, which finds jobs whose message was
lost, whose worker died or whose retry is due.
"""

import logging
import time

from django.db import transaction

from triage import pipeline, registry
from triage.config.celery import app

TURN_SECONDS = 2

logger = logging.getLogger(__name__)


@app.task
def work() -> None:
    """Run due jobs for a short turn, so that a worker can stop promptly under a backlog."""
    ends = time.monotonic() + TURN_SECONDS
    while pipeline.run_next():
        if time.monotonic() > ends:
            wake()
            return


@app.task
def load_model() -> None:
    """Spare the first scan the wait."""
    registry.active_scorer()


def wake() -> None:
    """Wake a worker once the current transaction commits."""
    transaction.on_commit(lambda: send(work.name))


def send(task_name: str) -> None:
    try:
        app.send_task(task_name, ignore_result=True)
    except Exception as error:
        # Each transport has errors of its own, and none may undo an accepted upload.
        logger.warning("The broker took no message (%s); the sweep follows.", type(error).__name__)
