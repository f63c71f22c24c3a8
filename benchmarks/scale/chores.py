"""Times the worker's and admins' heavier work in one installation, and takes each back."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import django

django.setup()

from django.db import connection, transaction
from django.utils import timezone

from benchmarks.scale.eyes import CLOSING, PROGRAMME, STUDY
from benchmarks.scale.loading import execute, insert
from scoring.detectors.manifest import read_manifest
from triage import tasks
from triage.audit import COMMAND_LINE
from triage.core import jobs
from triage.feedback import auto_close_approval, model_activation, proposals, thresholds
from triage.inference import registry
from triage.models import Job, Priority, Scan, Site, Stream
from triage.patients import erasure
from triage.reports import programme
from triage.worklist import scoring, streams

Work = Callable[[], object]


def stream_of(site: int) -> Stream:
    return Stream.objects.filter(site=site).earliest("pk")


def after_a_decision(site: int, work: Work) -> Work:
    streams.note_change(Scan.objects.filter(site=site, is_open=True).earliest("received_at"))
    return work


def sweeping() -> Work:
    return lambda: jobs.claim() or scoring.queue_rescoring()


def claiming() -> Work:
    due = f"'{connection.ops.adapt_datetimefield_value(timezone.now())}'"
    source = f"{Scan._meta.db_table} WHERE site_id = {STUDY}"
    insert(Job, source, scan_id="id", priority=Priority.BULK.value, due_at=due)
    execute(f"ANALYZE {Job._meta.db_table}" if connection.vendor == "postgresql" else "SELECT 1")
    return lambda: jobs.claim_batch(jobs.claim())


def proposing() -> Work:
    return partial(proposals.propose, COMMAND_LINE, stream_of(PROGRAMME), proposals.Targets())


def activating_thresholds(site: int) -> Work:
    stream = stream_of(site)
    present = registry.threshold_in_force(stream)
    proposal = stream.proposals.create(
        present=present,
        **vars(proposals.Targets()),
        flagged=present.flagged * 0.95,
        borderline=present.borderline * 0.95,
        **dict.fromkeys(("reviews", "abnormal", "patients", "last_scan_ref"), 0),
        report={},
    )
    return partial(thresholds.activate, COMMAND_LINE, stream, proposal.pk)


def activating_model(site_id: int) -> Work:
    site, active = Site.objects.get(pk=site_id), registry.active_model(site_id)
    other = registry.register(replace(read_manifest(), digest="1" * 64))
    for model in (other, active):
        site.activations.create(model=model)
    return partial(model_activation.activate, COMMAND_LINE, site, other.digest)


def erasing() -> Work:
    patient = Scan.objects.filter(site=STUDY, is_open=True).earliest("received_at").patient
    return partial(erasure.erase, COMMAND_LINE, patient, "Consent was withdrawn.")


def chores() -> Iterator[tuple[str, Callable[[], Work]]]:
    yield "The sweep, with nothing to do", sweeping
    yield "Claiming jobs, with the whole study queued", claiming
    yield "Upkeep, with nothing new", lambda: tasks.keep_up
    for site in Site.objects.filter(pk__in=(PROGRAMME, STUDY)).order_by("pk"):
        figures = partial(programme.figures, site, at_once=True)
        yield f"Upkeep after a decision: {site}", partial(after_a_decision, site.pk, tasks.keep_up)
        yield f"Figures after a decision: {site}", partial(after_a_decision, site.pk, figures)
        yield f"Activating thresholds: {site}", partial(activating_thresholds, site.pk)
        yield f"Activating a model: {site}", partial(activating_model, site.pk)
    yield "Proposing thresholds", proposing
    yield "Erasing a patient", erasing
    closer = Site.objects.get(pk=CLOSING)
    yield (
        "Reopening all closed unread",
        lambda: partial(auto_close_approval.reopen, COMMAND_LINE, closer, None),
    )


def milliseconds(prepare: Callable[[], Work]) -> float:
    with transaction.atomic():
        work = prepare()
        started = time.perf_counter()
        work()
        transaction.set_rollback(True)
        return 1000 * (time.perf_counter() - started)


if __name__ == "__main__":
    for _ in range(20):
        tasks.keep_up()
    print(json.dumps({name: milliseconds(prepare) for name, prepare in chores()}))
    if connection.vendor == "postgresql":
        execute(f"VACUUM ANALYZE {Scan._meta.db_table}, {Job._meta.db_table}")
