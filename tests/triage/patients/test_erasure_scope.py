"""Erasure takes all that is the patient's, and nothing that is another's."""

import re
from datetime import date
from uuid import uuid4

import pytest

from tests.support.erasure import GONE, STAYS, erase, everything, imported
from tests.support.factories import eye, make_scan, receive, run_jobs, signed_in, with_token, zipped
from triage import storage
from triage.audit import COMMAND_LINE
from triage.intake import withdrawals
from triage.models import Patient, ReceivedObject, Upload, UploadItem
from triage.patients import corrections
from triage.patients.erasure_scope import ErasureScope
from triage.reports import results

DAY = date(2020, 1, 1)


def left():
    """With the text around each, to show where."""
    return re.findall(r".{0,80}(?:zq-?44|zyxwv|qrstu|1950, 1, 2).{0,40}", everything())


def is_stored(upload):
    return storage.exists(storage.original_name(upload.checksum))


def unread(site, name, **fields):
    """An upload that was refused, as a worker would leave it."""
    upload = receive(site, name.encode(), name, **fields)
    upload.job.delete()
    Upload.objects.filter(pk=upload.pk).update(state="done", needs_attention=True)
    upload.items.create(position=0, name=name, result="refused", message=f"{name} is not a scan.")
    return upload


def refile(admin, scan, person, reason="A slip"):
    fields = {"patient_id": person.patient_id, "name": person.name, "birth_date": person.birth_date}
    return corrections.correct(admin, COMMAND_LINE, scan.pk, reason=reason, **fields)


def test_the_owner_of_an_id_that_was_typed_by_mistake_keeps_their_upload(home, site, admin):
    theirs = unread(site, "scan.e2e", patient_id="Kept-1")
    misfiled = imported(site, eye(identity=GONE), patient_id="Kept-1")
    scan = refile(admin, site.scans.get(), GONE)
    assert erase(admin, scan.patient).status_code == 204
    assert list(Upload.objects.values_list("pk", "patient_identifier")) == [(theirs.pk, "Kept-1")]
    assert (is_stored(theirs), is_stored(misfiled), "zyxwv" in everything()) == (True, False, False)


def test_two_scans_under_one_wrong_id_do_not_take_each_other(home, site, admin):
    first, second = (imported(site, eye(seed), patient_id="Wrong-1") for seed in (1, 2))
    gone = refile(admin, first.items.get().scan, GONE)
    kept = refile(admin, second.items.get().scan, STAYS)
    assert erase(admin, gone.patient).status_code == 204
    assert (is_stored(first), is_stored(second), kept.corrections.count()) == (False, True, 1)


@pytest.mark.parametrize("is_reissued", [False, True])
def test_a_result_that_named_them_still_shows_as_superseded(home, site, admin, is_reissued):
    for seed in (1, 2):
        imported(site, eye(seed, identity=GONE))
    scan = site.scans.latest("pk")
    wrong, fields = scan.patient, {"decision": "abnormal", "note": "Rang Mr Qrstu"}
    assert with_token(admin).post(f"/api/v1/scans/{scan.pk}/reviews/", fields).status_code == 201
    first = results.export(COMMAND_LINE, scan.pk, "pdf").result
    scan = refile(admin, scan, STAYS, "Not Zyxwv's, but Other Person's")
    if is_reissued:
        results.export(COMMAND_LINE, scan.pk, "pdf")

    assert erase(admin, wrong).status_code == 204

    assert left() == []
    assert scan.corrections.get().reason == "Not (erased)'s, but Other Person's"
    page = signed_in(admin).get(f"/scans/{scan.pk}/result/").text
    assert ("The last result is superseded" in page) != is_reissued
    assert "The patient has changed" in page
    issued = results.export(COMMAND_LINE, scan.pk, "pdf")
    assert (issued.result.number, issued.result.replaces.uuid) == (2, first.uuid)
    assert "supersedes every earlier result" in issued.notice
    assert erase(admin, scan.patient).status_code == 204
    assert not Patient.objects.exists()


