import errno
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from tests.support.factories import eye, make_scan, receive, run_jobs, zipped
from tests.support.server import eventually
from triage import storage
from triage.core import jobs, leases
from triage.intake import decoding, pipeline
from triage.models import AuditEntry, Job, Scan, Score, Tier
from triage.worklist import scoring


def let_time_pass():
    Job.objects.update(due_at=timezone.now())


def exhaust_attempts():
    for _ in range(leases.MAX_ATTEMPTS):
        let_time_pass()
        run_jobs()


@pytest.fixture
def waiting(worker_model, site):
    """A scan that is decoded and not yet scored."""
    receive(site, zipped(eye()))
    pipeline.run_next()
    return Scan.objects.get()


def test_the_stored_result_is_the_models(waiting, worker_model):
    run_jobs()
    waiting.refresh_from_db()
    expected = worker_model.assess(scoring.load_volume(waiting))
    assert waiting.score.value == pytest.approx(expected.score)
    assert waiting.band == expected.band
    assert waiting.score.model.digest == worker_model.manifest.digest
    maps = storage.load_stack(storage.maps_name(waiting.score))
    cold = worker_model.manifest.map_scale[0]
    assert np.array_equal(maps, np.where(expected.maps < cold, -np.inf, expected.maps))
    assert not Job.objects.exists()


def test_a_worker_that_lost_its_lease_adds_no_second_score(waiting):
    slow = jobs.claim()
    assert jobs.claim() is None
    let_time_pass()
    run_jobs()
    scoring.assess(slow)
    assert Score.objects.count() == AuditEntry.objects.filter(action="scan.score").count() == 1


def test_a_scan_that_always_kills_its_worker_goes_to_a_person(waiting):
    for _ in range(leases.MAX_ATTEMPTS):
        assert jobs.claim()
        let_time_pass()
    run_jobs()
    waiting.refresh_from_db()
    assert (waiting.band, waiting.tier, waiting.is_open) == ("ungradable", Tier.UNGRADABLE, True)
    assert "the worker stopped" in waiting.reason


def test_a_failed_scan_is_scored_when_it_is_sent_again(waiting, site, worker_model, monkeypatch):
    assess = worker_model.assess
    with monkeypatch.context() as patch:
        patch.setattr(worker_model, "assess", lambda volume: replace(assess(volume), score=np.nan))
        exhaust_attempts()
    assert Scan.objects.get().failure
    receive(site, zipped(eye()))
    run_jobs()
    assert (Scan.objects.get().failure, Scan.objects.get().score) == ("", Score.objects.get())


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (ValueError("Secret-Patient"), "an unexpected ValueError"),
        (OSError(errno.EIO, "Input/output error"), "input/output error"),
    ],
)
def test_an_upload_that_keeps_failing_is_visible(site, monkeypatch, caplog, error, cause):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(decoding, "read", fail)
    upload = receive(site, b"x")
    exhaust_attempts()
    upload.refresh_from_db()
    assert (upload.state, upload.needs_attention) == ("failed", True)
    assert cause in upload.error
    assert cause in caplog.text
    assert "Secret-Patient" not in caplog.text


@pytest.mark.django_db(transaction=True)
def test_a_lease_is_renewed_while_the_work_runs(site, monkeypatch):
    monkeypatch.setattr(Job, "LEASE", timedelta(seconds=0.2))
    Job.objects.create(scan=make_scan(site))
    job = jobs.claim()
    first_end = Job.objects.get().due_at
    with leases.renewing(job):
        assert eventually(lambda: Job.objects.get().due_at > first_end)
