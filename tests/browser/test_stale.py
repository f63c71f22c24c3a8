"""Second tabs, reloads, and an export that no longer holds."""

from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.browser.navigation import go
from tests.support.feedback import decide, read_scan
from tests.support.programme import configure
from triage.models import Export
from triage.reports import export_worker
from triage.worklist import policy


def test_stale_pages_do_no_harm(open_as_admin, live_server, site, reader):
    page, scan = open_as_admin, read_scan(reader, site, 1, "normal", images=True, patient_id="P-1")
    go(page, "Programme", "Reports")
    page.get_by_role("button", name="Results as FHIR").click()
    expect(page.get_by_text("Waiting for the exports worker")).to_be_visible()
    with page.expect_download():
        export_worker.run_next()
    decide(reader, scan, "abnormal", outcome="urgent_referral")
    expect(page.get_by_text(f"Withdrawn: the decision on scan {scan.pk}")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Make it again").click()
    expect(page.get_by_text("Waiting for the exports worker")).to_be_visible()
    assert Export.objects.values("report", "since", "until").distinct().count() == 1

    go(page, "Workflow")
    configure(site, double_reading=True)
    page.get_by_label("Recall").fill("90")
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_role("alert")).to_contain_text("double reading")
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    saved = policy.of(site.pk)
    assert (saved.double_reading, saved.recall_days) == (True, 90)

    page.goto(f"{live_server.url}/users/{reader.pk}/")
    page.get_by_label("Purpose").fill("Reporting")
    page.get_by_role("button", name="Make a token").click()
    expect(page.locator("#secret")).to_contain_text("oct_")
    page.reload()
    expect(page.locator("#secret")).to_have_count(0)
    assert reader.tokens.count() == 1
