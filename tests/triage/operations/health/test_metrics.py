import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import OperationalError, connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from tests.support.factories import eye, make_scan, receive, run_jobs, with_token, zipped
from tests.support.health_checks import SCRAPER
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.core import jobs, metrics
from triage.models import AuditEntry, Job, Measurement
from triage.operations.health import timings
from triage.worklist import scoring

RULES = Path(__file__).parents[4] / "docs/operating/alerts.yml"


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer é", "Basic only"])
@pytest.mark.parametrize("token", ["", "only"])
def test_nothing_opens_without_the_token(client, settings, header, token):
    settings.METRICS_TOKEN = token
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_the_token_is_good_for_nothing_else_and_scraping_is_not_audited(client, admin, scrape):
    as_admin = {"Authorization": f"Bearer {users.issue_token(COMMAND_LINE, admin)}"}
    entries = AuditEntry.objects.count()
    assert scrape()["up database"] == 1
    assert client.get("/metrics", headers=as_admin).status_code == 401
    assert AuditEntry.objects.count() == entries
    assert client.get("/api/v1/status/", headers=SCRAPER).status_code == 401


def test_a_scan_is_timed_from_its_upload(worker_model, site, scrape):
    upload = receive(site, zipped(eye()))
    upload.received_at -= timedelta(minutes=10)
    upload.save()
    assert scrape()["queue_depth clinic scoring"] == 1
    run_jobs()
    found = scrape()
    assert found["queue_depth clinic scoring"] == 0
    assert found["upload_to_ranked_seconds_bucket 300.0 clinic"] == 0
    assert found["upload_to_ranked_seconds_bucket 900.0 clinic"] == 1
    assert (
        0 < found["scoring_seconds_sum clinic"] < 600 < found["upload_to_ranked_seconds_sum clinic"]
    )
    assert timings.recent()[0].half_within_seconds == 900


def test_retries_and_failures_are_counted(
    site, scrape, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(scoring, "assess", lambda *_: 1 / 0)
    monkeypatch.setattr(jobs, "RETRY_AFTER", timedelta(0))
    Job.objects.create(scan=make_scan(site))
    with django_capture_on_commit_callbacks(execute=True):
        run_jobs()
    found = scrape()
    assert (found["job_retries_total scan"], found["job_failures_total scan"]) == (2, 1)
    assert (found["recent_failures scans"], found["scoring_seconds_count clinic"]) == (1, 0)


def test_requests_go_by_route_name_and_overdue_scans_by_tier(site, admin, scrape):
    scan = make_scan(site, 9, received_at=timezone.now() - timedelta(hours=25))
    make_scan(site, 1, received_at=scan.received_at)
    for path in (f"/api/v1/scans/{scan.pk}/", "/api/v1/scans/0/", "/Secret-Patient/"):
        with_token(admin).get(path)
    found = scrape()
    assert {name: n for name, n in found.items() if name.startswith("http_responses")} == {
        "http_responses_total api:scan 2xx": 1,
        "http_responses_total api:scan 4xx": 1,
        "http_responses_total other 4xx": 1,
    }
    assert found["http_request_seconds_count api:scan"] == 2
    assert (found["overdue_scans flagged"], found["overdue_scans low"]) == (1, 0)


@pytest.mark.django_db
@given(
    st.lists(st.lists(st.floats(-1, 1000) | st.sampled_from([0.5, 1, 300]), max_size=5), max_size=4)
)
def test_what_many_processes_save_adds_up(batches):
    Measurement.objects.all().delete()
    for batch in batches:
        for seconds in batch:
            metrics.SCORING.observe(seconds, "bulk")
        metrics.unsaved.save()
    every = [seconds for batch in batches for seconds in batch]
    parts = timings.totals(hour=metrics.ALL_TIME)["scoring_seconds"]["bulk"]
    for bound, count in timings.buckets(metrics.SCORING, parts):
        assert count == sum(seconds <= bound for seconds in every)
    assert parts["sum"] == pytest.approx(sum(max(seconds, 0) for seconds in every))


def test_counts_wait_out_an_outage(scrape):
    def fail(*_):
        raise OperationalError

    metrics.RETRIES.count("scan")
    with (
        connection.execute_wrapper(
            lambda run, sql, *rest: (fail if "INSERT" in sql else run)(sql, *rest)
        ),
        pytest.raises(OperationalError),
    ):
        metrics.unsaved.save()
    assert scrape()["job_retries_total scan"] == 1


def test_yesterdays_timings_go_but_stay_in_the_totals(scrape, monkeypatch):
    metrics.SCORING.observe(100, "bulk")
    metrics.unsaved.save()
    later = metrics.this_hour() + 25
    monkeypatch.setattr(metrics, "this_hour", lambda: later)
    metrics.SCORING.observe(1, "bulk")
    assert scrape()["scoring_seconds_sum bulk"] == 101
    assert [one.mean_seconds for one in timings.recent()] == [1]
    assert set(Measurement.objects.values_list("hour", flat=True)) == {0, later}


def test_the_example_rules_use_only_metrics_that_exist(client, scrape):
    client.get("/sign-in/")
    offered = {name.split()[0] for name in scrape()}
    assert set() < set(re.findall(r"oct_triage_(\w+)", RULES.read_text())) <= offered
