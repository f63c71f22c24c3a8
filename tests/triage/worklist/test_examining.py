"""Examining scans with the real examiner: as they are scored, and long after."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from scoring.examiner.heads import Heads
from scoring.examiner.release import examiner_digest
from scoring.phantom import Finding
from tests.support.factories import (
    eye,
    make_examination,
    make_scan,
    receive,
    run_jobs,
    with_token,
    zipped,
)
from tests.support.feedback import decide
from tests.support.programme import configure, start_closing
from tests.triage.worklist.test_urgency import CONCERNS, WET
from triage import storage, tasks
from triage.audit import COMMAND_LINE
from triage.feedback import reviewed_cases
from triage.inference import registry
from triage.intake import pipeline
from triage.models import AuditEntry, Examination, Job, JobKind, Scan, Tier
from triage.patients import erasure
from triage.storage import examinations
from triage.worklist import backfill, scoring


def scored(site, volume):
    receive(site, zipped(volume))
    run_jobs()
    return Scan.objects.latest("pk")


def forget_examination(scan):
    """As if an earlier release had scored it, and found it low."""
    Scan.objects.filter(pk=scan.pk).update(
        **dict.fromkeys(("band", "lowest_band"), "low"),
        examination=None,
        examination_state="due",
        urgent_rank=None,
        tier=Tier.LOW,
    )
    storage.delete(examinations.name(scan.examination))
    Examination.objects.all().delete()


def closed_unread(site, reader):
    start_closing(reader, site)
    configure(site, low_sample_percent=1)
    scans = (make_scan(site, 0, examination_state="due") for _ in range(9))
    return next(scan for scan in scans if not scan.is_open)


@pytest.mark.parametrize("side", ["L", None])
def test_scoring_stores_what_the_examiner_says(site, reader, home, worker_model, side):
    volume = eye(slices=13, eye=side)
    scan = scored(site, volume)
    expected = worker_model.examine(scoring.load_volume(scan))
    shown = with_token(reader).get(f"/api/v1/scans/{scan.pk}/").json()
    assert shown["findings"] == pytest.approx(expected.findings, abs=1e-4)
    assert (shown["thickness"], shown["fovea"]) == (expected.thickness, list(expected.fovea))
    assert shown["thickness"]["S1"] > 200
    assert (shown["thickness"]["N1"] is None) == (side is None)
    assert scan.examination.right_eye_thickness["N1"] > 200
    assert shown["volumes_nl"] == expected.volumes_nl
    np.testing.assert_array_equal(examinations.load_layers(scan.examination), expected.layers)
    np.testing.assert_array_equal(examinations.load_labels(scan.examination), expected.labels)


def test_its_file_is_verified_and_erased(site, admin, home, verify):
    scan = scored(site, eye())
    scan.edits.create(examination=scan.examination, grader=admin)
    decide(admin, scan, "normal")
    path = home / examinations.name(scan.examination)
    assert verify()[0] == 0
    path.write_bytes(path.read_bytes()[:-100])
    assert f"The examination of scan {scan.pk} is damaged" in verify()[1]
    erasure.erase(COMMAND_LINE, scan.patient, "Asked")
    assert not path.exists()
    assert not Examination.objects.exists()


def test_a_sites_own_heads_are_used_if_they_suit_the_examiner(site, home):
    scan, model, shipped = scored(site, eye()), registry.active_model(site.pk), Heads.shipped()
    eager = replace(shipped, biases=shipped.biases + 100).to_bytes()
    for examiner, is_urgent in [("another", False), (examiner_digest(), True)]:
        site.refitted_heads.create(model=model, examiner=examiner, weights=eager)
        Job.objects.create(scan=scan)
        run_jobs()
        scan.refresh_from_db()
        assert scan.is_urgent == is_urgent
    assert scan.examinations.count() == 2
    assert scored(site, eye(2)).is_urgent


def test_an_idle_worker_examines_stored_scans_and_a_wet_one_rises(site, home):
    scan = scored(site, eye(1, Finding.CYSTS, 13))
    forget_examination(scan)
    tasks.work()
    scan = Scan.objects.get()
    assert (scan.tier, scan.band, scan.examination_state) == (Tier.URGENT, "flagged", "")
    assert examinations.load_labels(scan.examination).any()
    assert not backfill.queue_some()


def test_undecided_scans_go_first_and_new_work_before_them(site, reader, home, monkeypatch):
    monkeypatch.setattr(backfill, "QUEUED_AT_ONCE", 1)
    unread = closed_unread(site, reader)
    Scan.objects.exclude(pk=unread.pk).update(examination_state="")
    waiting, decided = (make_scan(site, 9, examination_state="due") for _ in range(2))
    decide(reader, decided, "abnormal")
    while backfill.queue_some():
        pass
    assert [job.scan for job in Job.objects.order_by("pk")] == [waiting, unread, decided]
    receive(site, b"new")
    assert pipeline.run_next().kind == JobKind.DECODE


@pytest.mark.parametrize(("found", "band"), [*CONCERNS, (None, "borderline"), ({}, "low")])
def test_an_eye_that_closed_unread_reopens_unless_it_is_still_low(site, reader, found, band):
    scan = closed_unread(site, reader)
    backfill.record(scan.pk, None if found is None else make_examination(scan, **found))
    scan.refresh_from_db()
    assert (scan.band, scan.is_open) == (band, band != "low")
    assert AuditEntry.objects.latest("pk").details["reopened"] == scan.is_open
    decide(reader, scan, "abnormal")
    assert scan not in reviewed_cases.read_in_full(scan.stream), "The sample stands for it."


def test_a_decided_scan_is_measured_and_otherwise_left_alone(site, reader):
    scan = make_scan(site, 1, examination_state="due")
    decide(reader, scan, "normal")
    before = Scan.objects.values().get()
    backfill.record(scan.pk, found := make_examination(scan, **WET))
    changes = {"examination_id": found.pk, "examination_state": ""}
    assert Scan.objects.values().get() == before | changes


def test_a_failed_examination_is_missing_and_is_not_tried_for_ever(site, reader, home):
    scan = scored(site, eye())
    forget_examination(scan)
    storage.delete(storage.pixels_name(scan.pixels_checksum))
    assert backfill.queue_some()
    while Job.objects.update(due_at=timezone.now() - timedelta(seconds=1)):
        run_jobs()
    assert not backfill.queue_some()
    shown = with_token(reader).get(f"/api/v1/scans/{scan.pk}/").json()
    assert (shown["urgent"], shown["thickness"], shown["findings"]) == (None, None, None)
    assert shown["band"] != "low"
    assert Scan.objects.get().opinion == "Could not be measured."
