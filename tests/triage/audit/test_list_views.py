"""Whoever is shown a patient, on any route, is among those who saw them."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from tests.support.factories import make_scan, make_user, receive, signed_in, with_token
from tests.support.feedback import decide, read_scan
from tests.support.programme import configure
from tests.support.routes import parameters_by_route
from triage.audit import COMMAND_LINE, hash_chain
from triage.models import AuditEntry, Patient, Scan, Sighting
from triage.patients import corrections
from triage.reports import audit_search, list_views, results


def viewers(admin, patient_id):
    return {
        one["actor"]
        for one in audit_search.viewers(admin, audit_search.Filters(patient=[patient_id]))
    }


def lists():
    return AuditEntry.objects.filter(action="list.view").order_by("pk")


def test_no_route_shows_a_patient_without_recording_it(site, admin, reader):
    def patient(kind, score=9):
        return make_scan(site, score, patient_id=f"Id{kind}Z", name=f"Name{kind}Z", images=True)

    user = make_user("looker", "admin", site)
    kinds = ("Open", "Referred", "Done", "Unread", "Held", "Uploaded", "Mistyped", "Own", "Gone")
    scans = {kind: patient(kind) for kind in kinds}
    for kind in ("Referred", "Done", "Mistyped"):
        decide(reader, scans[kind], "abnormal", outcome="urgent_referral")
    decide(user, scans["Own"], "abnormal")
    scans["Done"].follow_ups.update(acted_at=timezone.now(), acted_by=reader)
    site.scans.filter(pk=scans["Unread"].pk).update(is_open=False, closed_unread_at=timezone.now())
    Patient.objects.filter(pk=scans["Held"].patient_id).update(held=True)
    site.scans.filter(pk=scans["Gone"].pk).update(is_open=False, withdrawn_at=timezone.now())
    upload = receive(site, b"x")
    upload.items.create(position=0, result="imported", name="IdUploadedZ", scan=scans["Uploaded"])
    scan = scans["Mistyped"]
    results.export(COMMAND_LINE, scan.pk, "pdf")
    fixed = corrections.correct(admin, COMMAND_LINE, scan.pk, reason="Slip", patient_id="IdRightZ")
    records = {kind: one.patient_id for kind, one in scans.items()} | {"Right": fixed.patient_id}
    values = {"site_id": site.pk, "upload_id": upload.pk, "record_id": fixed.patient_id}
    values |= {"scan_id": scan.pk, "id": scan.pk, "stream_id": scan.stream_id, "index": 0}
    everyone = "-".join(map(str, records.values()))
    queries = [{}, {"part": "done", "patients": everyone, "patient": list(records.values())}]
    client, showing = signed_in(user), set()

    for name, parameters in parameters_by_route().items():
        ids = values | ({"id": upload.pk} if name == "api:upload" else {})
        url = reverse(
            name,
            kwargs={key: ids.get(key, "sso" if "provider" in key else 1) for key in parameters},
        )
        asks = [("get", query) for query in queries] + [("post", {"text": "Id"})]
        for method, fields in [] if name in ("sign-out", "api:schema") else asks:
            with transaction.atomic():
                last = AuditEntry.objects.latest("pk").pk
                body = getattr(client, method)(url, fields, follow=True).getvalue()
                for kind, record in records.items():
                    if f"Id{kind}Z".encode() in body or f"Name{kind}Z".encode() in body:
                        seen = audit_search.entries(
                            admin, audit_search.Filters(patient=[record], action="seen")
                        )
                        assert seen.filter(user=user, pk__gt=last).exists(), (name, method, kind)
                        showing.add(name)
                transaction.set_rollback(True)

    both = {"worklist", "failsafe", "closed-unread", "held", "uploads", "upload", "corrections"}
    assert showing >= {*both, *(f"api:{one}" for one in both), "decisions", "audit", "search"}


def test_a_list_names_only_those_on_it_and_each_site_has_its_own(site, other_site, admin, stranger):
    both = make_user("both", "reader", site, other_site)
    listed, elsewhere = make_scan(site, 9), make_scan(other_site, 9)
    closed = read_scan(admin, site, 1, "normal")
    signed_in(both).get("/worklist/")
    assert viewers(admin, listed.patient_id) == viewers(stranger, elsewhere.patient_id) == {"both"}
    assert viewers(admin, closed.patient_id) == viewers(admin, elsewhere.patient_id) == set()
    (entry,) = audit_search.entries(admin, audit_search.Filters(scan=listed.pk, action="seen"))
    assert entry.details == {"page": "worklist", "shown": f"{listed.patient_id}:{listed.pk}"}


def test_refreshing_adds_only_newcomers_until_an_hour_has_passed(site, reader, monkeypatch):
    scans, client = [make_scan(site, 9, images=True) for _ in range(5)], signed_in(reader)
    for url in ["/worklist/", "/api/v1/worklist/", f"/scans/{scans[0].pk}/thumbnail.png"] * 3:
        client.get(url)
    make_scan(site, 9)
    client.get("/worklist/")
    monkeypatch.setattr(list_views, "REPEAT_WINDOW", timedelta(0))
    client.get("/worklist/")
    assert [entry.sightings.count() for entry in lists()] == [5, 1, 6]
    assert list(hash_chain.faults()) == list(list_views.faults()) == []


@pytest.mark.parametrize("page", ["/worklist/", "/patients/{}/"])
def test_a_sighting_follows_its_scan_through_a_correction(site, admin, reader, page):
    misfiled, own = (
        make_scan(site, 9, patient_id="Typo"),
        read_scan(admin, site, 1, "normal", patient_id="P-1"),
    )
    signed_in(reader).get(page.format(misfiled.patient_id))
    assert viewers(admin, own.patient_id) == set()
    corrections.correct(admin, COMMAND_LINE, misfiled.pk, reason="Slip", patient_id="P-1")
    assert viewers(admin, own.patient_id) == viewers(admin, misfiled.patient_id) == {"reader"}


def test_a_picture_alone_counts_and_an_opened_scan_counts_once(site, admin, reader, colleague):
    scan = make_scan(site, 9, images=True)
    signed_in(reader).get(f"/scans/{scan.pk}/thumbnail.png")
    signed_in(colleague).get(f"/scans/{scan.pk}/")
    seen = audit_search.viewers(admin, audit_search.Filters(patient=[scan.patient_id]))
    assert {one["actor"]: one["times"] for one in seen} == {"reader": 1, "colleague": 1}


def test_that_a_scan_was_on_failsafe_does_not_unblind_a_second_reader(site, admin, reader):
    configure(site, double_reading=True)
    scan = read_scan(reader, site, 9, "abnormal")
    with_token(reader).get("/api/v1/failsafe/")
    for user, sees in [(admin, False), (make_user("auditor", "auditor", site), True)]:
        shown = signed_in(user).get(f"/api/v1/audit/export.csv?scan={scan.pk}").getvalue()
        assert (b"list.view" in shown, b"api:failsafe" in shown) == (True, sees)


def test_nothing_is_shown_that_cannot_be_recorded(site, reader, monkeypatch):
    make_scan(site, 9, patient_id="Secret")
    monkeypatch.setattr(list_views.audit, "record_at_sites", lambda *_: 1 / 0)
    client = signed_in(reader)
    client.raise_request_exception = False
    response = client.get("/worklist/")
    assert (response.status_code, "Secret" in response.text) == (500, False)


def test_a_removed_sighting_is_found(site, reader):
    make_scan(site, 9), make_scan(site, 9)
    signed_in(reader).get("/worklist/")
    Sighting.objects.filter(scan_ref=Scan.objects.first().pk).delete()
    assert [*list_views.faults()] == [
        f"The index of whom audit entry {lists().get().pk} names was altered."
    ]
