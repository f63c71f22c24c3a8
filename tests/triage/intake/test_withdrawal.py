import io
import tarfile

import pydicom
import pytest

from scoring.volume import Identity
from tests.support.factories import (
    eye,
    give_score,
    make_scan,
    run_jobs,
    signed_in,
    with_token,
    zipped,
)
from tests.support.feedback import use_model
from tests.support.identities import ONE, scan_of, send, trail
from tests.support.programme import configure
from triage.audit import COMMAND_LINE
from triage.core import jobs
from triage.errors import Conflict
from triage.feedback import auto_close_approval, reviewed_cases
from triage.grading import failsafe, reviews
from triage.models import AuditEntry, Job, Scan
from triage.patients import history
from triage.reports import daily_totals, programme, research, result_files, results
from triage.reports.period import Period
from triage.worklist import scoring


@pytest.fixture
def withdraw(post):
    def withdraw(scan, status=200, **body):
        response = post(f"scans/{scan.pk}/withdraw", **body)
        assert response.status_code == status, response.text
        scan.refresh_from_db()
        return response.json()

    return withdraw


def decide(user, scan, decision="abnormal", **more):
    return reviews.decide(user, COMMAND_LINE, scan.pk, decision=decision, **more)


def listed(user):
    return [row["id"] for row in with_token(user).get("/api/v1/worklist/").json()["results"]]


def test_it_takes_a_reason_and_a_fresh_page_and_can_be_undone(site, admin, withdraw):
    use_model(site)
    scan = make_scan(site, 9)
    seen = scan.version
    withdraw(scan, 400, reason=" ")
    withdraw(scan, 409, version=seen - 1)
    withdraw(scan, 409, undo=True)
    assert withdraw(scan, version=seen)["withdrawn_at"]
    assert listed(admin) == []
    withdraw(scan, 409)
    withdraw(scan, 409, undo=True, version=seen)
    assert withdraw(scan, undo=True, version=scan.version)["band"] == "flagged"
    assert listed(admin) == [scan.pk]
    kept = with_token(admin).get(f"/api/v1/scans/{scan.pk}/withdraw/").json()
    entries = AuditEntry.objects.filter(action="scan.withdraw").order_by("pk")
    assert [one.details for one in entries] == [
        {"withdrawal": one["id"], "undone": one["undo"]} for one in kept
    ]
    assert len(kept) == 2
    assert "Secret" not in trail()


def test_it_leaves_history_figures_learning_and_research_until_put_back(site, reader, withdraw):
    scan = make_scan(site, 9, images=True)
    decide(reader, scan)

    def counts():
        daily_totals.catch_up()
        day = scan.stream.days.get()
        packed = b"".join(research.for_period(COMMAND_LINE, Period(site)).chunks)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            labels = archive.extractfile("research/labels.csv").read().splitlines()[1:]
        found = (history.scans_of(scan.patient), reviewed_cases.read_in_full(scan.stream), labels)
        return {programme.figures(site).received, day.scans, *map(len, found)}

    assert counts() == {1}
    withdraw(scan)
    assert counts() == {0}
    withdraw(scan, undo=True)
    assert (counts(), scan.is_open) == ({1}, False)


def test_a_referral_stays_owed(site, admin, withdraw):
    scan = make_scan(site, 9)
    decide(admin, scan, outcome="urgent_referral")
    owed = list(scan.follow_ups.values())
    assert "stays on" in signed_in(admin).get(f"/scans/{scan.pk}/correct/").text
    withdraw(scan)
    [visit], _ = failsafe.visits(admin, COMMAND_LINE)
    assert visit.scan == scan
    withdraw(scan, undo=True)
    assert list(scan.follow_ups.values()) == owed


def test_a_result_is_withdrawn_and_a_new_one_follows_the_undoing(site, reader, withdraw):
    scan = make_scan(site, 9, images=True)
    decide(reader, scan)
    results.export(COMMAND_LINE, scan.pk, "dcm")
    withdraw(scan)
    with pytest.raises(Conflict, match="withdrawn"):
        results.export(COMMAND_LINE, scan.pk, "dcm")
    copy = result_files.for_scan(COMMAND_LINE, scan, "dcm", 1)
    assert copy.name.endswith("result-1-withdrawn.dcm")
    assert pydicom.dcmread(io.BytesIO(b"".join(copy.chunks))).DocumentTitle.startswith("WITHDRAWN")
    withdraw(scan, undo=True)
    assert results.export(COMMAND_LINE, scan.pk, "dcm").result.number == 2


