"""Celery hooks that give every worker and scheduler a heartbeat and our log format."""

import logging
import os
import signal
from typing import Any

from billiard.util import get_logger
from celery import signals

from triage.config import logs
from triage.core import heartbeats, metrics

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@signals.setup_logging.connect
def keep_our_logging(**_: Any) -> None:
    """With this connected, Celery sets up none of its own."""
    pool: logging.Logger = get_logger()
    pool.handlers, pool.propagate = [], True
    pool.setLevel(logging.ERROR)


@signals.celeryd_after_setup.connect
def start_worker(instance: Any, **_: Any) -> None:
    """Runs in the pool's parent, which no job keeps busy, before it connects to the broker."""
    # The pool's helper process has no logging, and would print this when a worker is killed.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:semaphore_tracker")
    _start(*instance.app.amqp.queues.consume_from)


@signals.beat_init.connect
def start_scheduler(**_: Any) -> None:
    _start(heartbeats.SCHEDULER)
    for number in STOP_SIGNALS:
        signal.signal(number, _stop_once)


def _stop_once(*_: object) -> None:
    """Ctrl-C arrives twice, from the terminal and `serve`. The second must not abort shutdown."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise SystemExit


@signals.worker_process_shutdown.connect
def save_measurements(**_: Any) -> None:
    """A pool's child skips `atexit`."""
    if metrics.unsaved.chore:
        metrics.unsaved.chore.stop()


def _start(*duties: str) -> None:
    logs.name_process("+".join(sorted(duties)))
    beating = heartbeats.Pulse(duties).start()
    # It takes no new job from then on, however long it needs to finish one and exit.
    signals.worker_shutting_down.connect(lambda **_: beating.stopping.set(), weak=False)
    logging.getLogger(__name__).info("Started.")
