import re

import pytest

from tests.support.factories import give_score, make_scan, make_user, signed_in, with_token
from tests.support.feedback import decide, read_scan
from tests.support.programme import configure
from triage.errors import Conflict
from triage.models import Need
from triage.worklist import policy

NEXT = "/api/v1/worklist/next/"
FIRST = {"outcome": "urgent_referral", "reason": "fluid", "note": "Telltale note"}
MARK = {"slice": 0, "finding": "drusen", "tool": "box", "box": [1, 1, 2, 2]}


@pytest.fixture
def twice(site):
    configure(site, double_reading=True)
    return site


def test_single_reading_is_the_default(site, reader):
    scan = read_scan(reader, site, 9, "abnormal")
    assert (scan.is_open, scan.second_reading) == (False, "")


def test_the_second_reading_comes_next_to_anyone_but_the_first_reader(twice, reader, colleague):
    scan, flagged = read_scan(reader, twice, 1, "abnormal"), make_scan(twice, 99)
    assert with_token(reader).post(NEXT).json()["id"] == flagged.pk
    api = with_token(colleague)
    given = api.post(NEXT).json()
    assert (given["id"], given["stage"]) == (scan.pk, "second")
    review = api.post(f"/api/v1/scans/{scan.pk}/reviews/", {"decision": "abnormal"}).json()
    scan.refresh_from_db()
    assert (review["stage"], scan.is_open, scan.second_reading) == ("second", False, "agreed")


def test_a_sample_of_normal_decisions_is_read_twice_and_amending_draws_no_new_lot(
    twice, reader, settings
):
    settings.SECRET_KEY = "seed"
    configure(twice, normal_sample_percent=50)
    scans = [read_scan(reader, twice, 1, "normal") for _ in range(40)]
    drawn = [scan.is_open for scan in scans]
    assert 8 <= sum(drawn) <= 32
    for scan in scans:
        decide(reader, scan, "normal")
    assert [scan.is_open for scan in scans] == drawn


def test_nothing_tells_a_blind_admin_the_first_decision(twice, reader, admin):
    """Each page is the same whichever way the first reader decides."""
    scan, client = make_scan(twice, 9), signed_in(admin)
    decide(reader, scan, "abnormal", marks=[MARK], **FIRST)
    pages = [
        f"/scans/{scan.pk}/case.json",
        f"/patients/{scan.patient_id}/",
        "/worklist/",
        "/failsafe/",
        f"/programme/{twice.pk}/",
    ]
    routes = [f"scans/{scan.pk}/", "worklist/", "failsafe/", f"sites/{twice.pk}/programme/"]

    def everything():
        texts = [client.get(url).text for url in pages + [f"/api/v1/{one}" for one in routes]]
        return [re.sub(r'"\w{64}"|"version": ?\d+', "", text) for text in texts]

    before = everything()
    decide(reader, scan, "ungradable")
    assert everything() == before
    for url in "/audit/", "/api/v1/audit/export.csv":
        trail = client.get(url).getvalue().decode()
        assert "review.amend" in trail
        assert not re.search("abnormal|ungradable|urgent", trail), url
    auditor = signed_in(make_user("auditor", "auditor", twice))
    assert b"urgent_referral" in auditor.get("/api/v1/audit/export.csv").getvalue()
    decide(admin, scan, "ungradable")
    assert b"urgent_referral" in client.get("/api/v1/audit/export.csv").getvalue()


def test_readers_who_differ_only_in_outcome_leave_the_graver(twice, reader, colleague):
    scan = make_scan(twice, 9)
    decide(reader, scan, "abnormal", outcome="recall")
    decide(colleague, scan, "abnormal", outcome="urgent_referral")
    assert (scan.is_open, scan.review.outcome) == (False, "urgent_referral")
    assert scan.follow_ups.get().need == Need.URGENT_REFERRAL


def test_only_a_third_senior_arbitrates_and_sees_both(twice, reader, colleague, admin):
    scan = read_scan(reader, twice, 9, "abnormal")
    decide(colleague, scan, "normal")
    assert scan.follow_ups.exists()
    with pytest.raises(Conflict):
        decide(make_user("third", "reader", twice), scan, "normal")
    given = with_token(admin).post(NEXT).json()
    assert [one["decision"] for one in given["readings"]] == ["abnormal", "normal"]
    decide(admin, scan, "normal")
    assert (scan.is_open, scan.follow_ups.exists()) == (False, False)


def test_ending_double_reading_closes_what_waited(twice, reader):
    scan = read_scan(reader, twice, 9, "abnormal")
    configure(twice, double_reading=False)
    scan.refresh_from_db()
    assert (scan.is_open, scan.second_reading, scan.follow_ups.count()) == (False, "", 1)


def test_the_models_opinion_is_hidden_until_the_reader_decides(site, admin):
    configure(site, hide_model=True)
    scan, client = make_scan(site, 91.25, images=True), signed_in(admin)
    make_scan(site, 1)
    urls = [
        "/worklist/",
        f"/scans/{scan.pk}/",
        f"/patients/{scan.patient_id}/",
        "/api/v1/worklist/?limit=1",
        f"/api/v1/scans/{scan.pk}/",
    ]
    assert [url for url in urls if "91.2" in client.get(url).text] == []
    body = client.get("/api/v1/worklist/").json()
    assert {name: count for name, count in body["counts"].items() if count} == {"hidden": 2}
    assert [(one["band"], one["due_at"]) for one in body["results"]] == [(None, None)] * 2
    assert client.get("/api/v1/worklist/?tier=flagged").json()["results"] == []
    thumbnail = client.get(f"/scans/{scan.pk}/thumbnail.png").content
    assert not decide(admin, scan, "abnormal").saw_model
    assert client.get(f"/api/v1/scans/{scan.pk}/").json()["score"] == 91.25
    assert client.get(f"/scans/{scan.pk}/thumbnail.png").content != thumbnail


def test_settings_change_one_at_a_time_and_bad_ones_change_nothing(twice, admin):
    api, url = with_token(admin), f"/api/v1/sites/{twice.pk}/workflow/"
    body = api.post(url, {"time_zone": "Asia/Tokyo"}).json()
    assert (body["time_zone"], body["double_reading"]) == ("Asia/Tokyo", True)
    for bad in {"time_zone": "../x"}, {"low_hours": 1}, {"low_sample_percent": 0}:
        assert api.post(url, {"recall_days": 5} | bad).status_code == 400
    assert policy.of(twice.pk).recall_days == 180


def test_an_eye_called_normal_before_it_was_flagged_is_read_again(twice, reader):
    configure(twice, normal_sample_percent=0)
    scan = make_scan(twice)
    with_token(reader).post(f"/api/v1/scans/{scan.pk}/reviews/", {"decision": "normal"})
    scan.refresh_from_db()
    assert not scan.is_open
    give_score(scan, 99)
    scan.refresh_from_db()
    assert (scan.is_open, scan.second_reading) == (True, "wanted")


def test_a_known_label_is_kept_from_a_reader_until_the_decision(site, reader):
    api, url = with_token(reader), f"/api/v1/scans/{make_scan(site, 1, known_label='DME').pk}/"
    assert api.get(url).json()["known_label"] is None
    api.post(f"{url}reviews/", {"decision": "normal"})
    assert api.get(url).json()["known_label"] == "DME"
