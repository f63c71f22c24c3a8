from datetime import date, datetime

import numpy as np
import pytest

from scoring.volume import Identity
from tests.support.factories import eye, receive, zipped
from triage import storage
from triage.intake import decoding, pipeline
from triage.models import AuditEntry, Job, Patient, Scan
from triage.worklist import scoring

FIRST = Identity("007", "Test, One", date(1950, 1, 2))


def decoded(site, content, **options):
    upload = receive(site, content, **options)
    pipeline.run_next(upload=upload)
    upload.refresh_from_db()
    return upload


def results(upload):
    return [item.result for item in upload.items.all()]


def test_a_scan_is_stored_as_the_file_gave_it(site):
    volume = eye(identity=FIRST, eye="L", acquired_at=datetime(2024, 3, 31, 2, 30))
    content = zipped(volume)
    upload = decoded(site, content)
    scan = Scan.objects.get()
    stored = scoring.load_volume(scan)
    with storage.open(storage.original_name(upload.checksum)) as original:
        assert original.read() == content
    assert np.array_equal(stored.pixels, volume.pixels)
    assert (stored.eye, stored.acquired_at) == ("L", volume.acquired_at)
    assert stored.spacing.row_mm == pytest.approx(volume.spacing.row_mm, rel=0.01)
    assert (scan.patient.identifier, scan.patient.birth_date) == ("007", FIRST.birth_date)
    assert (upload.state, upload.needs_attention, Job.objects.get().scan) == ("done", False, scan)


def test_every_series_of_an_upload_is_accounted_for(site):
    upload = decoded(site, zipped(eye(1), eye(2), eye(1), extra={"bad/a.xml": "<HEDX><BODY>"}))
    assert sorted(results(upload)) == ["duplicate", "imported", "imported", "refused"]
    assert upload.items.get(result="refused").message
    assert upload.needs_attention


@pytest.mark.parametrize("identity", [FIRST, Identity()])
def test_the_same_scan_twice_is_one_scan(site, identity):
    decoded(site, zipped(eye(identity=identity)))
    again = decoded(site, zipped(eye(identity=identity), extra={"Thumbs.db": "x"}))
    assert (results(again), Patient.objects.count()) == (["duplicate"], 1)
    assert again.items.get().scan == Scan.objects.get()


def test_the_same_images_under_another_id_or_eye_are_kept_and_pointed_out(site):
    first = decoded(site, zipped(eye(eye="R")), patient_id="A").items.get().scan
    for other_eye, patient_id in [("R", "B"), ("L", "A")]:
        item = decoded(site, zipped(eye(eye=other_eye)), patient_id=patient_id).items.get()
        assert (item.result, item.scan.patient.identifier) == ("imported", patient_id)
        assert "has the same images" in item.message
        assert item.scan != first


def test_another_site_learns_nothing_from_sending_the_same_scan(site, other_site):
    decoded(site, zipped(eye(identity=FIRST)))
    item = decoded(other_site, zipped(eye(identity=FIRST))).items.get()
    assert (item.result, item.message, item.scan.patient.site) == ("imported", "", other_site)


def test_two_people_with_one_id_are_held_apart_and_still_scored(site):
    other = Identity("007", "Test, Two", FIRST.birth_date)
    upload = decoded(site, zipped(eye(1, identity=FIRST), eye(2, identity=other)))
    assert [patient.held for patient in Patient.objects.all()] == [True, True]
    assert "Identity held" in upload.items.last().message
    assert Job.objects.filter(scan__isnull=False).count() == 2
    trail = str(list(AuditEntry.objects.values_list("actor", "details")))
    assert "Test" not in trail
    assert "scan.zip" not in trail


def test_a_second_attempt_carries_on_where_the_first_broke_off(site, monkeypatch):
    read = decoding.read

    def breaks_off(*arguments, **options):
        yield next(read(*arguments, **options))
        raise MemoryError

    upload = receive(site, zipped(eye(1), eye(2)))
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "read", breaks_off)
        pipeline.run_next()
    assert results(upload) == ["imported"]
    list(decoding.steps(Job.objects.get(upload=upload), upload))
    assert results(upload) == ["imported", "imported"]
