from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.factories import make_scan, make_user, signed_in, with_token
from tests.support.feedback import read_scan
from tests.support.programme import aged, configure
from tests.support.worklist import listed
from triage.models import AuditEntry, Patient, Scan
from triage.worklist import ordering, ordering_sql

URL = "/api/v1/worklist/"


def ids(client, url=URL):
    return [scan["id"] for scan in client.get(url).json()["results"]]


def test_deadlines_lift_waiting_scans_but_never_over_a_flagged_one(site, reader):
    borderline, flagged, late_flag = aged(site, 7, 71), aged(site, 99, 1), aged(site, 8, 25)
    late_borderline, late_low = aged(site, 4, 73), aged(site, 0, 200)
    assert listed(reader) == [late_flag, flagged, late_low, late_borderline, borderline]
    assert ordering.counts(reader)["overdue"] == 3
    configure(site, low_hours=300)
    assert listed(reader)[-1] == late_low


def test_unread_flagged_eyes_come_before_second_readings(site, reader, colleague):
    configure(site, double_reading=True, normal_sample_percent=100)
    seconds = [read_scan(colleague, site, 1, said) for said in ("normal", "abnormal", "normal")]
    late_low, flagged = aged(site, 1, 200), make_scan(site, 8)
    assert listed(reader) == listed(reader, 1) == [flagged, *seconds, late_low]
    assert with_token(reader).post(f"{URL}next/").json()["id"] == flagged.pk


def test_a_patient_with_only_closed_scans_has_an_empty_list(site, reader):
    make_scan(site, 9)
    patient = read_scan(reader, site, 1, "normal").patient_id
    api = with_token(reader)
    assert ids(api, f"{URL}?patients={patient}") == []
    assert api.post(f"{URL}next/?patients={patient}").status_code == 204


def test_more_sites_than_fit_one_statement_keep_their_order(site, other_site, monkeypatch):
    monkeypatch.setattr(ordering_sql, "AT_ONCE", 3)
    user = make_user("both", "reader", site, other_site)
    scans = [aged(other_site, 1, 300), aged(site, 5, 100), aged(other_site, None, 30)]
    assert listed(user) == listed(user, 1) == scans
    assert ordering.counts(user)["overdue"] == 3


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.booleans(), st.sampled_from([None, 1, 5, 9]), st.sampled_from([0, 30, 80, 200])
        ),
        max_size=10,
    ),
    st.integers(1, 4),
)
def test_pages_hold_each_scan_once_whatever_the_deadlines(site, other_site, scans, size):
    with transaction.atomic():
        user, now = make_user("both", "reader", site, other_site), timezone.now()
        configure(other_site, borderline_hours=24, low_hours=48)
        made = {
            make_scan(site if here else other_site, score, received_at=now - timedelta(hours=hours))
            for here, score, hours in scans
        }
        whole = listed(user)
        assert (set(whole), len(whole), listed(user, size)) == (made, len(made), whole)
        transaction.set_rollback(True)


def test_a_scan_that_falls_due_between_pages_is_not_skipped(site, reader, monkeypatch):
    scans = [aged(site, 6, 0), aged(site, 5, 0), aged(site, 1, 167)]
    after = ordering.page(reader, 1).next_after
    later = timezone.now() + timedelta(hours=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert ordering.page(reader, 5, after).scans == scans[1:]


def test_filters_hold_for_the_list_its_links_and_next(site, other_site, reader):
    make_scan(site, 9, device="A")
    low, late = make_scan(site, 1, device="B"), aged(site, 1, 200, device="A")
    foreign, api = make_scan(other_site, 1), with_token(reader)
    assert ids(api, f"{URL}?tier=low") == [late.pk, low.pk]
    assert ids(api, f"{URL}?overdue=true") == [late.pk]
    assert ids(api, f"{URL}?stream={low.stream_id}") == [low.pk]
    for query in (
        f"stream={foreign.stream_id}",
        f"site={other_site.pk}",
        f"patients={foreign.patient_id}",
    ):
        body = api.get(f"{URL}?{query}").json()
        assert (body["results"], sum(body["counts"].values())) == ([], 0)
    pages = signed_in(reader)
    assert f'"/scans/{low.pk}/?tier=low"' in pages.get("/worklist/?tier=low").text
    assert pages.post("/worklist/next/?tier=low").url == f"/scans/{late.pk}/?tier=low"


@pytest.mark.parametrize("query", ["tier=x", "site=x", "patients=1-", f"patients={10**30}"])
def test_a_bad_filter_is_named(reader, query):
    response = with_token(reader).get(f"{URL}?{query}")
    assert (response.status_code, query.split("=")[0] in response.json()["detail"]) == (400, True)


@pytest.mark.parametrize("text", ["ab-1", "AB", "müller", "MÜLLER, Z"])
def test_search_finds_the_start_of_an_id_or_name_and_keeps_no_text(site, other_site, reader, text):
    wanted = make_scan(site, 1, patient_id="Ab-12", name="Müller, Zoë")
    make_scan(site, 9, patient_id="%_")
    make_scan(other_site, 9, patient_id="Ab-12")
    api = with_token(reader)
    found = api.post(f"{URL}search/", {"text": text}).json()
    assert (found["patients"], ids(api, found["worklist"])) == (1, [wanted.pk])
    entry = AuditEntry.objects.get(action="patient.search")
    assert (entry.patient_ref, text in str(entry.details)) == (wanted.patient_id, False)


def test_a_broad_search_asks_for_more_unless_it_is_a_whole_id(site, reader):
    Patient.objects.bulk_create(Patient(site=site, identifier=f"P{n}") for n in range(200))
    api = with_token(reader)
    assert "Type more" in api.post(f"{URL}search/", {"text": "P"}).json()["detail"]
    assert api.post(f"{URL}search/", {"text": "P1"}).json()["patients"] == 1
    assert api.post(f"{URL}search/", {"text": "%"}).json() == {"patients": 0, "worklist": None}


def test_a_reader_holds_the_open_scan_and_the_following_one(site, reader, colleague):
    first, second, third, fourth = (make_scan(site, score).pk for score in (9, 7, 5, 3))
    api = with_token(reader)
    assert api.post(f"{URL}next/", {"after": first}).json()["id"] == second
    assert with_token(colleague).post(f"{URL}next/").json()["id"] == third
    api.post(f"/api/v1/scans/{first}/reviews/", {"decision": "abnormal"})
    assert api.post(f"{URL}next/", {"after": second}).json()["id"] == fourth
    assert set(Scan.objects.filter(reserved_by=reader).values_list("pk", flat=True)) == {
        second,
        fourth,
    }
    assert not AuditEntry.objects.filter(action="scan.view").exists()
