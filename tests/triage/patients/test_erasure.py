from datetime import timedelta
from uuid import uuid4

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from scoring.volume import Identity
from tests.scoring.readers import dicom_files as dicom
from tests.support.erasure import GONE, STAYS, erase, everything, files, imported
from tests.support.factories import eye, make_scan, receive, run_jobs, signed_in, with_token, zipped
from triage import models, storage
from triage.audit import COMMAND_LINE
from triage.core import jobs
from triage.errors import Conflict
from triage.intake.dicom import spool
from triage.models import AuditEntry, Erasure, Job, Patient, ReceivedObject, Scan, Upload
from triage.operations import installation
from triage.patients import corrections, erasure, erasure_rows, identities
from triage.storage import deletion

DELETED = {
    "ExportedEye",
    *("Patient", "Scan", "Score", "Review", "Mark", "Draft", "FollowUp", "Job", "Assignment"),
    *("Correction", "Resolution", "Upload", "UploadItem", "ReceivedObject", "Result"),
    *("Withdrawal", "Examination", "MeasurementEdit"),
}
EMPTIED = {
    *("Patient.merged_into", "Resolution.became", "UploadItem.scan", "Scan.superseded_by"),
    *("Scan.score", "Scan.first_score", "Scan.review", "Scan.examination", "Review.examination"),
    *("Review.amends", "Review.score", "Result.replaces", "Result.review", "Result.score"),
}
NO_PATIENT_DATA = {
    *("Sighting", "RefittedHeads"),
    *("Site", "User", "ApiToken", "AuditEntry", "Erasure", "Workflow"),
    *("ScoringModel", "Activation", "LearningRun", "Threshold", "Proposal"),
    *("Stream", "Day", "ProgrammeDay", "Export", "Heartbeat", "Measurement"),
}


def test_every_model_is_erased_or_known_to_hold_no_patient_data():
    """Given a new model, check that erasing reaches its rows and files, and list it above."""
    reached, emptied, waiting = set(), set(), [Patient, Upload]
    while waiting:
        if (model := waiting.pop()) not in reached:
            reached.add(model)
            for key in erasure_rows.references(model):
                if erasure_rows.is_owned(key):
                    waiting.append(key.model)
                else:
                    emptied.add(f"{key.model.__name__}.{key.name}")
    assert {model.__name__ for model in reached} == DELETED
    assert emptied == EMPTIED
    own = apps.get_app_config("triage").get_models()
    assert {model.__name__ for model in own} == DELETED | NO_PATIENT_DATA


def test_nothing_is_left_and_the_trail_still_verifies(transactional_db, home, site, admin, verify):
    imported(site, eye(2, identity=STAYS))
    others, client = files(home), with_token(admin)
    entry = {
        "line": 2,
        "file": "eye-0",
        "patient_id": "Zq-4471",
        "eye": "",
        "date": "",
        "label": "",
    }
    imported(site, eye(identity=GONE), name="Zyxwv.zip", manifest=[entry])
    imported(site, eye(identity=GONE, localizer=None), name="Again Zyxwv.zip")
    imported(site, eye(3, identity=Identity("Zq-4417", "Zyxwv Qrstu")))
    typo = Scan.objects.get(patient__identifier="Zq-4417")
    corrections.correct(admin, COMMAND_LINE, typo.pk, reason="Zyxwv rang", patient_id="Zq-4471")
    scan = Scan.objects.filter(patient__identifier="Zq-4471").first()
    for decision in ("normal", "abnormal"):
        fields = {"decision": decision, "note": "Zyxwv is worried"}
        assert client.post(f"/api/v1/scans/{scan.pk}/reviews/", fields).status_code == 201
    for model, fields in [
        (models.Draft, {"scan": typo, "reader": admin, "content": {"note": "Zyxwv"}}),
        (models.Mark, {"review": scan.reviews.last(), "slice": 0, "box": [0, 0, 1, 1]}),
        (models.Assignment, {"scan": scan, "site": site, "patient_ref": scan.patient_id}),
    ]:
        model.objects.create(**fields)
    assert models.FollowUp.objects.exists()
    head = verify()[1].split()[-1]

    assert erase(admin, scan.patient).status_code == 204

    assert not any(word in everything() for word in ("zq-44", "zyxwv", "qrstu", "1950, 1, 2"))
    assert files(home) == others
    counts = {name: getattr(models, name).objects.count() for name in DELETED}
    kept = {"Patient", "Scan", "Score", "Examination", "Upload", "UploadItem"}
    assert counts == {name: int(name in kept) for name in DELETED}
    assert verify("--head", head)[0] == 0
    entry = AuditEntry.objects.get(action="patient.erase")
    assert (entry.actor, entry.patient_ref, entry.details["scans"]) == ("admin", scan.patient_id, 2)
    assert "Asked in writing" in signed_in(admin).get(f"/audit/?patient={scan.patient_id}").text
    if connection.vendor == "sqlite":
        database = connection.settings_dict["NAME"]
        for path in database.parent.glob(f"{database.name}*"):
            assert b"Zyxwv" not in path.read_bytes()


