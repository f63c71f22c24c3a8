"""The Celery app, with bounded queues and quick reconnection."""

import os
from typing import Any

from celery import Celery
from celery.app.amqp import AMQP
from kombu import Connection

MAX_MESSAGES = 16
"""For each queue. A message only wakes a worker, which finds its jobs in the database."""
MAX_WAKE_UPS = 8
"""Fewer, so that a backlog of scans leaves room for upkeep."""
RECONNECT: dict[str, Any] = {"interval_start": 1, "interval_step": 0}


class FastReconnection(Connection):
    def ensure_connection(self, *arguments: Any, **options: Any) -> Any:
        """Kombu's pauses grow to 30 seconds, and Celery has no setting for them."""
        return super().ensure_connection(*arguments, **RECONNECT | options)


class Messaging(AMQP):
    Connection = FastReconnection


class App(Celery):
    def send_task(self, name: str, *arguments: Any, **options: Any) -> Any:
        """The scheduler's messages pass here too."""
        queue = self.amqp.router.route({}, name)["queue"]
        with self.connection_or_acquire() as connection:
            waiting = queue.bind(connection.default_channel).queue_declare().message_count
        if waiting >= (MAX_WAKE_UPS if name == "triage.tasks.work" else MAX_MESSAGES):
            return None
        return super().send_task(name, *arguments, **options)


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "triage.config.settings")

app = App("triage", amqp=Messaging, include=["triage.tasks", "triage.operations.celery_signals"])
app.config_from_object("django.conf:settings", namespace="CELERY")
