import pytest

from scoring.volume import Identity
from tests.scoring.readers import build
from tests.scoring.readers.forms import FORMS
from tests.support.factories import eye, make_scan, run_jobs, signed_in, with_token
from tests.support.identities import ONE, REASON, TWO, scan_of, send, trail
from triage.models import AuditEntry, Job, Patient, Scan
from triage.worklist import scoring


@pytest.fixture
def clash(site):
    return scan_of(site, 1, ONE), scan_of(site, 2, TWO)


def test_one_person_is_merged_and_the_other_spelling_is_remembered(site, admin, post, clash):
    one, two = clash
    listed = with_token(admin).get("/api/v1/patients/held/").json()["results"]
    assert [(row["name"], row["scans"]) for row in listed] == [
        (ONE.name, [one.pk]),
        (TWO.name, [two.pk]),
    ]
    merged = post(f"patients/{two.patient_id}/resolve", same_as=one.patient_id).json()
    assert (merged["name"], merged["held"], len(merged["scans"])) == (ONE.name, False, 2)
    assert scan_of(site, 3, TWO).patient == one.patient
    assert scan_of(site, 2, TWO) == two
    assert post(f"patients/{one.patient_id}/resolve", same_as=two.patient_id).status_code == 409
    assert "patient.merge" in trail()
    assert not any(secret in trail() for secret in ("Secret", "Test", "'007'"))


@pytest.mark.parametrize("new_id", ["", "008"])
def test_two_people_stay_apart_and_a_bare_id_is_held_again(site, post, clash, new_id):
    one, two = clash
    apart = post(f"patients/{two.patient_id}/resolve", same_as=None, patient_id=new_id).json()
    assert (apart["patient_id"], apart["scans"]) == (new_id or "007", [two.pk])
    assert scan_of(site, 3, TWO).patient_id == apart["id"]
    assert scan_of(site, 4, ONE).patient_id == one.patient_id
    assert not Patient.objects.filter(held=True).exists()
    bare = scan_of(site, 5, Identity("007")).patient
    assert (bare.held, bare.scans.count()) == (True, 1)


def test_a_record_cannot_be_merged_into_another_id_or_without_an_answer(site, post, clash):
    path = f"patients/{clash[0].patient_id}/resolve"
    assert post(path, same_as=make_scan(site, patient_id="9").patient_id).status_code == 409
    assert post(path).status_code == post(path, same_as=None, reason=" ").status_code == 400


def test_a_correction_is_audited_and_survives_the_file_being_sent_again(site, admin, post):
    scan = scan_of(site, 1, ONE, eye="R")
    path = f"scans/{scan.pk}/corrections"
    fixed = post(path, patient_id="008", eye="L", version=scan.version).json()
    assert (fixed["patient_id"], fixed["eye"]) == ("008", "L")
    assert post(path, eye="R", version=scan.version).status_code == 409
    assert post(path, eye="L").status_code == 400
    again = scan_of(site, 1, ONE, eye="R")
    assert (again, again.eye, again.patient.identifier) == (scan, "L", "008")
    [kept] = with_token(admin).get(f"/api/v1/{path}/").json()
    assert (kept["reason"], kept["former_patient_id"], kept["former_eye"]) == (REASON, "007", "R")
    assert AuditEntry.objects.get(action="scan.correct").details["correction"] == kept["id"]
    assert not any(secret in trail() for secret in ("Secret", "Test", "'008'"))


def test_a_slip_cannot_file_an_eye_under_someone_else(site, post):
    scan = scan_of(site, 1, ONE)
    make_scan(site, patient_id="008", name="Other")
    refused = post(f"scans/{scan.pk}/corrections", patient_id="008", name=ONE.name)
    assert refused.status_code == 409
    assert scan_of(site, 2, ONE).patient == scan.patient
    assert not Patient.objects.filter(held=True).exists()


def test_correcting_the_only_scan_of_a_held_record_lifts_the_hold(admin, clash):
    form = {"patient_id": "008", "name": TWO.name, "eye": "", "reason": REASON, "version": 1}
    assert signed_in(admin).post(f"/scans/{clash[1].pk}/correct/", form).status_code == 302
    assert not Patient.objects.filter(held=True).exists()


@pytest.mark.parametrize("order", [1, -1])
def test_one_eye_in_several_formats_is_one_scan_with_all_that_is_known(site, order):
    forms = ["PNG stack", "TIFF pages", "DICOM", "DICOM, JPEG 2000"][::order]
    items = [send(site, build.zipped(FORMS[form](eye().pixels))) for form in forms]
    assert [item.result for item in items] == ["imported"] + ["duplicate"] * 3
    scan = Scan.objects.get()
    assert (scan.patient.identifier, scan.eye) == ("007", "R")
    other = send(site, build.zipped(FORMS["PNG stack"](eye().pixels)), patient_id="008")
    assert other.result == "imported"
    assert f"Scan {scan.pk} has the same images" in other.message


def test_a_reader_can_have_a_failed_scan_scored_again(site, reader, worker_model):
    scan = scan_of(site, 1, ONE)
    Job.objects.all().delete()
    scoring.fail(scan, "the disk was full")
    assert b"Try scoring again" in signed_in(reader).get(f"/scans/{scan.pk}/").content
    signed_in(reader).post(f"/scans/{scan.pk}/retry/")
    run_jobs()
    scan.refresh_from_db()
    assert (scan.failure, scan.score is None) == ("", False)
    assert with_token(reader).post(f"/api/v1/scans/{scan.pk}/retry/").status_code == 409
