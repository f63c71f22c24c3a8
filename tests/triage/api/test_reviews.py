from dataclasses import replace

import pytest

from tests.support.factories import MANIFEST, give_score, make_scan, with_token
from triage import audit
from triage.models import AuditEntry, Review


def decide(user, scan, decision="abnormal", **fields):
    url = f"/api/v1/scans/{scan.pk}/reviews/"
    return with_token(user).post(url, {"decision": decision, **fields}, "application/json")


def test_a_decision_closes_the_scan_and_keeps_what_its_reader_saw(site, reader):
    scan = make_scan(site, 9, read_probability=0.1)
    response = decide(reader, scan, outcome="recall", note="Drusen", version=scan.version)
    assert response.status_code == 201
    give_score(scan, 1, manifest=replace(MANIFEST, digest="1" * 64))
    client = with_token(reader)
    review = client.get(f"/api/v1/scans/{scan.pk}/").json()["review"]
    seen = {"score": 9, "model": MANIFEST.digest, "threshold": 8, "band": "flagged"}
    assert review.items() >= {**seen, "outcome": "recall", "note": "Drusen"}.items()
    assert Review.objects.get().read_probability == 0.1
    assert client.get("/api/v1/worklist/").json()["results"] == []


def test_an_unscored_scan_can_be_decided(site, reader):
    assert decide(reader, make_scan(site), "ungradable").json()["score"] is None


def test_a_stale_version_is_refused(site, reader):
    scan = make_scan(site)
    give_score(scan, 9)
    assert decide(reader, scan, "normal", version=scan.version).status_code == 409
    assert not Review.objects.exists()


def test_anothers_reservation_or_decision_is_refused(site, reader, colleague, admin):
    scan = make_scan(site, 9)
    with_token(reader).post("/api/v1/worklist/next/")
    assert decide(colleague, scan).json() == {"detail": "reader is reading this scan."}
    assert decide(reader, scan).status_code == 201
    assert decide(colleague, scan).status_code == decide(admin, scan).status_code == 409


def test_a_reader_amends_with_a_new_record(site, reader):
    scan = make_scan(site, 9)
    first = decide(reader, scan, "normal").json()
    assert decide(reader, scan, "abnormal").json()["amends"] == first["id"]
    assert [review.decision for review in scan.reviews.order_by("pk")] == ["normal", "abnormal"]
    assert AuditEntry.objects.filter(action__startswith="review").count() == 2
    with pytest.raises(TypeError, match="cannot be edited"):
        Review.objects.first().save()


@pytest.mark.parametrize(
    "fields", [{"decision": "fine"}, {"outcome": "x"}, {"version": "x"}, {"note": "x" * 4001}]
)
def test_a_bad_field_is_named(site, reader, fields):
    response = decide(reader, make_scan(site, 9), **fields)
    assert (response.status_code, response.json().keys()) == (400, fields.keys())


def test_no_decision_stands_without_its_audit_entry(site, reader, monkeypatch):
    scan, client = make_scan(site, 9), with_token(reader)
    monkeypatch.setattr(audit, "record", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        client.post(f"/api/v1/scans/{scan.pk}/reviews/", {"decision": "normal"})
    scan.refresh_from_db()
    assert (scan.is_open, Review.objects.count()) == (True, 0)
