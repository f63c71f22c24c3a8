"""A kept export is withdrawn when an eye in it changes."""

from datetime import date

import pytest
from django.db.models import F
from django.utils import timezone

from tests.support.exports import file_of, order, state
from tests.support.factories import make_scan, make_user, signed_in, with_token
from tests.support.feedback import decide, read_scan, use_model
from triage import storage
from triage.audit import COMMAND_LINE
from triage.feedback import auto_close_approval
from triage.models import ExportedEye, Patient
from triage.patients import corrections, identities, matching
from triage.reports import export_queue, export_requests, export_worker, result_files


@pytest.fixture
def scan(site, reader):
    yield read_scan(reader, site, 1, "normal", patient_id="P-1", name="Ann", images=True)
    for name in storage.names("exports/"):
        storage.delete(name)


def correct(scan, admin, **fields):
    corrections.correct(admin, COMMAND_LINE, scan.pk, reason="Slip", **fields)


def amend(scan, _=None):
    decide(scan.review.reader, scan, "abnormal", outcome="urgent_referral")


def merge(scan, admin):
    twin = matching.match(Patient(site=scan.site, identifier="P-1", name="Bea"))
    Patient.objects.filter(pk=scan.patient_id).update(held=True)
    identities.resolve(admin, COMMAND_LINE, scan.patient_id, reason="Same", same_as=twin.pk)


def withdraw(scan, admin):
    with_token(admin).post(f"/api/v1/scans/{scan.pk}/withdraw/", {"reason": "Sent in error"})


def update(scan, **fields):
    scan.site.scans.filter(pk=scan.pk).update(**fields)


CHANGES = {
    "amended": (amend, "the decision on"),
    "overruled": (
        lambda scan, admin: decide(
            admin, scan, "abnormal", overrule=True, note="Fluid", version=scan.version
        ),
        "the decision on",
    ),
    "eye": (lambda scan, admin: correct(scan, admin, eye="L"), "the eye or date of"),
    "patient": (lambda scan, admin: correct(scan, admin, patient_id="P-2"), "the patient of"),
    "merged": (merge, "the patient of"),
    "held": (lambda scan, _: Patient.objects.update(held=True), "the hold on"),
    "born": (lambda scan, _: Patient.objects.update(birth_date="1950-01-01"), "the patient of"),
    "superseded": (lambda scan, _: update(scan, superseded_by=make_scan(scan.site)), "fuller"),
    "withdrawn": (withdraw, "was withdrawn"),
    "date": (lambda scan, admin: correct(scan, admin, acquired_date=date(2020, 1, 1)), "date of"),
    "any other": (lambda scan, _: update(scan, version=F("version") + 1), "otherwise changed"),
}


@pytest.mark.parametrize("report", ["results-json.tar", "research.tar"])
@pytest.mark.parametrize("change", CHANGES)
def test_every_change_to_an_eye_withdraws_it(site, scan, admin, report, change):
    ordered, (happen, cause) = order(admin, site, report), CHANGES[change]
    export_worker.run_next()
    file_of(admin, ordered)
    happen(scan, admin)
    assert cause.encode() in file_of(admin, ordered, 409)
    assert not storage.names("exports/")
    assert not ExportedEye.objects.exists()


def test_a_second_reading_withdraws_a_preliminary_result(site, scan, colleague):
    senior = make_user("senior", "senior", site)
    flag = read_scan(senior, site, 9, "normal", images=True)
    ordered = order(senior, site, "results-json.tar")
    export_worker.run_next()
    decide(colleague, flag, "normal", second_reading=True)
    assert f"scan {flag.pk} has changed".encode() in file_of(senior, ordered, 409)


def test_reopening_withdraws_it(site, scan, admin):
    use_model(site)
    update(
        make_scan(site, 1, images=True),
        is_open=False,
        closed_unread_at=timezone.now(),
        closed_at=timezone.now(),
    )
    ordered = order(admin, site, "results-json.tar")
    export_worker.run_next()
    auto_close_approval.reopen(COMMAND_LINE, site, None)
    assert "was reopened" in state(admin, ordered)["message"]


def test_a_change_while_it_is_made_withdraws_it(site, scan, admin, monkeypatch):
    ordered, write = order(admin, site, "results-json.tar"), result_files.result_pdf.write
    monkeypatch.setattr(result_files.result_pdf, "write", lambda one: (write(one), amend(scan))[0])
    export_worker.run_next()
    assert not storage.names("exports/")
    assert b"the decision on" in file_of(admin, ordered, 409)


def test_work_on_other_eyes_leaves_it(site, scan, reader, admin):
    waiting = make_scan(site, 9)
    made = [order(admin, site, one) for one in ("results-json.tar", "research.tar")]
    while export_worker.run_next():
        pass
    decide(reader, waiting, "abnormal")
    make_scan(site, 9)
    with_token(admin).get(f"/api/v1/scans/{scan.pk}/result.pdf").getvalue()
    export_queue.clear_expired()
    assert all(file_of(admin, one) for one in made)


def test_the_page_says_why_and_makes_it_again(site, scan, admin):
    first = order(admin, site, "results-json.tar", since="2020-01-01").json()["id"]
    export_worker.run_next()
    amend(scan)
    client = signed_in(admin)
    page = client.get(f"/programme/{site.pk}/reports/").text
    assert f"Withdrawn: the decision on scan {scan.pk} has changed." in page
    assert (f"download-{first}" in page, f"again-{first}" in page) == (False, True)
    assert client.get(f"/exports/{first}/").status_code == 302
    again = order(admin, site, "results-json.tar", since="2020-01-01")
    export_worker.run_next()
    assert b"Urgent referral" in file_of(admin, again)


def test_one_too_large_for_a_page_to_compare_is_still_withdrawn(site, scan, admin, monkeypatch):
    monkeypatch.setattr(export_requests, "MOST_EYES_COMPARED", 0)
    asked, left = (order(admin, site, one) for one in ("results-json.tar", "research.tar"))
    while export_worker.run_next():
        pass
    amend(scan)
    file_of(admin, asked, 409)
    export_queue.clear_expired()
    assert state(admin, left)["state"] == "failed"
