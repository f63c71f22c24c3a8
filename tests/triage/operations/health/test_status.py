from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from tests.support.factories import make_scan, make_user, receive, signed_in, with_token
from triage import audit
from triage.core import heartbeats, jobs, metrics
from triage.core.outages import OutageError
from triage.errors import StoreUnavailable
from triage.intake import pipeline
from triage.models import Action, Export, Heartbeat, Job, Priority, RunState
from triage.operations.health import backlog, status
from triage.worklist import scoring

STALLED = "The {} queue is stalled: a worker is alive, but gets nothing done."
BANNER = "No scoring worker is alive"


def ago(**time):
    return timezone.now() - timedelta(**time)


def queue_scan(site, priority=Priority.CLINIC, **time):
    return Job.objects.create(scan=make_scan(site), priority=priority, due_at=ago(**time))


def faults():
    return [problem.fault for problem in status.report().problems]


def test_all_is_well_on_the_page_and_in_the_api_and_command(pulses, admin, capsys):
    assert "All is well." in signed_in(admin).get("/status/").text
    assert with_token(admin).get("/api/v1/status/").json()["is_well"]
    call_command("status")
    assert capsys.readouterr().out.startswith("All is well.")


@pytest.mark.parametrize("duty", [*heartbeats.QUEUES, heartbeats.SCHEDULER])
def test_each_missing_process_is_named_with_its_remedy(pulses, duty):
    pulses[duty].end()
    (problem,) = status.report().problems
    assert problem.fault.startswith(f"No {duty} ")
    assert f"oct-triage run {duty}" in problem.remedy


def test_a_user_counts_only_their_own_sites_work(pulses, site, admin, stranger):
    receive(site, b"x")
    queue_scan(site, seconds=30)
    queue_scan(site, Priority.BULK, hours=2)
    Export.objects.create(site=site, user=admin)
    site.runs.create(started_by=admin, state=RunState.FAILED)
    audit.record(audit.WORKER, Action.SCAN_FAIL, scan=make_scan(site))

    own, other = (with_token(user).get("/api/v1/status/").json() for user in (admin, stranger))

    lines = [line for queue in own["queues"] for line in queue["lines"]]
    assert [line["waiting"] for line in lines] == [2, 1, 0, 1]
    assert 30 <= lines[0]["oldest_seconds"] < 7200 <= lines[1]["oldest_seconds"]
    assert own["failures"] == {"uploads": 0, "scans": 1, "learning": 1, "exports": 0}
    lines = [line for queue in other["queues"] for line in queue["lines"]]
    assert {(line["waiting"], line["oldest_seconds"]) for line in lines} == {(0, None)}
    assert set(other["failures"].values()) == {0}


def test_an_old_backlog_is_a_problem_only_while_nothing_gets_done(pulses, site):
    for _ in range(2):
        queue_scan(site, Priority.BULK, hours=5)
    assert faults() == [STALLED.format("scoring")]
    job = jobs.claim()
    assert faults() == []
    with metrics.attempt(job):
        jobs.finish(job)
    metrics.unsaved.save()
    assert faults() == []


def test_a_worker_that_an_outage_keeps_from_its_jobs_is_stalled(pulses, site, monkeypatch):
    def assess(*_):
        raise StoreUnavailable("It is down.")

    monkeypatch.setattr(scoring, "assess", assess)
    queue_scan(site, seconds=1)
    with pytest.raises(OutageError):
        pipeline.run_next()
    metrics.unsaved.save()
    assert faults() == [STALLED.format("scoring")]


def test_a_clinic_that_waits_behind_a_busy_worker_is_a_problem(pulses, site):
    for _ in range(2):
        queue_scan(site, minutes=16)
    jobs.claim()
    assert faults() == ["A clinic's scan has waited over 15 minutes."]


def test_an_export_may_wait_for_another_but_not_for_nothing(pulses, site, admin):
    Export.objects.create(site=site, user=admin, created_at=ago(minutes=5))
    assert faults() == [STALLED.format("exports")]
    Export.objects.create(site=site, user=admin, state=RunState.RUNNING)
    assert faults() == []


def test_a_workers_full_disk_is_named(pulses):
    Heartbeat.objects.filter(duties="scoring").update(host="gpu-2", free_bytes=10**6)
    assert faults() == ["The disk of gpu-2 is nearly full."]


def test_depth_is_counted_only_up_to_its_limit(pulses, site, monkeypatch):
    monkeypatch.setattr(backlog, "DEPTH_LIMIT", 2)
    for _ in range(3):
        queue_scan(site, seconds=1)
    assert backlog.lines("scoring")[0].waiting == 2


@pytest.mark.parametrize(("role", "url"), [("reader", "/worklist/"), ("uploader", "/uploads/")])
def test_those_who_wait_are_told_that_no_worker_is_alive(site, other_site, role, url):
    client = signed_in(make_user("someone", role, site))
    queue_scan(other_site, seconds=1)
    assert BANNER not in client.get(url).text
    queue_scan(site, seconds=1)
    assert BANNER in client.get(url).text
    heartbeats.Pulse(["scoring"]).beat()
    assert BANNER not in client.get(url).text


def test_readers_are_told_if_no_worker_is_left_to_apply_a_threshold(site, reader, stranger):
    make_scan(site, 6)
    assert not backlog.is_unattended(reader)
    site.streams.update(rebanded_to=1)
    assert (backlog.is_unattended(reader), backlog.is_unattended(stranger)) == (True, False)


def test_that_notice_costs_one_query_while_a_worker_lives(
    pulses, reader, django_assert_num_queries
):
    with django_assert_num_queries(1):
        assert not backlog.is_unattended(reader)