def test_withdrawn_and_redated_scans_leave_nothing(home, site, admin):
    for seed in (1, 2):
        imported(site, eye(seed, identity=GONE))
    own, misfiled = site.scans.order_by("pk")
    for scan in (own, misfiled):
        corrections.correct(admin, COMMAND_LINE, scan.pk, reason="Qrstu said", acquired_date=DAY)
        withdrawals.withdraw(admin, COMMAND_LINE, scan.pk, reason="Not Zyxwv")
    withdrawals.reinstate(admin, COMMAND_LINE, misfiled.pk, reason="It is Zq-4471's after all")
    refile(admin, misfiled, STAYS)
    assert erase(admin, own.patient).status_code == 204
    assert left() == []
    assert (site.scans.get(), misfiled.withdrawals.count()) == (misfiled, 2)
    assert signed_in(admin).get(f"/scans/{misfiled.pk}/correct/").status_code == 200


SPELLINGS = ("AB123", "ab123", "AB-123", "ab 123")


def sent_under(site, identifier):
    """An unread upload by each way of naming a patient, and an object that a sender left."""
    row = {"line": 2, "file": "x.e2e", "patient_id": identifier, "eye": "", "date": "", "label": ""}
    ReceivedObject.objects.create(
        site=site, association=uuid4(), file=uuid4().hex, patient_identifier=identifier
    )
    return [
        unread(site, "scan.e2e", patient_id=identifier),
        unread(site, "scan.e2e", manifest=[row]),
        unread(site, f"{identifier}.e2e"),
    ]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_their_id_may_be_spelt_another_way(home, site, admin, spelling):
    others = sent_under(site, "AB1234")
    for one in SPELLINGS:
        sent_under(site, one)
    assert erase(admin, make_scan(site, patient_id=spelling).patient).status_code == 204
    assert list(Upload.objects.filter(is_erased=False).order_by("pk")) == others
    assert ReceivedObject.objects.get().patient_identifier == "AB1234"


def test_a_spelling_that_may_be_a_held_patients_stays(home, site, admin):
    patient, _ = (make_scan(site, patient_id=one).patient for one in SPELLINGS[:2])
    _, others, unsure = (sent_under(site, one) for one in SPELLINGS[:3])
    assert set(ErasureScope.of(patient).unsure) == {unsure[0], unsure[2]}
    assert erase(admin, patient).status_code == 204
    assert list(Upload.objects.filter(is_erased=False).order_by("pk")) == others + unsure
    assert ReceivedObject.objects.count() == 2


def test_a_scan_sent_under_a_like_id_and_corrected_keeps_its_file(home, site, admin):
    imported(site, eye(1, identity=GONE))
    upload = imported(site, eye(2, identity=STAYS), patient_id="zq4471")
    refile(admin, upload.items.get().scan, STAYS)
    assert erase(admin, site.scans.earliest("pk").patient).status_code == 204
    assert is_stored(upload)


def test_a_placeholder_id_names_nobody(home, site, admin):
    others = sent_under(site, "UNKNOWN")
    patient = make_scan(site, patient_id="UNKNOWN").patient
    assert erase(admin, patient, "Unknown person").status_code == 204
    assert (list(Upload.objects.order_by("pk")), ReceivedObject.objects.count()) == (others, 1)


NAMES = {
    ("12", "Smith, John Paul"): (
        [
            *("John Smith.pdf", "SMITH_JOHN_2026-01-02_OD.e2e", "JohnSmith clinic.zip", "12.pdf"),
            *("clinic/smith, john/1.fda", "patient 12 OS.png", "Smith 12.pdf", "John P. Smith.pdf"),
        ],
        [
            *("123.pdf", "312.pdf", "IMG_12.png", "2026-12-01.zip", "slice 12.png", "ward 12.pdf"),
            *("Jane Smith.pdf", "John Smithson.pdf", "Smith.pdf", "Jo Smith and John Doe.zip"),
        ],
    ),
    ("AB-12", "Müller^May"): (
        ["ab-12.pdf", "x_AB-12_y.e2e", "Mueller May.pdf", "MU\u0308LLER.pdf", "may_muller.png"],
        ["AB-123.pdf", "AB-12-3.pdf", "CAB-12.pdf", "May clinic.zip", "Mayer.pdf"],
    ),
    ("204/117", "O'Brien, Иван"): (
        ["204/117/a.e2e", "O'Brien.pdf", "obrien ИВАН 2.pdf"],
        ["204/1170/a.e2e", "117.pdf", "Pat O'Brien.pdf"],
    ),
    ("54321", ""): (["scan 54321.dcm"], ["1.2.54321.7.dcm", "IMG_54321.jpg", "654321.pdf"]),
}


