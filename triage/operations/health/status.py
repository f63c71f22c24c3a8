"""The one report behind the status page, its API, the command and the metrics."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.db.models.functions import Now

from triage.accounts import permissions
from triage.core import heartbeats
from triage.models import Heartbeat, Site, User
from triage.operations.health import backlog, probes, timings
from triage.operations.health.backlog import Line, Sites
from triage.operations.health.timings import Timing

CLINIC_WAIT_SECONDS = 15 * 60
WITHOUT = {
    "scoring": "Uploads are kept, but no new scan is ranked.",
    "learning": "No model can be learned.",
    "exports": "No export is made.",
}
REMEDIES = {
    "database": "Check that it runs, and DATABASE_URL. The log gives the cause.",
    "storage": "Scans cannot be stored. Check its room, its permissions and its settings.",
    "broker": "Uploads are kept, but workers are not woken. Check it, and CELERY_BROKER_URL.",
}


@dataclass(frozen=True)
class Problem:
    fault: str
    remedy: str


@dataclass(frozen=True)
class Process:
    duties: list[str]
    host: str
    pid: int
    version: str
    is_alive: bool
    silent_seconds: int
    free_bytes: int | None


@dataclass(frozen=True)
class Queue:
    name: str
    workers: int
    is_stalled: bool
    """Its workers are alive, and take nothing."""
    lines: list[Line]


@dataclass
class Status:
    """With no database, only `problems`, `parts` and `free_bytes` are known."""

    parts: dict[str, str]
    free_bytes: int | None
    problems: list[Problem] = field(default_factory=list)
    queues: list[Queue] = field(default_factory=list)
    schedulers: int | None = None
    processes: list[Process] = field(default_factory=list)
    failures: dict[str, int] = field(default_factory=dict)
    timings: list[Timing] = field(default_factory=list)

    @property
    def is_well(self) -> bool:
        return not self.problems


def report(user: User | None = None) -> Status:
    """Counts are of the user's sites, or with no user of all."""
    parts = probes.states(probes.DATABASE, probes.STORAGE, probes.BROKER)
    status = Status(parts, heartbeats.free_bytes())
    if parts["database"] == "ok":
        try:
            _fill(status, _sites_of(user))
        except (InterfaceError, OperationalError):
            status = Status(parts | {"database": "failing"}, status.free_bytes)
    status.problems = [*_queue_problems(status), *_other_problems(status)]
    return status


def _fill(status: Status, sites: Sites) -> None:
    beats = Heartbeat.objects.annotate(now=Now()).order_by("duties", "host", "pk")
    status.processes = [_process(beat, beat.now) for beat in beats]
    living = [duty for one in status.processes if one.is_alive for duty in one.duties]
    status.queues = [_queue(name, living.count(name), sites) for name in heartbeats.QUEUES]
    status.schedulers = living.count(heartbeats.SCHEDULER)
    status.failures, status.timings = backlog.recent_failures(sites), timings.recent()


def _sites_of(user: User | None) -> Sites:
    """None for a user of every site, whose counts then need no join."""
    sites = permissions.site_ids(user) if user else None
    return sites if sites is not None and Site.objects.exclude(pk__in=sites).exists() else None


def _process(beat: Heartbeat, now: datetime) -> Process:
    silence = now - beat.seen_at
    return Process(
        duties=beat.duties.split(),
        host=beat.host,
        pid=beat.pid,
        version=beat.version,
        is_alive=silence <= heartbeats.DEAD_AFTER,
        silent_seconds=max(0, int(silence.total_seconds())),
        free_bytes=beat.free_bytes,
    )


def _queue(name: str, workers: int, sites: Sites) -> Queue:
    lines = backlog.lines(name, sites)
    return Queue(name, workers, workers > 0 and backlog.is_stalled(name, lines), lines)


def _queue_problems(status: Status) -> Iterator[Problem]:
    for queue in status.queues:
        first = queue.lines[0]
        if not queue.workers:
            remedy = f"{WITHOUT[queue.name]} {_how_to_start(queue.name)}"
            yield Problem(f"No {queue.name} worker is alive.", remedy)
        elif queue.is_stalled:
            yield Problem(
                f"The {queue.name} queue is stalled: a worker is alive, but gets nothing done.",
                "Check the broker, the scheduler and that worker's log, then restart it.",
            )
        elif first.priority == "clinic" and (first.oldest_seconds or 0) > CLINIC_WAIT_SECONDS:
            yield Problem(
                f"A clinic's scan has waited over {CLINIC_WAIT_SECONDS // 60} minutes.",
                "Add a worker with `oct-triage run scoring`.",
            )
    if status.schedulers == 0:
        effect = "Interrupted work is not taken up again, and dashboards fall behind."
        yield Problem("No scheduler is alive.", f"{effect} {_how_to_start(heartbeats.SCHEDULER)}")


def _other_problems(status: Status) -> Iterator[Problem]:
    for name, state in status.parts.items():
        if state != "ok":
            remedy = "Run `oct-triage migrate`." if state == "not migrated" else REMEDIES[name]
            yield Problem(f"The {name} is {state}.", remedy)
    room = {one.host: one.free_bytes for one in status.processes if one.is_alive}
    for host, free in (room | {heartbeats.HOST: status.free_bytes}).items():
        if free is not None and free < settings.MAX_UPLOAD_BYTES:
            yield Problem(
                f"The disk of {host} is nearly full.",
                "The largest upload no longer fits. Make room where OCT_TRIAGE_HOME is.",
            )


def _how_to_start(duty: str) -> str:
    return f"Start one with `oct-triage run {duty}`, or restart `oct-triage serve`."
