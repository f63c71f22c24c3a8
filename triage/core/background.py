"""Repeating a database task, in a background thread or as a process's main loop."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from django.conf import settings
from django.db import close_old_connections, connection

from triage.errors import StoreUnavailable, cause_of

STOP_SECONDS = 2

logger = logging.getLogger(__name__)

# A child that inherits an open SQLite connection believes that it holds its parent's locks.
_connected = threading.Lock()
os.register_at_fork(
    before=_connected.acquire, after_in_parent=_connected.release, after_in_child=_connected.release
)


class PeriodicTask:
    def __init__(
        self, name: str, seconds: float, step: Callable[[], object], last: Callable[[], object]
    ) -> None:
        self.name, self.is_failing, self.stopping = name, False, threading.Event()
        self.thread = threading.Thread(target=self._run, args=(seconds, step, last), daemon=True)
        self.thread.start()
        atexit.register(self.stop)

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join(STOP_SECONDS)

    def _run(self, seconds: float, step: Callable[[], object], last: Callable[[], object]) -> None:
        self._try(step)
        while not self.stopping.wait(seconds):
            self._try(step)
        self._try(last)

    def _try(self, step: Callable[[], object]) -> None:
        """Each turn has a new connection, so a restarted database or a full disk is only a gap."""
        with _connected:
            try:
                step()
                self.is_failing = False
            except Exception as error:
                if not self.is_failing:
                    logger.warning("Could not save %s, and will try again: %s", self.name, error)
                self.is_failing = True
            finally:
                connection.close()


AFTER_FAILURE_SECONDS = 5


def run_forever(step: Callable[[], object], what: str) -> NoReturn:
    """A full disk, a lost share or a database that is down costs a delay, not the process."""
    while True:
        try:
            close_old_connections()
            step()
        except Exception as error:
            # An InputError here may quote a path.
            is_plain = isinstance(error, OSError | StoreUnavailable)
            cause = cause_of(error) if is_plain else type(error).__name__
            logger.error("%s failed, and will be tried again: %s.", what, cause)
            time.sleep(AFTER_FAILURE_SECONDS)
        time.sleep(min(max(settings.SETTLE_SECONDS / 10, 0.1), 2))
