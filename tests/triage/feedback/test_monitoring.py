from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from django.utils import timezone

from tests.support.factories import make_scan, signed_in
from tests.support.feedback import OTHER, cohort, decide, read_scan, use_model
from triage.feedback import drift, monitoring
from triage.models import AuditEntry, ProgrammeDay, Scan
from triage.operations import upkeep
from triage.reports import programme
from triage.worklist import scoring, streams, transitions

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def stream(site):
    stream = make_scan(site, 1, device="<b>Spectralis</b>").stream
    ProgrammeDay.objects.all().delete()
    return stream


def add_days(stream, model, rng, days=5, shift=0, ungradable=0.02):
    """Days of 50 patients, whose two eyes score alike."""
    for _ in range(days):
        scores = rng.normal(shift, 1, 50).repeat(2)
        summary = {"count": 100, "quantiles": np.quantile(scores, monitoring.QUANTILES).tolist()}
        stream.days.create(
            date=date(2026, 1, 5) + timedelta(stream.days.count()),
            scans=100,
            ungradable=2 * rng.binomial(50, ungradable),
            scores={str(model.pk): summary},
        )
    drift.check(stream)
    stream.refresh_from_db()
    return stream.drift


def test_totals_follow_arrivals_and_decisions_but_not_later_banding(api, reader, site, model):
    yesterday = timezone.now() - timedelta(days=1)
    amended = read_scan(reader, site, 9, "normal", received_at=yesterday)
    for score, decision in (10, "abnormal"), (11, "normal"), (1, "abnormal"):
        read_scan(reader, site, score, decision)
    make_scan(site, 12)
    make_scan(site, 5)
    make_scan(site, 99, reason="Too dark.")
    scoring.fail(make_scan(site), "no memory")
    upkeep.run()
    decide(reader, amended, "abnormal")
    lower = model.thresholds.create(site=site, device="", kind="volume", flagged=2, borderline=1)
    transitions.rebanded(amended.stream.scans.all(), lower)
    streams.note_all_days(site)
    upkeep.run()
    first, second = api(f"streams/{amended.stream_id}/monitoring/")["periods"]
    assert (first["scans"], first["flag_rate"], first["ppv"]) == (1, 1, 1)
    assert (second["flag_rate"], second["ppv"], second["ungradable_rate"]) == (3 / 7, 0.5, 2 / 7)
    assert second["scores"][0]["percentiles"][1:4] == pytest.approx([5, 10, 11])


def test_monitoring_and_the_programme_count_the_same_days(site):
    scan = make_scan(site, 9, received_at=datetime(2026, 3, 1, 23, tzinfo=UTC))

    march = date(2026, 3, 1), date(2026, 3, 31)

    def counted(zone):
        site.time_zone = zone
        site.save()
        streams.note_all_days(site)
        days = [(day.date, day.open) for day in programme.figures(site, *march).days]
        assert [(one.start, one.scans) for one in monitoring.periods(scan.stream)] == days
        return days

    assert counted("UTC") == [(date(2026, 3, 1), 1)]
    assert counted("Asia/Tokyo") == [(date(2026, 3, 2), 1)]
    Scan.objects.update(withdrawn_at=timezone.now())
    assert counted("Asia/Tokyo") == []


def test_a_day_that_a_page_counted_is_still_checked_for_drift(site, monkeypatch):
    scan, checked = make_scan(site, 9), []
    monkeypatch.setattr(drift, "check", checked.append)
    programme.figures(site, at_once=True)
    upkeep.run()
    upkeep.run()
    assert checked == [scan.stream]


def test_a_steady_stream_raises_no_alert_and_is_shown_by_week(stream, model):
    rng = np.random.default_rng(0)
    assert not any(add_days(stream, model, rng, days=2) for _ in range(35))
    assert [period.scans for period in monitoring.periods(stream)] == [700] * 10


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shift": 1}, "drifted up"),
        ({"shift": -1}, "drifted down"),
        ({"ungradable": 0.25}, "Ungradable scans have risen"),
    ],
)
def test_drift_shows_on_the_worklist_until_it_is_accepted(
    api, reader, stream, model, change, words
):
    rng = np.random.default_rng(1)
    assert not add_days(stream, model, rng)
    assert words in add_days(stream, model, rng, **change)
    add_days(stream, model, rng, **change)
    page = signed_in(reader).get("/worklist/").text
    assert words in page
    assert "<b>Spectralis" not in page
    assert [alert["kind"] for alert in api("worklist/")["alerts"]] == ["drift"]
    api(f"streams/{stream.pk}/accept-drift/", 204)
    stream.refresh_from_db()
    assert not add_days(stream, model, rng, **change)
    trail = AuditEntry.objects.filter(action__startswith="drift").order_by("pk")
    assert [entry.action for entry in trail] == ["drift.detect", "drift.accept"]


def test_another_models_scale_is_not_drift(site, stream, model):
    rng = np.random.default_rng(0)
    add_days(stream, model, rng)
    assert not add_days(stream, use_model(site, OTHER), rng, days=8, shift=100)


def test_a_new_device_is_announced_until_it_is_calibrated(api, reader, site, stream):
    assert api("worklist/")["alerts"] == []
    url = f"streams/{cohort(reader, site, device='New')[0].stream_id}/"
    assert [(one["kind"], one["device"]) for one in api("worklist/")["alerts"]] == [
        ("new_device", "New")
    ]
    assert "This device is new here" in signed_in(reader).get("/worklist/").text
    api(f"{url}activate/", 201, proposal=api(f"{url}proposals/", 201)["id"])
    assert api("worklist/")["alerts"] == []


def test_many_new_devices_share_one_notice_on_the_worklist(site, reader, stream):
    for device in "ABCD":
        make_scan(site, 1, device=device)
    stream.drift = "Scores have drifted up."
    stream.save()
    page = signed_in(reader).get("/worklist/").text
    assert page.count("thresholds are not calibrated") == page.count("4 devices are new") == 1
    assert "Clinic · D." in page
    assert stream.drift in page
