"""Waking workers. Tasks are sent by name, since messages may outlive a release."""

import logging

from django.db import transaction

from triage.config.celery import app

WORK = "triage.tasks.work"
KEEP_UP = "triage.tasks.keep_up"
LEARN = "triage.tasks.learn"
LOAD_MODEL = "triage.tasks.load_model"
EXPORT = "triage.tasks.export"

logger = logging.getLogger(__name__)


def wake() -> None:
    """Wake a worker once the current transaction commits."""
    transaction.on_commit(lambda: send(WORK))


def send(task_name: str) -> None:
    try:
        app.send_task(task_name, ignore_result=True)
    except Exception as error:
        # Each transport has errors of its own, and none may undo an accepted upload.
        logger.warning("The broker took no message (%s); the sweep follows.", type(error).__name__)
