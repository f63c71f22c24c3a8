"""Downloading a report and a corrected result."""

from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.browser.navigation import go
from tests.support.feedback import decide, read_scan
from tests.support.reports import words


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return words(download.value.path().read_bytes())


def test_reports_and_results_download(open_as_admin, live_server, site, reader):
    page, scan = open_as_admin, read_scan(reader, site, 9, "abnormal", images=True, eye="L")
    go(page, "Programme", "Reports")
    assert_accessible(page)
    page.get_by_role("button", name="Report as PDF").click()
    expect(page.get_by_text("No exports worker is running")).to_be_visible()
    assert_accessible(page)
    assert "Confirmed 1" in downloaded(page, page.get_by_role("link", name="Download directly"))

    page.goto(f"{live_server.url}/scans/{scan.pk}/")
    go(page, "Result")
    assert "Left eye: abnormal" in downloaded(page, page.get_by_role("link", name="PDF"))
    decide(reader, scan, "ungradable")
    page.reload()
    expect(page.get_by_text("The last result is superseded.")).to_be_visible()
    assert_accessible(page)
    assert "SUPERSEDED" in downloaded(page, page.get_by_role("link", name="PDF").last)


def test_a_report_downloads_by_itself_once_the_worker_has_made_it(page):
    go(page, "Programme", "Reports")
    button = page.get_by_role("button", name="Report as PDF")
    assert "Programme audit report" in downloaded(page, button)
    assert_accessible(page)
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("The export was removed.")).to_be_visible()
    expect(page.get_by_role("heading", name="Your exports")).to_have_count(0)
