import pytest

from tests.support.factories import give_score, make_scan, with_token
from tests.support.feedback import OTHER, decide, read_scan, use_model
from tests.support.programme import aged, configure, prove, start_closing
from triage.audit import COMMAND_LINE
from triage.core import versions
from triage.errors import Conflict
from triage.feedback import auto_close_approval, auto_close_check, reviewed_cases
from triage.grading import policy_changes
from triage.inference import registry
from triage.models import Stream
from triage.worklist import policy


@pytest.fixture
def stream(reader, site, settings):
    settings.SECRET_KEY = "seed"
    return start_closing(reader, site)


def lows(site, count=30, **fields):
    return [make_scan(site, 1, **fields) for _ in range(count)]


def test_closing_waits_for_the_exact_one_sided_bound(reader, site):
    stream = prove(reader, site, caught=13)
    assert auto_close_check.measure(stream).lower_bound == pytest.approx(0.05 ** (1 / 13))
    with pytest.raises(Conflict):
        auto_close_approval.allow(COMMAND_LINE, site)
    read_scan(reader, site, 6, "abnormal")
    assert all(scan.is_open for scan in lows(site, 10))
    assert auto_close_approval.allow(COMMAND_LINE, site).closes_low


def test_a_site_with_no_decisions_cannot_close(site, admin):
    make_scan(site, 1)
    api, url = with_token(admin), f"/api/v1/sites/{site.pk}/closing/"
    assert api.get(url).json()[0]["lower_bound"] == 0
    assert api.post(url, {"allow": True}).status_code == 409


def test_only_plain_low_scans_close_and_each_records_its_chance(stream, site):
    scans = lows(site, 100)
    assert 2 <= sum(scan.is_open for scan in scans) <= 22
    assert {scan.read_probability for scan in scans} == {0.1}
    others = [
        make_scan(site, 4),
        make_scan(site, 1, reason="Blurred."),
        make_scan(site, 1, non_macular=True),
        make_scan(site, 1, completeness="uncounted"),
        make_scan(site, 1, slices=1),
        give_score(make_scan(site), 1, fault="BLANK"),
    ]
    assert {(scan.is_open, scan.read_probability) for scan in others} == {(True, 1)}


def test_the_sample_stands_for_the_rest_and_reopened_scans_count_for_nothing(
    stream, site, reader, admin
):
    configure(site, low_sample_percent=50)
    scans, api, url = lows(site), with_token(admin), f"/api/v1/sites/{site.pk}/"
    sample, unread = ([one for one in scans if one.is_open is side] for side in (True, False))
    assert [one["id"] for one in api.get(f"{url}closed-unread/").json()["results"]] == [
        one.pk for one in reversed(unread)
    ]
    assert api.post(f"{url}reopen/", {"scans": [unread[0].pk]}).json() == {"reopened": 1}
    assert api.post(f"{url}reopen/", {"scans": [unread[0].pk]}).status_code == 409
    assert api.post(f"{url}reopen/", {}).status_code == 400
    assert api.post(f"{url}reopen/", {"scans": None}, "application/json").json() == {
        "reopened": len(unread) - 1
    }
    assert len(api.get("/api/v1/worklist/").json()["results"]) == len(scans)
    for scan in *sample, unread[-1]:
        decide(reader, scan, "normal")
    cases, _ = reviewed_cases.for_thresholds(stream, scans[0].score.model)
    assert {case.scan: case.chance for case in cases if not case.abnormal} == {
        scan.pk: 0.5 for scan in sample
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda site: Stream.objects.update(drift="Up."), "drifted"),
        (lambda site: make_scan(site, 9, device="New"), "new device"),
        (lambda site: use_model(site, OTHER), "model"),
    ],
)
def test_a_change_suspends_it_until_an_admin_acts(stream, site, change, cause):
    change(site)
    assert {(scan.is_open, scan.read_probability) for scan in lows(site, 5)} == {(True, 1)}
    Stream.objects.update(drift="")
    use_model(site)
    assert all(scan.is_open for scan in lows(site, 5))
    assert cause in policy.of(site.pk).suspension
    auto_close_approval.allow(COMMAND_LINE, site)
    assert not all(scan.is_open for scan in lows(site, 10))
    assert all(scan.is_open for scan in lows(site, 5, device="New"))


def test_a_miss_in_the_sample_suspends_it(stream, site, reader):
    configure(site, low_sample_percent=50)
    missed, *rest = (scan for scan in lows(site) if scan.is_open)
    for scan in rest:
        decide(reader, scan, "normal")
    auto_close_check.watch()
    assert not policy.of(site.pk).suspension
    decide(reader, missed, "abnormal")
    auto_close_check.watch()
    assert "missed" in policy.of(site.pk).suspension


def test_a_scan_left_unread_suspends_it_since_later_misses_would_not_count(stream, site):
    aged(site, 5, 200)
    auto_close_check.watch()
    assert "overdue" in policy.of(site.pk).suspension
    with pytest.raises(Conflict):
        auto_close_approval.allow(COMMAND_LINE, site)


def test_a_reopened_scan_is_banded_by_the_threshold_now_in_force(stream, site):
    unread = next(scan for scan in lows(site) if not scan.is_open)
    lower = registry.threshold_in_force(stream)
    lower.pk, lower.flagged, lower.borderline = None, 0.5, 0.2
    lower._state.adding = True
    lower.save()
    auto_close_approval.reopen(COMMAND_LINE, site, [unread.pk])
    unread.refresh_from_db()
    assert (unread.is_open, unread.band) == (True, "flagged")


def test_stopping_while_another_admin_measures_is_not_undone(stream, site, monkeypatch):
    version = versions.of(policy_changes.closing_of(policy.of(site.pk)))

    def measure_and_stop(stream, measure=auto_close_check.measure):
        auto_close_approval.stop(COMMAND_LINE, site)
        return measure(stream)

    monkeypatch.setattr(auto_close_check, "measure", measure_and_stop)
    with pytest.raises(versions.Stale):
        auto_close_approval.allow(COMMAND_LINE, site, version)
    assert not policy.of(site.pk).is_closing