def test_a_shared_upload_loses_its_file_but_not_its_other_patients(home, site, admin, verify):
    volumes = eye(identity=GONE), eye(2, identity=STAYS)
    upload = imported(site, *volumes, name="Zyxwv_and_others.zip", extra={"Qrstu.png": b"bad"})
    assert "also holds other patients" in signed_in(admin).get(erase_page(site)).text
    assert erase(admin, site.patients.get(identifier="Zq-4471")).status_code == 204
    upload.refresh_from_db()
    assert not storage.exists(storage.original_name(upload.checksum))
    assert upload.needs_attention
    assert sorted(upload.items.values_list("result", flat=True)) == ["imported", "refused"]
    assert not any(word in everything() for word in ("zq-44", "zyxwv", "qrstu"))
    assert site.scans.get().patient.identifier == "Kept-1"
    assert verify()[0] == 0
    assert "erased with one of its patients" in signed_in(admin).get(f"/uploads/{upload.pk}/").text


def erase_page(site):
    return f"/patients/{site.patients.get(identifier='Zq-4471').pk}/erase/"


def test_another_site_keeps_its_copy_of_the_same_file(home, site, other_site, admin, verify):
    content = zipped(eye(identity=GONE))
    for one in (site, other_site):
        receive(one, content)
    run_jobs()
    assert erase(admin, site.patients.get()).status_code == 204
    assert (site.scans.count(), other_site.scans.count(), verify()[0]) == (0, 1, 0)


def test_merged_records_go_and_another_person_with_the_same_id_stays(home, site, admin):
    names = ("Zyxwv Qrstu", "Zyxwv Married", "Other Person")
    for seed, name in enumerate(names, 1):
        imported(site, eye(seed, identity=Identity("Same-1", name)))
    first, second, third = site.patients.order_by("pk")
    identities.resolve(admin, COMMAND_LINE, second.pk, same_as=first.pk, reason="Zyxwv married")
    assert erase(admin, second).status_code == 204
    assert list(site.patients.values_list("pk", "held")) == [(third.pk, False)]
    assert (Upload.objects.count(), "zyxwv" in everything()) == (1, False)


def test_objects_that_wait_in_the_spool_go(home, site, admin, tmp_path):
    for identifier in ("Zq-4471", "Kept-1"):
        (tmp_path / "object").write_bytes(dicom.encoded(dicom.tomography(PatientID=identifier)))
        assert spool.store(site, "DEVICE", uuid4(), tmp_path / "object")
    assert erase(admin, make_scan(site, patient_id="Zq-4471").patient).status_code == 204
    kept = ReceivedObject.objects.get()
    assert (kept.patient_identifier, files(home)) == (
        "Kept-1",
        {home / storage.spool_name(kept.file)},
    )


def test_a_file_that_was_sent_under_their_id_but_never_read_goes(home, site, admin):
    receive(site, b"not a scan", patient_id="Zq-4471")
    patient = make_scan(site, patient_id="Zq-4471").patient
    assert "still to be read" in erase(admin, patient).json()["detail"]
    run_jobs()
    assert erase(admin, patient).status_code == 204
    assert (files(home), Upload.objects.count()) == (set(), 0)


def test_it_waits_for_work_that_would_write_them_back(site, admin):
    scan = make_scan(site)
    Job.objects.create(scan=scan)
    jobs.claim()
    with pytest.raises(Conflict, match="being scored"):
        erasure.erase(COMMAND_LINE, scan.patient, "Asked")
    Job.objects.update(due_at=timezone.now())
    site.runs.create(started_by=admin, state="running")
    assert erase(admin, scan.patient).status_code == 409
    assert Scan.objects.exists()


def test_a_scan_that_only_waits_to_be_tried_again_is_no_obstacle(site):
    Job.objects.create(scan=(scan := make_scan(site)))
    jobs.retry_later(jobs.claim())
    erasure.erase(COMMAND_LINE, scan.patient, "Asked")
    assert not Job.objects.exists()


@pytest.mark.postgresql
def test_a_host_whose_clock_is_ahead_still_sees_work_in_progress(site, monkeypatch):
    Job.objects.create(scan=(scan := make_scan(site)))
    jobs.claim()
    ahead = timezone.now() + timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: ahead)
    with pytest.raises(Conflict, match="being scored"):
        erasure.erase(COMMAND_LINE, scan.patient, "Asked")


@pytest.mark.parametrize("reason", ["", " ", "Mr qrstu asked", "See Zq-4471"])
def test_the_reason_is_needed_and_may_not_name_them(site, admin, reason):
    scan = make_scan(site, patient_id="Zq-4471", name="QRSTU^ZYXWV")
    assert erase(admin, scan.patient, reason).status_code == 400
    signed_in(admin).post(erase_page(site), {"reason": reason, "confirmed": "on"})
    assert (Scan.objects.count(), Erasure.objects.count()) == (1, 0)


def test_files_that_a_crash_left_go_at_the_next_start(transactional_db, home, site, monkeypatch):
    scan = make_scan(site, 9, images=True)
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "remove", lambda: None)
        erasure.erase(COMMAND_LINE, scan.patient, "Asked")
    assert files(home)
    installation.prepare()
    assert not files(home) - {home / "setup.lock"}
