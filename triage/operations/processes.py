"""The command line of each process, for `serve` and `run` alike."""

import os
import socket
import sys
from pathlib import Path
from typing import NamedTuple, NoReturn

import joblib
from django.conf import settings

from scoring.errors import InputError

BACKGROUND = ("scoring", "scheduler", "exports", "learning")
# Python, gunicorn and Celery all import from the working folder first, so it must be the one
# that holds this code: a checkout, or site-packages.
FOLDER = Path(__file__).parents[2]
# Each thread keeps a database connection, and PostgreSQL allows 100 unless told otherwise.
MOST_WEB_WORKERS = 4
CELERY = ["celery", "--quiet", "--app=triage.config.celery"]
WORKER = [*CELERY, "worker", "--loglevel=warning", "--without-mingle", "--without-gossip"]
# Forked, which saves starting Django twice, and replaced after a big job to give memory back.
OCCASIONAL_WORKER = [*WORKER, "--pool-start-method=fork", "--max-memory-per-child=400000"]
# Their jobs can take hours, so stopping does not wait for one.
STOPS_AT_ONCE = {"REMAP_SIGTERM": "SIGQUIT"}


class Process(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]
    descriptors: tuple[int, ...] = ()

    def replace_this_one(self) -> NoReturn:
        for descriptor in self.descriptors:
            os.set_inheritable(descriptor, True)
        os.chdir(FOLDER)
        os.execve(sys.executable, self.arguments, self.environment)


def web(listener: socket.socket) -> Process:
    workers = _count("OCT_TRIAGE_WEB_WORKERS", min(max(joblib.cpu_count(), 2), MOST_WEB_WORKERS))
    arguments = [
        "gunicorn",
        "triage.config.wsgi",
        f"--bind=fd://{listener.fileno()}",
        f"--workers={workers}",
        f"--threads={_count('OCT_TRIAGE_WEB_THREADS', 8)}",
        "--preload",
        "--graceful-timeout=3",
        "--log-level=warning",
        "--no-control-socket",
    ]
    return _module(arguments)._replace(descriptors=(listener.fileno(),))


def background(name: str) -> Process:
    if name == "scheduler":
        return _module([*CELERY, "beat"])
    queue = [f"--queues={name}", f"--hostname={name}@%h"]
    # Unlike PyTorch, joblib sees a container's CPU limit.
    cores = joblib.cpu_count(only_physical_cores=True)
    if name == "scoring":
        return _module([*WORKER, *queue], **_threads(cores))
    return _module([*OCCASIONAL_WORKER, *queue], **_threads(max(cores // 2, 1)), **STOPS_AT_ONCE)


def own_command(name: str) -> Process:
    return _module(["django", name])


def _module(arguments: list[str], **environment: str) -> Process:
    # Django's checks import every view, which would double the time that a worker takes to start.
    shared = {"OCT_TRIAGE_HOME": str(settings.HOME), "CELERY_SKIP_CHECKS": "1"}
    return Process([sys.executable, "-m", *arguments], {**os.environ, **shared, **environment})


def _threads(default: int) -> dict[str, str]:
    return {"OMP_NUM_THREADS": str(_count("OMP_NUM_THREADS", default))}


def _count(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"{name} must be a whole number, 1 or more.")
    return int(text)
