"""Running the web server, the workers and the scheduler as one command."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]
from django.conf import settings
from django.db import connection

from scoring.errors import InputError
from triage import tasks

STOP_SECONDS = 8
LONGEST_PAUSE_SECONDS = 30
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
CELERY = ["celery", "--quiet", "--app=triage.config.celery"]
WORKER = [*CELERY, "worker", "--loglevel=warning"]
# Its process is replaced after a run, which gives the memory of training back.
LEARNER = [*WORKER, "--queues=learning", "--hostname=learning@%h", "--max-memory-per-child=400000"]


@contextmanager
def listening(port: int) -> Iterator[socket.socket]:
    """Bound here, so that a busy port is a plain message and outlives a restart of the server."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot use port {port}; choose another with --port. {error}") from error
    with listener:
        yield listener


def address(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}/"


def run(listener: socket.socket, *own_commands: str) -> None:
    """Start again whatever dies, until a signal says to stop."""
    web = [
        "gunicorn",
        "triage.config.wsgi",
        f"--bind=fd://{listener.fileno()}",
        "--workers=2",
        "--threads=8",
        "--preload",
        "--graceful-timeout=3",
        "--log-level=warning",
        "--no-control-socket",
    ]
    commands = [web, WORKER, LEARNER, [*CELERY, "beat"]]
    commands += [["django", name] for name in own_commands]

    def start(command: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-m", *command],
            # So that they import this very code, wherever the command was typed.
            cwd=Path(__file__).parent.parent,
            env={**os.environ, "OCT_TRIAGE_HOME": str(settings.HOME)},
            stdin=subprocess.DEVNULL,
            # Logs go to standard error; this is only Celery's chatter.
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()] if command is web else [],
            preexec_fn=_follow_parent,
        )

    received: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: received.append(number))
    tasks.send(tasks.load_model.name)
    tasks.wake()
    connection.close()
    children = [start(command) for command in commands]
    # A child that keeps dying waits ever longer, so that it does not take the cores from the rest.
    pauses, not_before = [0.5] * len(commands), [0.0] * len(commands)
    try:
        while not received:
            time.sleep(0.5)
            for index, child in enumerate(children):
                lived = time.monotonic() - not_before[index]
                if child.poll() is not None and lived >= 0 and not received:
                    pause = 1 if lived > LONGEST_PAUSE_SECONDS else 2 * pauses[index]
                    pauses[index] = min(pause, LONGEST_PAUSE_SECONDS)
                    not_before[index] = time.monotonic() + pauses[index]
                    children[index] = start(commands[index])
    finally:
        _stop(children)


def _follow_parent() -> None:
    """A child stops when we say or when we die, and takes no Ctrl-C while it is starting."""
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
