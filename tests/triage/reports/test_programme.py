from collections import Counter
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from tests.support.factories import make_scan, signed_in, with_token
from tests.support.feedback import decide, read_scan
from tests.support.programme import aged, configure
from triage.models import Decision
from triage.reports import daily_totals, programme


def test_figures_follow_decisions_and_amendments(site, other_site, reader):
    make_scan(other_site, 9)
    aged(site, 1, 200)
    late, quick = aged(site, 9, 30), aged(site, 1, 2)
    assert programme.figures(site).states == {"read": 0, "closed_unread": 0, "open": 3}
    decide(reader, late, "normal", seconds=40)
    decide(reader, quick, "normal", seconds=10)
    daily_totals.catch_up()
    decide(reader, late, "abnormal", outcome="urgent_referral", seconds=500)
    figures = programme.figures(site)
    assert figures.decisions == {"abnormal": 1, "normal": 1, "ungradable": 0}
    assert (figures.received, figures.outcomes["urgent_referral"]) == (3, 1)
    assert figures.first_readings == {"in_time": 1, "late": 1}
    assert figures.turnaround_hours.counts == {2: 1, 30: 1}
    assert figures.reading_seconds.counts == {10: 1, 40: 1}
    assert (figures.with_model.kappa, figures.between_readers.kappa) == (1, None)
    assert [(one.name, one.overdue) for one in figures.backlog if one.count] == [("low", 1)]


def test_days_are_the_sites_own(site, admin):
    make_scan(site, 1, received_at=datetime(2026, 3, 1, 23, tzinfo=UTC))
    api, url = with_token(admin), f"/api/v1/sites/{site.pk}/programme/"

    def received():
        days = (date(2026, 3, 1), date(2026, 3, 2))
        return [api.get(url, {"since": day, "until": day}).json()["received"] for day in days]

    assert received() == [1, 0]
    configure(site, time_zone="Asia/Tokyo")
    assert received() == [0, 1]
    assert api.get(url, {"since": "2026-03-02", "until": "2026-03-01"}).status_code == 400
    assert api.get(url, {"until": "0001-01-01"}).status_code == 200


def test_reader_agreement_is_from_before_either_saw_the_other(site, reader, colleague):
    configure(site, double_reading=True)
    scan = read_scan(reader, site, 9, "abnormal")
    decide(colleague, scan, "normal")
    decide(colleague, scan, "abnormal")
    counts = programme.figures(site).between_readers.counts
    assert counts["abnormal"] == {"abnormal": 0, "normal": 1, "ungradable": 0}


@given(st.lists(st.tuples(*[st.sampled_from(Decision.values)] * 2, st.sampled_from([1, 0.1]))))
def test_kappa_is_scikit_learns(pairs):
    pairs = [*pairs, ("normal", "normal", 1), ("abnormal", "abnormal", 1)]
    tally = Counter(" ".join(map(str, pair)) for pair in pairs)
    first, second, chances = zip(*pairs, strict=True)
    expected = cohen_kappa_score(first, second, sample_weight=[1 / one for one in chances])
    kappa = programme.Agreement.of(tally, {one: one for one in Decision.values}).kappa
    assert kappa == pytest.approx(expected, abs=1e-9)


def test_more_days_take_no_more_queries(site, admin, django_assert_max_num_queries):
    for day in range(25):
        decide(admin, aged(site, 9, 24 * day), "abnormal")
    programme.figures(site)
    client = signed_in(admin)
    with django_assert_max_num_queries(42):
        assert "Turnaround" in client.get(f"/programme/{site.pk}/").text


def test_a_page_leaves_a_large_day_to_the_worker_and_says_so(site, admin, monkeypatch):
    monkeypatch.setattr(daily_totals, "SCANS_AT_ONCE", 2)
    for hours in (0, 0, 0, 48):
        aged(site, 9, hours)
    early = programme.figures(site, at_once=True)
    assert (early.received, early.days_behind) == (1, 1)
    assert "1 day are still being counted" in signed_in(admin).get(f"/programme/{site.pk}/").text
    daily_totals.catch_up()
    later = programme.figures(site, at_once=True)
    assert (later.received, later.days_behind) == (4, 0)


def test_the_api_counts_a_large_day_before_it_answers(site, admin, monkeypatch):
    monkeypatch.setattr(daily_totals, "SCANS_AT_ONCE", 2)
    for _ in range(3):
        aged(site, 9, 0)
    assert with_token(admin).get(f"/api/v1/sites/{site.pk}/programme/").json()["received"] == 3
