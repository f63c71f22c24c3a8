"""Trying the database, storage and broker, in bounded time even if one of them hangs."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from triage import storage
from triage.config.celery import app

PATIENCE_SECONDS = 2
FRESH_SECONDS = 1

logger = logging.getLogger(__name__)


class Behind(Exception):
    """The database lacks a migration of this release."""


class Probe:
    """One try at a time, whose answer all callers share, so that none can pile up threads."""

    def __init__(self, name: str, attempt: Callable[[], object]) -> None:
        self.name, self.attempt = name, attempt
        self.lock, self.thread = threading.Lock(), threading.Thread()
        self.began = self.ended = float("-inf")
        self.found = "ok"

    def start(self) -> None:
        with self.lock:
            if not self.thread.is_alive() and time.monotonic() - self.ended >= FRESH_SECONDS:
                self.began = time.monotonic()
                self.thread = threading.Thread(target=self._run, daemon=True)
                self.thread.start()

    def state(self) -> str:
        with self.lock:
            thread, left = self.thread, self.began + PATIENCE_SECONDS - time.monotonic()
        thread.join(max(left, 0))
        return "not answering" if thread.is_alive() else self.found

    def _run(self) -> None:
        found = "ok"
        try:
            self.attempt()
        except Exception as error:
            found = "not migrated" if isinstance(error, Behind) else "failing"
            if found != self.found:
                logger.warning("The %s is %s: %s", self.name, found, error)
        finally:
            connection.close()
        self.found, self.ended = found, time.monotonic()


def states(*probes: Probe) -> dict[str, str]:
    """Each is `ok`, `failing`, `not answering` or `not migrated`."""
    for probe in probes:
        probe.start()
    return {probe.name: probe.state() for probe in probes}


def _try_database() -> None:
    # One that is ahead passes, so that old and new hosts can overlap in an upgrade.
    if not _newest_migrations() <= MigrationRecorder(connection).applied_migrations().keys():
        raise Behind


@cache
def _newest_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.leaf_nodes())


def _try_storage() -> None:
    # Uploads pass through here on their way to any store.
    with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR, buffering=0) as file:
        file.write(b"ok")
    # The check asks the database too, whose faults are not the store's.
    with suppress(Error):
        storage.check()


def _try_broker() -> None:
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)


DATABASE = Probe("database", _try_database)
STORAGE = Probe("storage", _try_storage)
BROKER = Probe("broker", _try_broker)
