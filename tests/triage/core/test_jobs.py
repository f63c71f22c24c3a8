import errno
import sqlite3
import subprocess
from datetime import timedelta

import psycopg
import pytest
from django.db import IntegrityError, OperationalError, connection
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.factories import eye, make_scan, receive, signed_in, zipped
from triage import storage
from triage.accounts import sessions
from triage.core import jobs, leases
from triage.core.outages import FULL, NO_DATABASE, OutageError, outage
from triage.errors import StoreUnavailable
from triage.intake import decoding, pipeline
from triage.models import Job, Priority, Scan
from triage.worklist import scoring


def let_time_pass():
    Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def caused_by(cause, kind=OperationalError):
    error = kind()
    error.__cause__ = cause
    return error


def from_sqlite(statement):
    with pytest.raises(sqlite3.Error) as raised:
        sqlite3.connect(":memory:").executescript(statement)
    return caused_by(raised.value)


@pytest.fixture
def job(site):
    return Job.objects.create(scan=make_scan(site))


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, ""), FULL),
        (from_sqlite("PRAGMA max_page_count=1; CREATE TABLE a (b)"), FULL),
        (caused_by(psycopg.errors.DiskFull()), FULL),
        (caused_by(psycopg.errors.AdminShutdown()), NO_DATABASE),
        (caused_by(psycopg.OperationalError()), NO_DATABASE),
        (FileNotFoundError(errno.ENOENT, ""), None),
        (from_sqlite("SELECT * FROM nowhere"), None),
        (caused_by(psycopg.errors.ProgramLimitExceeded()), None),
        (caused_by(psycopg.errors.UniqueViolation(), IntegrityError), None),
    ],
)
def test_only_what_waiting_can_cure_is_an_outage(error, cause):
    assert outage(error) == cause


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, ""), StoreUnavailable("S3 is down.")])
def test_a_long_outage_costs_no_attempt_and_does_not_spin(site, worker_model, monkeypatch, error):
    receive(site, zipped(eye()))
    for step in ("save_pixels", "save_maps"):
        with monkeypatch.context() as patch:
            patch.setattr(storage, step, raising(error))
            for _ in range(leases.MAX_ATTEMPTS + 1):
                began = timezone.now()
                with pytest.raises(OutageError):
                    pipeline.run_next()
                assert Job.objects.get().due_at > began + jobs.RETRY_AFTER / 2
                assert Job.objects.get().attempts == 0
                let_time_pass()
        pipeline.run_next()
    assert Scan.objects.get().score


def test_a_job_is_handed_back_once_the_database_returns(job, worker_model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "assess", raising(OperationalError()))
        patch.setattr(jobs, "postpone", raising(OperationalError()))
        with pytest.raises(OutageError):
            pipeline.run_next()
    assert Job.objects.get().attempts == 1
    pipeline.run_next(batch="none")
    assert Job.objects.get().attempts == 0


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(["claim", "release", "retry_later"]), st.integers(0, 9))))
def test_only_the_newest_claim_ever_holds_a_job(job, steps):
    claims, valid = [], None
    for step, which in [("claim", 0), *steps]:
        if step == "claim":
            let_time_pass()
            claims.append(valid := jobs.claim())
        else:
            getattr(jobs, step)(actor := claims[which % len(claims)])
            valid = None if actor is valid else valid
        assert [jobs.is_held(claim) for claim in claims] == [claim is valid for claim in claims]


def test_only_a_process_that_died_on_this_machine_is_not_waited_for(job):
    with subprocess.Popen(["true"]) as dead:
        pass
    jobs.claim()
    for holder in (leases.new_holder(), f"elsewhere:1:{dead.pid}:0"):
        Job.objects.update(holder=holder, due_at=timezone.now() + timedelta(hours=1))
        jobs.free_abandoned()
        assert jobs.claim() is None
    Job.objects.update(holder=f"{leases.machine_prefix()}{dead.pid}:0")
    jobs.free_abandoned()
    assert jobs.claim().attempts == 2


def test_a_host_whose_clock_is_ahead_delays_no_job_and_takes_no_lease(job, monkeypatch):
    ahead = timezone.now() + timedelta(hours=1)
    Job.objects.update(due_at=ahead)
    assert jobs.claim()
    # With SQLite there is only one host.
    if connection.vendor == "postgresql":
        monkeypatch.setattr(timezone, "now", lambda: ahead)
    assert jobs.claim() is None


def test_an_upload_that_gets_further_each_time_is_not_given_up(site, worker_model, monkeypatch):
    upload, read = receive(site, zipped(*[eye(seed, slices=2) for seed in range(6)])), decoding.read

    def two_more(upload):
        last = upload.items.count() + 1
        for position, found in enumerate(read(upload)):
            yield found
            if position == last:
                raise ValueError

    monkeypatch.setattr(decoding, "read", two_more)
    for _ in range(4):
        let_time_pass()
        pipeline.run_next(upload=upload)
    upload.refresh_from_db()
    assert (upload.state, upload.items.count()) == ("done", 6)


def test_a_worker_stops_reading_an_upload_that_another_has_taken(site, monkeypatch):
    upload, read = receive(site, zipped(eye(1), eye(2))), decoding.read

    def overtaken(upload):
        for found in read(upload):
            yield found
            Job.objects.filter(upload=upload).update(holder=leases.new_holder())

    monkeypatch.setattr(decoding, "read", overtaken)
    pipeline.run_next()
    assert upload.items.count() == 1


@pytest.mark.parametrize("accept", ["text/html", "*/*"])
def test_a_page_names_an_outage(reader, monkeypatch, accept):
    client = signed_in(reader)
    client.raise_request_exception = False
    monkeypatch.setattr(sessions, "seconds_left", raising(OperationalError("Secret")))
    response = client.get("/", headers={"Accept": accept})
    assert (response.status_code, response["Retry-After"]) == (503, "5")
    assert NO_DATABASE in response.text
    assert ("<h1>" in response.text) == (accept == "text/html")
    monkeypatch.setattr(sessions, "seconds_left", raising(ValueError("Secret")))
    assert client.get("/").status_code == 500


def test_a_group_that_was_handed_back_does_not_form_again(site):
    for _ in range(3):
        Job.objects.create(scan=make_scan(site), priority=Priority.BULK)
    first = jobs.claim()
    companions = jobs.claim_batch(first)
    jobs.postpone(first, *companions)
    let_time_pass()
    assert (len(companions), jobs.claim_batch(jobs.claim())) == (2, [])
