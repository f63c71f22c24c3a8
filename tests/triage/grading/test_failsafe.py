import re
from datetime import date, timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.factories import make_scan, signed_in, with_token
from tests.support.feedback import decide, read_scan
from triage.audit import COMMAND_LINE
from triage.grading import failsafe
from triage.models import Decision, FollowUp, Outcome, Scan

URL = "/api/v1/failsafe/"
DAY = date(2026, 3, 1)


def fellow(scan, score=1, **fields):
    other = make_scan(scan.site, score, **{"acquired_date": scan.acquired_date} | fields)
    Scan.objects.filter(pk=other.pk).update(patient=scan.patient)
    return other


def listing(user):
    return with_token(user).get(URL).json()["results"]


def act(user, visit, **fields):
    return with_token(user).post(f"{URL}act/", {"follow_ups": visit["outstanding"], **fields})


def test_a_visits_outcome_is_its_worse_eyes(site, reader):
    right = make_scan(site, 9, eye="R", acquired_date=DAY)
    left, earlier = fellow(right, eye="L"), fellow(right, acquired_date=DAY - timedelta(90))
    decide(reader, right, "abnormal", outcome="routine_referral")
    assert [eye["decision"] for eye in listing(reader)[0]["eyes"]] == ["abnormal", None]
    decide(reader, left, "abnormal", outcome="urgent_referral")
    decide(reader, earlier, "normal", outcome="recall")
    visit, older = listing(reader)
    tomorrow = timezone.localdate() + timedelta(1)
    assert (visit["outcome"], visit["due"], older["outcome"]) == (
        "urgent_referral",
        str(tomorrow),
        "recall",
    )


def test_unknown_patients_and_eyes_with_no_outcome_stay_until_acted_on(site, reader):
    for decision in "ungradable", "ungradable", "abnormal", "normal":
        read_scan(reader, site, 1, decision)
    visits = listing(reader)
    assert [one["outcome"] for one in visits] == ["undecided", "repeat_scan", "repeat_scan"]
    assert act(reader, visits[0], note="Phoned").status_code == 204
    assert listing(reader) == visits[1:]
    assert act(reader, visits[0]).status_code == 409
    assert act(reader, visits[0], undo=True).status_code == 204
    assert len(listing(reader)) == 3


def test_the_page_acts_on_both_eyes_of_a_visit(site, reader):
    scan, pages = read_scan(reader, site, 9, "abnormal"), signed_in(reader)
    decide(reader, fellow(scan), "ungradable")
    (named,) = re.findall('name="follow_ups" value="(.*?)"', pages.get("/failsafe/").text)
    pages.post("/failsafe/act/", {"follow_ups": named, "note": "Booked"})
    assert list(FollowUp.objects.values_list("note", "acted_by")) == [("Booked", reader.pk)] * 2


def test_a_stale_page_cannot_sign_off_a_graver_need(site, reader, stranger):
    scan = make_scan(site, 9)
    decide(reader, scan, "abnormal", outcome="recall")
    (seen,) = listing(reader)
    assert act(stranger, seen).status_code == 409
    decide(reader, scan, "abnormal", outcome="routine_referral")
    assert act(reader, seen).status_code == 409
    assert act(reader, listing(reader)[0]).status_code == 204
    decide(reader, scan, "abnormal", outcome="routine_referral", note="The same")
    assert listing(reader) == []
    decide(reader, scan, "abnormal", outcome="urgent_referral")
    assert listing(reader)[0]["outcome"] == "urgent_referral"


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.booleans(), st.sampled_from(Decision.values), st.sampled_from(["", *Outcome.values])
        ),
        max_size=7,
    )
)
def test_every_eye_with_a_need_is_listed_once(site, reader, monkeypatch, eyes):
    monkeypatch.setattr(failsafe, "PAGE_ROWS", 2)
    with transaction.atomic():
        scan, owed = make_scan(site, 1), []
        for is_fellow, decision, outcome in eyes:
            scan = fellow(scan) if is_fellow else make_scan(site, 1)
            decide(reader, scan, decision, outcome=outcome)
            owed += [scan.pk] * (decision != "normal" or bool(outcome))
        visits, after = failsafe.visits(reader, COMMAND_LINE)
        while after:
            more, after = failsafe.visits(reader, COMMAND_LINE, after=after)
            visits += more
        assert sorted(one.scan_id for visit in visits for one in visit.outstanding) == owed
        transaction.set_rollback(True)


@pytest.mark.parametrize("url", [URL, "/failsafe/"])
def test_more_visits_take_no_more_queries(site, reader, url, django_assert_max_num_queries):
    for _ in range(40):
        read_scan(reader, site, 1, "abnormal")
    FollowUp.objects.update(due=DAY)
    client = signed_in(reader)
    with django_assert_max_num_queries(45):
        assert "verdue" in client.get(f"{url}?part=overdue").text


def test_a_withdrawn_scan_shows_only_while_something_is_owed_for_it(site, reader, admin):
    referred, unread = read_scan(reader, site, 9, "abnormal", eye="R"), make_scan(site, 1, eye="L")
    site.scans.update(patient=referred.patient)
    for scan in (referred, unread):
        with_token(admin).post(f"/api/v1/scans/{scan.pk}/withdraw/", {"reason": "Sent in error"})
    page = signed_in(reader).get("/failsafe/")
    assert [eye.scan for eye in page.context["visits"][0].eyes] == [referred]
    assert "Scan withdrawn" in page.text
