from playwright.sync_api import expect

from scoring.volume import Identity
from tests.browser.checks import assert_accessible
from tests.support.factories import eye, zipped


def test_a_scan_is_withdrawn_found_and_put_back(page, server):
    ids = ("ab123", "AB123")
    server.upload(zipped(*(eye(seed, identity=Identity(one)) for seed, one in enumerate(ids))))
    first = min(scan["id"] for scan in server.ranked(2))
    page.goto(f"{server.url}scans/{first}/correct/")
    assert_accessible(page)
    page.get_by_label("Why it is withdrawn").fill("A test eye")
    page.get_by_role("button", name="Withdraw the scan").click()
    page.get_by_role("link", name="Back to the scan").click()
    expect(page.get_by_text("do not act on it")).to_be_visible()
    page.get_by_role("link", name="Intake", exact=True).click()
    page.get_by_role("link", name="Withdrawn scans").click()
    assert_accessible(page)
    page.get_by_role("link", name=f"Scan {first}").click()
    page.get_by_label("Why it is put back").fill("The wrong scan was withdrawn")
    page.get_by_role("button", name="Undo the withdrawal").click()
    expect(page.locator("tbody tr")).to_contain_text(["put back in use", "A test eye"])
    server.ranked(2)
