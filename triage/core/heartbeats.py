"""Which workers and schedulers are alive. Times are the database's, as hosts' may differ."""

import os
import shutil
import socket
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet, Subquery
from django.db.models.functions import Now

from triage import __version__
from triage.core.background import PeriodicTask
from triage.models import Heartbeat

QUEUES = ("scoring", "learning", "exports")
SCHEDULER = "scheduler"
HOST = socket.gethostname()
BEAT_SECONDS = 4
DEAD_AFTER = timedelta(seconds=15)
FORGOTTEN_AFTER = timedelta(days=1)


class Pulse:
    """This process's heartbeat."""

    def __init__(self, duties: Iterable[str]) -> None:
        self.key, self.duties, self.host = uuid4(), " ".join(sorted(duties)), HOST

    def start(self) -> PeriodicTask:
        return PeriodicTask("the heartbeat", BEAT_SECONDS, self.beat, self.end)

    @transaction.atomic
    def beat(self) -> None:
        own, free = Heartbeat.objects.filter(key=self.key), free_bytes()
        if not own.update(seen_at=Now(), free_bytes=free):
            own.create(**vars(self), pid=os.getpid(), version=__version__, free_bytes=free)
        before_us = Q(seen_at__lt=Subquery(own.values("started_at")))
        replaced = before_us & Q(host=self.host, duties=self.duties) & _silent_for(DEAD_AFTER)
        Heartbeat.objects.filter(replaced | _silent_for(FORGOTTEN_AFTER)).delete()

    def end(self) -> None:
        Heartbeat.objects.filter(key=self.key).delete()


def living(duty: str) -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(~_silent_for(DEAD_AFTER), duties__regex=f"(^| ){duty}( |$)")


def is_served(queue: str) -> bool:
    return living(queue).exists()


def is_served_here(duty: str) -> bool:
    return living(duty).filter(host=HOST).exists()


def free_bytes() -> int | None:
    with suppress(OSError):
        return shutil.disk_usage(settings.HOME).free
    return None


def _silent_for(time: timedelta) -> Q:
    return Q(seen_at__lt=Now() - time)
