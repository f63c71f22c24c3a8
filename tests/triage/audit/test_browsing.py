from datetime import UTC, datetime

import pytest

from tests.support.factories import make_scan, make_user, signed_in, with_token
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.grading import policy_changes
from triage.models import AuditEntry
from triage.patients import corrections
from triage.reports import audit_search


def look(user, scan):
    assert with_token(user).get(f"/api/v1/scans/{scan.pk}/").status_code == 200


def shown(user, query):
    return signed_in(user).get(f"/audit/?{query}").context["entries"]


def test_everyone_who_saw_a_patient_is_found_through_corrections(site, admin, reader, colleague):
    misfiled, own, other = (make_scan(site, 9, patient_id=one) for one in ("Typo", "P-1", "P-2"))
    look(reader, misfiled)
    look(reader, own)
    look(colleague, other)
    corrections.correct(admin, COMMAND_LINE, misfiled.pk, reason="Slip", patient_id="P-1")
    auditor = signed_in(make_user("auditor", "auditor", site))
    page = auditor.post("/audit/patient/", {"patient_id": "P-1"}, follow=True)
    assert page.redirect_chain == [(f"/audit/?patient={own.patient_id}", 302)]
    assert {one["actor"]: one["times"] for one in page.context["viewers"]} == {
        "reader": 2,
        "auditor": 1,
    }
    assert "P-1" not in str(list(AuditEntry.objects.values()))


def test_filters_combine(site, admin, reader, colleague):
    one, two = make_scan(site, 9), make_scan(site, 9)
    for user, scan in [(reader, one), (reader, two), (colleague, two)]:
        look(user, scan)
    assert [entry.scan_ref for entry in shown(admin, "actor=reader&site=")] == [two.pk, one.pk]
    assert [entry.actor for entry in shown(admin, f"scan={two.pk}&action=seen")] == [
        "colleague",
        "reader",
    ]
    assert {entry.action for entry in shown(admin, "action=token")} == {"token.issue"}


@pytest.mark.parametrize("query", ["patient=x", f"scan={10**30}", "since=soon", "actor=%00"])
def test_a_bad_filter_is_named(admin, query):
    response = signed_in(admin).get(f"/audit/?{query}")
    assert (response.status_code, f"{query.partition('=')[0]}:" in response.text) == (400, True)


def test_days_and_times_are_the_sites(site, admin):
    policy_changes.change(COMMAND_LINE, site, time_zone="Asia/Tokyo")
    for hour in (14, 15):
        AuditEntry.objects.create(site=site, created_at=datetime(2020, 1, 1, hour, tzinfo=UTC))
    page = signed_in(admin).get("/audit/?since=2020-01-02&until=2020-01-02")
    assert (len(page.context["entries"]), "2 Jan 2020 00:00:00" in page.text) == (1, True)


def test_no_filter_reaches_another_site(site, reader, stranger):
    scan = make_scan(site, 9, patient_id="Secret")
    look(reader, scan)
    for query in (f"patient={scan.patient_id}", f"scan={scan.pk}", "actor=reader"):
        assert shown(stranger, query) == []
        assert "Secret" not in signed_in(stranger).get(f"/audit/?{query}").text
    assert signed_in(stranger).get(f"/audit/?site={site.pk}").status_code == 404


def test_a_sites_trail_keeps_what_someone_did_before_they_moved(site, other_site, admin, stranger):
    mover = make_user("mover", "reader", site)
    signed_in(mover).post("/sign-out/")
    users.change_user(COMMAND_LINE, mover, role="reader", sites=[other_site])
    by_mover = audit_search.Filters(actor="mover")
    assert [audit_search.entries(one, by_mover).count() for one in (admin, stranger)] == [1, 0]


def test_the_trail_does_not_unblind_a_second_reader(site, admin, reader):
    scan = make_scan(site, 9)
    with_token(reader).post(f"/api/v1/scans/{scan.pk}/reviews/", {"decision": "ungradable"})
    site.scans.update(second_reading="wanted")
    for user, sees in [(admin, False), (make_user("auditor", "auditor", site), True)]:
        for url in ("/audit/", "/api/v1/audit/export.csv"):
            assert (b"ungradable" in signed_in(user).get(url).getvalue()) == sees
