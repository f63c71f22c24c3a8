"""The embedded broker: a folder for each queue, and a file for each message.

A lost message costs only the wait for the next sweep. So nothing is flushed, a damaged message is
dropped, and the folder may be deleted at any time.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import virtual
from kombu.utils import json

POLL_SECONDS = 0.02


class Channel(virtual.Channel):
    def _put(self, queue: str, message: Any, **_: Any) -> None:
        path = _folder(queue) / f"{time.time_ns()}-{os.getpid()}"
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(settings.HOME, "tmp", path.name)
        try:
            partial.write_text(json.dumps(message))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in _messages(queue):
            with suppress(FileNotFoundError, ValueError):
                content = path.read_bytes()
                # If several workers read the message, only one can delete it.
                path.unlink()
                return json.loads(content)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(_messages(queue))

    def _purge(self, queue: str) -> int:
        messages = _messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "folder"
    connection_errors = (OSError,)
    # Without an event loop Celery uses a pool that hangs for good if an idle process is killed.
    implements = virtual.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        loop.call_repeatedly(POLL_SECONDS, self._poll)

    def _poll(self) -> None:
        for channel in self.channels or ():
            with suppress(Empty):
                channel.drain_events()


def _folder(queue: str) -> Path:
    return Path(settings.HOME, "broker", queue)


def _messages(queue: str) -> list[Path]:
    """Oldest first."""
    try:
        return sorted(_folder(queue).iterdir())
    except FileNotFoundError:
        return []
