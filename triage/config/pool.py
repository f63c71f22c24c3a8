"""Celery's prefork pool, but quicker to notice a process that died during a task."""

from typing import Any

from celery.concurrency import asynpool, prefork

POLL_SECONDS = 0.5


class FastCheckingPool(asynpool.AsynPool):
    @property
    def timers(self) -> dict[Any, float]:
        """Until the pool notices, the dead task keeps the worker from taking another message."""
        return dict.fromkeys(super().timers, POLL_SECONDS)


class TaskPool(prefork.TaskPool):
    Pool = FastCheckingPool
