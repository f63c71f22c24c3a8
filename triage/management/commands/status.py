import sys
from collections.abc import Iterator

from django.core.management.base import BaseCommand, CommandParser
from django.template.defaultfilters import filesizeformat

from triage.core import heartbeats
from triage.operations.health import probes, status
from triage.operations.health.wording import bound, depth, span, timing


class Command(BaseCommand):
    help = "Say whether workers, database, broker and storage are well. Exits 0 if all are."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--here",
            choices=(*heartbeats.QUEUES, heartbeats.SCHEDULER),
            help="ask only whether this host has such a process alive",
        )

    def handle(self, *, here: str | None, **_: object) -> None:
        is_well, lines = _here(here) if here else _everything()
        self.stdout.write("\n".join(lines))
        if not is_well:
            sys.exit(1)


def _here(duty: str) -> tuple[bool, list[str]]:
    if (state := probes.states(probes.DATABASE)["database"]) != "ok":
        return False, [f"The database is {state}."]
    is_alive = heartbeats.is_served_here(duty)
    name = duty if duty == heartbeats.SCHEDULER else f"{duty} worker"
    return is_alive, [f"{'A' if is_alive else 'No'} {name} is alive on {heartbeats.HOST}."]


def _everything() -> tuple[bool, list[str]]:
    now = status.report()
    verdict = [f"{problem.fault} {problem.remedy}" for problem in now.problems] or ["All is well."]
    return now.is_well, [*verdict, "", *(f"{name:<26}{text}" for name, text in _rows(now))]


def _rows(now: status.Status) -> Iterator[tuple[str, str]]:
    for name, state in now.parts.items():
        yield name.capitalize(), state
    if now.free_bytes is not None:
        yield "Free disk", filesizeformat(now.free_bytes).replace("\xa0", " ")
    for queue in now.queues:
        yield f"{queue.name.capitalize()} workers", str(queue.workers)
        for line in queue.lines:
            oldest = f", the oldest for {span(line.oldest_seconds)}" if line.waiting else ""
            yield f"  {line.priority or 'jobs'} waiting", depth(line.waiting) + oldest
    for one in now.processes:
        state = "alive" if one.is_alive else f"dead, last heard {span(one.silent_seconds)} ago"
        duties = ", ".join(one.duties)
        yield f"Process {one.pid} ", f"{duties} on {one.host}, {one.version}: {state}"
    if now.failures:
        yield "Failed in 24 hours", ", ".join(f"{kind} {n:,}" for kind, n in now.failures.items())
    for took in now.timings:
        half, most = bound(took.half_within_seconds), bound(took.most_within_seconds)
        text = f"mean {span(took.mean_seconds)}, half within {half}, 95% within {most}"
        yield f"{timing(took.name)}, {took.priority}", text
