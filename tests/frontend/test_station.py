"""What the reading station and the patient page are sent."""

from datetime import date
from pathlib import Path

import plotly.graph_objects as go
import pytest

import frontend
from frontend.views.scans import MODULES
from tests.support.factories import make_scan, make_user, signed_in
from triage.audit import COMMAND_LINE
from triage.grading import reviews
from triage.models import AuditEntry, Draft, Scan, Workflow
from triage.worklist import reservations

MARK = {"slice": 1, "finding": "atrophy", "tool": "box", "box": [0, 0, 2, 2], "runs": []}


def case(user, scan):
    return signed_in(user).get(f"/scans/{scan.pk}/case.json").json()


def decide(user, scan, decision, **fields):
    return reviews.decide(user, COMMAND_LINE, scan.pk, decision=decision, **fields)


def views(scan):
    return AuditEntry.objects.filter(action="scan.view", scan_ref=scan.pk).count()


def visit(first, score, eye, day, **fields):
    scan = make_scan(first.site, score, eye=eye, acquired_date=day, **fields)
    Scan.objects.filter(pk=scan.pk).update(patient=first.patient)
    return scan


def test_the_page_names_every_module():
    files = Path(frontend.__file__).parent.glob("static/frontend/viewer/*.js")
    assert {file.stem for file in files} == {*MODULES, "station"}


@pytest.mark.parametrize("path", ["case.json", "slices/0", "heat/{score}/0", "localizer.png"])
def test_a_prefetch_is_no_view_but_only_of_a_scan_that_the_reader_holds(site, reader, path):
    held, other = make_scan(site, 9, images=True), make_scan(site, 1, images=True)
    reservations.reserve_next(reader, COMMAND_LINE)
    client = signed_in(reader)
    for scan in (held, other):
        url = f"/scans/{scan.pk}/{path.format(score=scan.score_id)}?ahead"
        assert client.get(url).status_code == 200
    assert (views(held), views(other)) == (0, 1)
    assert client.post(f"/scans/{held.pk}/viewed/").json()["version"] == held.version
    assert views(held) == 1


def test_a_hidden_opinion_is_in_nothing_sent_until_the_reader_decides(site, reader):
    Workflow.objects.create(site=site, hide_model=True)
    scan = make_scan(site, 9.87, reason="Too dark.", images=True, acquired_date=date(2020, 1, 1))
    client, heat = signed_in(reader), f"/scans/{scan.pk}/heat/{scan.score_id}/0"
    urls = (f"/scans/{scan.pk}/", f"/scans/{scan.pk}/case.json", f"/patients/{scan.patient_id}/")
    for url in urls:
        text = client.get(url).text
        assert not [word for word in ("9.87", "Too dark", "badge", "/heat/") if word in text], url
    assert (case(reader, scan)["start"], client.get(heat).status_code) == (1, 404)
    decide(reader, scan, "abnormal")
    assert all("9.87" in client.get(url).text for url in urls)
    assert (case(reader, scan)["start"], client.get(heat).status_code) == (2, 200)


def test_a_second_reader_gets_no_marks_and_the_arbitrator_both(site, reader, colleague):
    Workflow.objects.create(site=site, double_reading=True)
    scan = make_scan(site, 9)
    decide(reader, scan, "abnormal", outcome="urgent_referral", note="Mine", marks=[MARK])
    blind = case(colleague, scan)
    assert (blind["readings"], blind["draft"]["marks"]) == ([], [])
    assert "Mine" not in str(blind)
    assert "Abnormal," not in signed_in(colleague).get(f"/patients/{scan.patient_id}/").text
    decide(colleague, scan, "normal")
    first, second = case(make_user("senior", "senior", site), scan)["readings"]
    assert (first["marks"], second["marks"]) == ([MARK], [])
    assert (
        first["caption"]
        == "First reading by reader\nAbnormal · Urgent referral\nMarked slices: 2\nMine"
    )


def test_a_draft_is_its_readers_alone_and_ends_with_the_decision(site, reader, colleague):
    scan, work = make_scan(site, 9), {"note": "Half a thought", "marks": [MARK], "seconds": 3}
    signed_in(reader).post(f"/api/v1/scans/{scan.pk}/draft/", work, "application/json")
    assert case(reader, scan)["draft"] == work | {"outcome": "", "reason": ""}
    assert "Half" not in str(case(colleague, scan))
    decide(reader, scan, "abnormal", note="Whole")
    assert not Draft.objects.exists()
    assert case(reader, scan)["draft"]["note"] == "Whole"


def test_untrusted_slices_are_suspicious_too(site, reader):
    scan = make_scan(site, 5)
    scan.scores.update(slice_faults=["NO_SIGNAL", None, None])
    assert case(reader, scan)["suspicious"] == [0, 2]
    assert case(reader, scan)["faults"][0].startswith("The signal is lost")


def test_the_fellow_eye_is_offered_first_and_then_the_nearest_visits(site, reader):
    scan = make_scan(site, 9, eye="R", acquired_date=date(2024, 5, 1))
    for eye, year in [("L", 2023), ("R", 2020), ("", 2024), ("R", 2023), ("L", 2024)]:
        visit(scan, 1, eye, date(year, 5, 1))
    make_scan(site, 1, eye="L", acquired_date=scan.acquired_date)
    assert [other["label"] for other in case(reader, scan)["related"]] == [
        "Fellow eye: Left eye, 1 May 2024",
        "Earlier visit: Right eye, 1 May 2023",
        "Earlier visit: Right eye, 1 May 2020",
        "Fellow eye: Left eye, 1 May 2023",
        "Other scan: Eye unknown, 1 May 2024",
    ]


def test_the_patient_page_joins_only_what_compares(site, reader):
    spacing = {"row_mm": 0.004, "column_mm": 0.01}
    scan = make_scan(site, 9, eye="R", acquired_date=date(2024, 5, 1), **spacing)
    scan.scores.update(burden=5000)
    visit(scan, 2, "R", date(2023, 5, 1), **spacing)
    visit(scan, 3, "R", date(2024, 6, 1), device="Another")
    visit(scan, 4, "R", date(2024, 7, 1), reason="Too dark.")
    visit(scan, 5, "L", None)
    page = signed_in(reader).get(f"/patients/{scan.patient_id}/")
    score, burden = map(go.Figure, page.context["charts"].values())
    assert [trace.y for trace in score.data] == [(2, 9), (3,), (8, 8, 8)]
    assert [trace.y for trace in burden.data] == [pytest.approx((0, 0.2))]
    assert len(page.context["rows"]) == 5
    assert AuditEntry.objects.get(action="patient.view").patient_ref == scan.patient_id
