"""What Prometheus reads. All but `up` is the whole installation's, whichever host answers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import inf

from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector

from triage import __version__
from triage.core import metrics
from triage.models import Priority, Scan, Site, Tier
from triage.operations.health import status, timings
from triage.worklist import policy
from triage.worklist.ranking import COUNT_LIMIT

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
PREFIX = "oct_triage_"
# These start at zero, or Prometheus would miss their first rise.
KINDS, PRIORITIES = ("scan", "upload"), tuple(map(str.lower, Priority.names))
STORED = {
    metrics.RANKED: PRIORITIES,
    metrics.SCORING: PRIORITIES,
    metrics.FAILURES: KINDS,
    metrics.RETRIES: KINDS,
    metrics.OUTAGES: KINDS,
    metrics.REQUESTS: (),
    metrics.RESPONSES: (),
}


class Installation(Collector):
    def collect(self) -> Iterator[Family]:
        now = status.report()
        yield _gauge("info", "The release that answered", "version", {__version__: 1})
        yield _gauge("problems", "How many the status page lists", "", {"": len(now.problems)})
        up = {name: state == "ok" for name, state in now.parts.items()}
        yield _gauge("up", "Whether this web process can use it", "part", up)
        if up["database"]:
            yield from _state(now)
            yield from _stored()


def exposition() -> bytes:
    return generate_latest(Installation())


def _state(now: status.Status) -> Iterator[Family]:
    lines = {f"{q.name} {line.priority or 'all'}": line for q in now.queues for line in q.lines}
    depths = {labels: line.waiting for labels, line in lines.items()}
    yield _gauge("queue_depth", "Jobs that are due", "queue priority", depths)
    ages = {labels: line.oldest_seconds or 0 for labels, line in lines.items()}
    yield _gauge("queue_age_seconds", "The oldest due job's wait", "queue priority", ages)
    stalled = {queue.name: queue.is_stalled for queue in now.queues}
    yield _gauge("queue_stalled", "Its workers are alive and take nothing", "queue", stalled)
    workers = {queue.name: queue.workers for queue in now.queues}
    yield _gauge("workers_alive", "With a recent heartbeat", "queue", workers)
    yield _gauge("schedulers_alive", "With a recent heartbeat", "", {"": now.schedulers or 0})
    yield _gauge("recent_failures", "In the last day", "kind", now.failures)
    yield _gauge("overdue_scans", "Open past their deadline", "tier", _overdue())
    rooms = [now.free_bytes, *(one.free_bytes for one in now.processes if one.is_alive)]
    if known := [room for room in rooms if room is not None]:
        yield _gauge("disk_free_bytes", "On the host with least", "", {"": min(known)})


def _overdue() -> dict[str, int]:
    by_site = policy.of_sites(Site.objects.values_list("pk", flat=True))
    now, found = timezone.now(), {}
    for tier in Tier:
        alike = defaultdict(list)
        for site, workflow in by_site.items():
            alike[workflow.deadline(tier)].append(site)
        scans = Scan.objects.filter(is_open=True, tier=tier)
        late = (scans.filter(site__in=alike[span], received_at__lte=now - span) for span in alike)
        found[tier.name.lower()] = min(sum(one[:COUNT_LIMIT].count() for one in late), COUNT_LIMIT)
    return found


def _stored() -> Iterator[Family]:
    totals = timings.totals(hour=metrics.ALL_TIME)
    for metric, always in STORED.items():
        name, own = PREFIX + metric.name, totals[metric.name]
        series = [(labels, own.get(labels, {})) for labels in sorted({*always, *own})]
        if metric.bounds:
            histogram = HistogramMetricFamily(name, metric.help, labels=metric.labels)
            for labels, parts in series:
                rising = [(_le(top), count) for top, count in timings.buckets(metric, parts)]
                histogram.add_metric(labels.split(), rising, parts.get("sum", 0))
            yield histogram
        else:
            counter = CounterMetricFamily(name, metric.help, labels=metric.labels)
            for labels, parts in series:
                counter.add_metric(labels.split(), parts.get("", 0))
            yield counter


def _le(bound: float) -> str:
    return "+Inf" if bound == inf else str(float(bound))


def _gauge(name: str, meaning: str, labels: str, values: Mapping[str, float]) -> Family:
    """Label names, and the values of each sample's, are separated by spaces."""
    family = GaugeMetricFamily(PREFIX + name, meaning, labels=labels.split())
    for own, value in values.items():
        family.add_metric(own.split(), value)
    return family