@pytest.mark.parametrize("person", NAMES)
def test_unread_uploads_go_if_named_after_them_and_nobody_else(home, site, admin, person):
    theirs, others = NAMES[person]
    make_scan(site, patient_id="AB-12-3", name="Smith, Jane")
    patient = make_scan(site, patient_id=person[0], name=person[1]).patient
    uploads = {name: unread(site, name) for name in theirs + others}
    assert erase(admin, patient).status_code == 204
    assert [name for name, upload in uploads.items() if is_stored(upload)] == others
    assert list(Upload.objects.order_by("pk").values_list("file_name", flat=True)) == others
    messages = UploadItem.objects.order_by("pk").values_list("message", flat=True)
    assert list(messages) == [f"{name} is not a scan." for name in others]


def test_a_name_that_two_patients_have_needs_the_id(home, site, admin):
    patient, _ = (make_scan(site, patient_id=one, name="Ann Lee").patient for one in "78")
    unsure, sure = unread(site, "Ann Lee.pdf"), unread(site, "Ann Lee 7.pdf")
    assert f"upload {unsure.pk}</a>" in signed_in(admin).get(f"/patients/{patient.pk}/erase/").text
    assert erase(admin, patient).status_code == 204
    assert (Upload.objects.get(), is_stored(unsure), is_stored(sure)) == (unsure, True, False)


def test_a_short_id_takes_nothing_from_another_patients_upload(home, site, admin):
    upload = unread(site, "12.png", patient_id="Kept-1")
    assert erase(admin, make_scan(site, patient_id="12").patient).status_code == 204
    assert (Upload.objects.get().file_name, is_stored(upload)) == ("12.png", True)


def test_a_short_id_is_not_one_of_many_numbered_files(home, site, admin):
    upload = imported(site, extra={f"{number}.e2e": b"bad" for number in (11, 12, 13)})
    assert erase(admin, make_scan(site, patient_id="12").patient).status_code == 204
    assert (upload.items.get(position=1).name, is_stored(upload)) == ("12.e2e", True)


def test_refused_and_skipped_parts_go_and_others_stay_in_sight(home, site, admin, verify):
    row = {"line": 2, "file": "Zyxwv Qrstu.png", "patient_id": "", "eye": "", "date": ""}
    going = [
        receive(site, b"%PDF-1.4", "Zyxwv Qrstu.pdf"),
        receive(site, zipped(extra={"Zq-4471.txt": b"a letter"})),
        receive(site, zipped(extra={"Qrstu Zyxwv.e2e": b"bad", "Ann Qrstu.e2e": b"bad"})),
        receive(site, zipped(eye(identity=STAYS), extra={"Zq-4471.png": b"bad"})),
    ]
    going += [receive(site, zipped(extra={"Qrstu Zyxwv.png": b"bad", "Bo Qrstu.png": b"bad"}))]
    listing = receive(site, zipped(eye(2, identity=STAYS)), manifest=[row | {"label": ""}])
    run_jobs()
    patient = make_scan(site, patient_id=GONE.patient_id, name=GONE.name, images=True).patient
    assert erase(admin, patient).status_code == 204
    assert (any(map(is_stored, going)), is_stored(listing)) == (False, True)
    assert not any(word in everything() for word in ("zq-44", "zyxwv"))
    assert list(Upload.objects.order_by("pk")) == [*going[2:], listing]
    page = signed_in(admin).get("/uploads/").text
    assert ("Ann Qrstu.e2e" in page, "Bo Qrstu.png" in page) == (True, True)
    assert (site.scans.count(), verify()[0]) == (2, 0)
