"""Running a programme: the worklist, failsafe, settings, closing unread and the dashboard."""

import re

from django.db import transaction
from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.browser.navigation import go
from tests.support.factories import make_scan, receive
from tests.support.feedback import cohort, decide, read_scan, use_model
from tests.support.programme import aged, start_closing
from triage.audit import COMMAND_LINE
from triage.feedback import proposals
from triage.models import Patient
from triage.operations import upkeep
from triage.worklist import scoring


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
    assert_accessible(page)


def test_empty_pages_say_what_to_do(open_as_admin):
    page = open_as_admin
    for link, advice in [
        ("Worklist", "Upload scans."),
        ("Failsafe", "They appear here as you"),
        ("Programme", "Choose others above"),
        ("Closed unread", "Those that are will be listed here"),
        ("My decisions", "Open the worklist."),
    ]:
        go(page, link)
        see(page, advice)


def test_filtering_and_searching_the_worklist(open_as_admin, site):
    page = open_as_admin
    make_scan(site, 9, patient_id="A-1", name="Okafor, Ada", device="One", images=True)
    late = aged(site, 1, 200, patient_id="<b>B-2", device="Two", images=True)
    with transaction.atomic():
        scoring.fail(make_scan(site, device="One"), "no memory")
    see(page, "Scoring failed: no memory.")
    page.wait_for_function("() => document.querySelector('.thumbnail img').naturalWidth > 0")
    page.get_by_label("Patient id or family name").fill("okaf")
    press(page, "Search")
    see(page, "Open scans of A-1 (Okafor, Ada)")
    assert "okaf" not in page.url
    go(page, "Clear the search.")
    page.get_by_label("Device").select_option(str(late.stream_id))
    press(page, "Filter")
    go(page, "1 Overdue")
    expect(page.locator("tbody tr")).to_have_text([re.compile("<b>B-2")])
    press(page, "Read next scan")
    expect(page).to_have_url(re.compile(f"/scans/{late.pk}/.*overdue=1.*stream={late.stream_id}"))


def test_from_settings_through_failsafe_to_the_dashboard(open_as_admin, site, reader, colleague):
    page = open_as_admin
    go(page, "Programme", "Workflow")
    page.get_by_role("checkbox", name="Read twice").check()
    page.get_by_label("Borderline").fill("2")
    press(page, "Save settings")
    see(page, "Deadlines must not shorten")
    page.get_by_label("Borderline").fill("48")
    press(page, "Save settings")
    see(page, "The settings are saved.")

    scan = make_scan(site, 9, patient_id="A-1", eye="R")
    decide(reader, scan, "abnormal", outcome="urgent_referral", seconds=12)
    go(page, "Failsafe")
    see(page, "1 eye waits for a blind second reading.")
    expect(page.get_by_text("A-1")).to_have_count(0)
    decide(colleague, scan, "abnormal", seconds=30)
    page.reload()
    see(page, "A-1")
    page.get_by_label("What was done").fill("Booked")
    press(page, "Acted on")
    go(page, "Recently acted on")
    see(page, "Booked")
    press(page, "Put back")
    see(page, "It is back on the list.")

    go(page, "Programme")
    expect(page.locator(".js-plotly-plot")).to_have_count(7)
    see(page, "1 read twice")
    the_only_day = page.locator(".js-plotly-plot").nth(1).locator(".point path").first
    assert the_only_day.bounding_box()["width"] > 10


def test_closing_unread_is_suspended_and_reopened(open_as_admin, site, reader):
    page = open_as_admin
    start_closing(reader, site)
    unread = sum(not make_scan(site, 1).is_open for _ in range(12))
    make_scan(site, 9, device="New")
    see(page, "A new device has sent scans.")
    go(page, "See what closed unread.")
    press(page, "Measure sensitivity")
    see(page, "Go on reading its scans.")
    press(page, "Reopen")
    expect(page.get_by_role("button", name="Reopen")).to_have_count(unread - 1)
    page.get_by_text("Reopen all").click()
    press(page, "Put every one on the worklist")
    see(page, "No scan is closed unread.")
    press(page, "Check again and allow")
    see(page, "10% are still read")


def test_the_other_pages_are_accessible(open_as_admin, site, reader):
    page = open_as_admin
    use_model(site)
    stream = cohort(reader, site, 80)[0].stream
    held = read_scan(reader, site, 1, "normal", patient_id="H")
    make_scan(site, 1, patient_id="H", name="Another")
    Patient.objects.filter(identifier="H").update(held=True)
    receive(site, b"not a scan")
    upkeep.run()
    proposals.propose(COMMAND_LINE, stream, proposals.Targets("corner"))
    origin = page.url.removesuffix("worklist/")
    for path in (
        *("uploads/", "patients/held/", f"scans/{held.pk}/correct/", "models/", "thresholds/"),
        *(f"thresholds/{stream.pk}/", f"monitoring/{stream.pk}/"),
    ):
        page.goto(origin + path)
        expect(page.locator("[data-chart]:not(.js-plotly-plot)")).to_have_count(0)
        assert_accessible(page)
