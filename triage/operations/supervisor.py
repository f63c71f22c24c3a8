"""Running the web server, the workers and the scheduler as one command."""

import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]
from django.db import connection

from scoring.errors import InputError
from triage.core import queue
from triage.operations import processes

STOP_SECONDS = 8
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
POLL_SECONDS = 0.2
LONGEST_PAUSE_SECONDS = 5
STABLE_SECONDS = 60
MOST_WEB_FAILURES = 5


@contextmanager
def listening(port: int, host: str = "127.0.0.1") -> Iterator[socket.socket]:
    """Bound by the parent, so a busy port gives a clear error and restarts keep the socket."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot use port {port} of {host}; choose another with --port. {error}"
        ) from error
    with listener:
        yield listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


class Child:
    """A supervised process. It restarts at once if killed, and backs off if it keeps failing."""

    running: subprocess.Popen[bytes]
    started: float
    due: float | None

    def __init__(self, process: processes.Process) -> None:
        self.process = process
        self.failures = 0
        self._start()

    def keep_running(self) -> None:
        status, now = self.running.poll(), time.monotonic()
        if status is None:
            return
        if self.due is None:
            was_stopped = status == 0 or -status in (signal.SIGKILL, *STOP_SIGNALS)
            was_stable = now - self.started > STABLE_SECONDS
            self.failures = 0 if was_stopped or was_stable else self.failures + 1
            self.due = now + min(self.failures / 2, LONGEST_PAUSE_SECONDS)
        if now >= self.due:
            self._start()

    def _start(self) -> None:
        self.started = time.monotonic()
        self.due = None
        self.running = subprocess.Popen(
            self.process.arguments,
            cwd=processes.FOLDER,
            env=self.process.environment,
            stdin=subprocess.DEVNULL,
            # Logs go to standard error; this is only Celery's chatter.
            stdout=subprocess.DEVNULL,
            pass_fds=self.process.descriptors,
            preexec_fn=_follow_parent,
        )


def run(listener: socket.socket, *own_commands: str) -> None:
    """Start again whatever dies, until a signal says to stop."""
    wanted = [
        processes.web(listener),
        *map(processes.background, processes.BACKGROUND),
        *map(processes.own_command, own_commands),
    ]
    received: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: received.append(number))
    queue.send(queue.LOAD_MODEL)
    queue.wake()
    connection.close()
    children = [Child(process) for process in wanted]
    try:
        while not received:
            for child in children:
                child.keep_running()
            if children[0].failures >= MOST_WEB_FAILURES:
                raise InputError(
                    f"The web server failed to start {MOST_WEB_FAILURES} times in a row, "
                    "so everything has stopped. Its own error is above."
                )
            time.sleep(POLL_SECONDS)
    finally:
        _stop([child.running for child in children])


def _follow_parent() -> None:
    """Runs in each child: ignore Ctrl-C during start-up, and stop if the parent dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_pdeathsig("SIGTERM")


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            # Its job's lease will lapse, and the next start takes the job up.
            child.kill()
            child.wait()
