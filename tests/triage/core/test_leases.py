from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from tests.support.factories import make_scan
from triage.core import jobs, leases
from triage.feedback import learning
from triage.intake import pipeline
from triage.models import Export, Job, JobKind, LearningRun, Priority


@pytest.fixture(params=[Job, Export, LearningRun])
def rows(request, site, admin):
    fields = {
        Job: {"scan": make_scan(site)},
        Export: {"site": site, "user": admin},
        LearningRun: {"site": site, "started_by": admin},
    }
    request.param.objects.create(**fields[request.param])
    return request.param.objects.order_by("pk")


def set_this_hosts_clock(monkeypatch, hours):
    # With SQLite there is only one host.
    if connection.vendor == "postgresql":
        wrong = timezone.now() + timedelta(hours=hours)
        monkeypatch.setattr(timezone, "now", lambda: wrong)


def test_a_lease_passes_on_only_once_it_has_expired(rows, monkeypatch):
    monkeypatch.setattr(rows.model, "LEASE", timedelta(minutes=30))
    first = leases.claim(rows)
    set_this_hosts_clock(monkeypatch, 1)
    assert leases.claim(rows) is None
    rows.update(due_at=leases.now())
    second = leases.claim(rows)
    assert (second.attempts, leases.held(second).count(), leases.held(first).count()) == (2, 1, 0)


def test_a_host_with_a_wrong_clock_fails_no_learning_run(site, admin, monkeypatch):
    monkeypatch.setattr(LearningRun, "LEASE", timedelta(minutes=30))
    run = LearningRun.objects.create(site=site, started_by=admin)
    states = []

    def learn(_):
        set_this_hosts_clock(monkeypatch, 3)
        learning.fail_abandoned()
        states.append(LearningRun.objects.get(pk=run.pk).state)

    monkeypatch.setattr(learning, "_learn", learn)
    set_this_hosts_clock(monkeypatch, -1)
    learning.run_next()
    assert states == ["running"]


def test_every_kind_of_job_has_a_handler():
    assert set(pipeline.HANDLERS) == set(JobKind)


def test_a_scan_has_one_job_of_each_kind_and_each_runs_its_own_code(site, monkeypatch):
    scans, ran = [make_scan(site), make_scan(site)], []

    def run(group, _):
        ran.append([job.kind for job in jobs.finish_all(group)])

    for kind in ("score", "other"):
        monkeypatch.setitem(pipeline.HANDLERS, kind, pipeline.Handler(run, pytest.fail))
        for scan in scans:
            Job.objects.create(scan=scan, kind=kind, priority=Priority.BULK)
    with pytest.raises(IntegrityError), transaction.atomic():
        Job.objects.create(scan=scans[0])
    while pipeline.run_next():
        pass
    assert ran == [["score", "score"], ["other"], ["other"]]