def test_no_decision_or_reopening_brings_it_back(site, admin, reader, withdraw):
    read, unread = make_scan(site, 9), make_scan(site, 1)
    decide(reader, read)
    Scan.objects.filter(pk=unread.pk).update(is_open=False, closed_unread_at=unread.received_at)
    withdraw(read)
    withdraw(unread)
    for attempt in (
        lambda: decide(reader, read, "normal"),
        lambda: decide(admin, read, "normal", overrule=True, note="No"),
        lambda: decide(reader, unread),
        lambda: auto_close_approval.reopen(COMMAND_LINE, site, None),
    ):
        with pytest.raises(Conflict):
            attempt()
    assert listed(admin) == []


def test_a_late_score_does_not_send_it_to_a_second_reader(site, reader, colleague, withdraw):
    configure(site, double_reading=True)
    scan = make_scan(site)
    decide(reader, scan, "normal")
    withdraw(scan)
    give_score(scan, 9)
    assert listed(colleague) == []
    assert with_token(colleague).post("/api/v1/worklist/second-reading/").status_code == 204


def test_undoing_brings_back_the_wait_for_a_second_reader(site, reader, colleague, withdraw):
    configure(site, double_reading=True)
    scan = make_scan(site, 9)
    decide(reader, scan)
    withdraw(scan)
    withdraw(scan, undo=True)
    assert (listed(colleague), listed(reader), scan.second_reading) == ([scan.pk], [], "wanted")


def test_scoring_in_flight_is_dropped_and_done_after_the_undoing(worker_model, site, withdraw):
    scan = scan_of(site, 1, ONE)
    job = jobs.claim()
    withdraw(scan)
    scoring.assess(job)
    scan.refresh_from_db()
    assert (scan.is_open, scan.score, Job.objects.count()) == (False, None, 0)
    withdraw(scan, undo=True)
    run_jobs()
    scan.refresh_from_db()
    assert scan.is_open
    assert scan.score


def test_the_file_sent_again_is_a_new_scan_that_needs_attention(site, withdraw):
    content = zipped(eye(identity=ONE))
    scan = send(site, content).scan
    withdraw(scan)
    again = send(site, content)
    assert (again.result, again.conflicts, again.scan.is_open) == ("imported", True, True)
    assert f"scan {scan.pk}, which was withdrawn" in again.message
    assert send(site, content).scan == again.scan
    assert f"as scan {again.scan.pk}" in str(withdraw(scan, 409, undo=True))


def test_its_name_leaves_the_record_and_is_checked_on_its_return(site, withdraw):
    own, stray = scan_of(site, 1, Identity("007")), scan_of(site, 2, ONE)
    withdraw(stray)
    assert scan_of(site, 3, Identity("007", "Other")).patient == own.patient
    withdraw(stray, undo=True)
    assert (stray.patient.name, stray.patient.held) == (ONE.name, True)


def test_the_pages_withdraw_list_and_undo(site, admin):
    scan, client = make_scan(site, 9), signed_in(admin)
    url, form = f"/scans/{scan.pk}/withdraw/", {"reason": "A test eye", "version": scan.version}
    assert "A test eye" in client.post(url, form, follow=True).text
    assert "do not act on it" in client.get(f"/scans/{scan.pk}/").text
    assert f"Scan {scan.pk}" in client.get("/scans/withdrawn/").text
    assert "has changed" in client.post(url, form | {"undo": 1}, follow=True).text
    client.post(url, form | {"undo": 1, "version": scan.version + 1})
    assert listed(admin) == [scan.pk]


def test_failsafe_and_the_result_page_say_that_it_was_withdrawn(site, admin, withdraw):
    scan, fellow = make_scan(site, 9, eye="R"), make_scan(site, 1, eye="L")
    Scan.objects.filter(pk=fellow.pk).update(patient=scan.patient)
    decide(admin, scan, outcome="urgent_referral")
    results.export(COMMAND_LINE, scan.pk, "pdf")
    withdraw(scan)
    withdraw(fellow)
    [visit] = with_token(admin).get("/api/v1/failsafe/").json()["results"]
    assert [(one["scan"], bool(one["withdrawn_at"])) for one in visit["eyes"]] == [(scan.pk, True)]
    client = signed_in(admin)
    assert "Scan withdrawn" in client.get("/failsafe/").text
    assert "The result is withdrawn" in client.get(f"/scans/{scan.pk}/result/").text
    assert not Period(site).received(Scan.objects.all())
