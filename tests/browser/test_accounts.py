from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.support import chromium, totp
from tests.support.chromium import PASSWORD
from tests.support.factories import eye, zipped


def press(page, name):
    """Each page is checked as it is left."""
    assert_accessible(page)
    page.get_by_role("button", name=name, exact=True).click()
    page.wait_for_load_state()


def test_an_admins_day(page, server):
    server.upload(zipped(eye()), "P-4471")
    server.ranked(1)
    page.goto(f"{server.url}audit/")
    page.get_by_label("Patient id").fill("P-4471")
    press(page, "Who saw this patient?")
    assert_accessible(page)
    page.get_by_role("link", name="Erase this patient").click()
    page.get_by_label("Reason").fill("Asked in writing")
    page.get_by_label("I understand").check()
    press(page, "Erase permanently")
    expect(page.get_by_role("row").filter(has_text="patient.erase")).to_contain_text("in writing")
    assert server.api("worklist/")["results"] == []

    page.goto(f"{server.url}users/")
    page.get_by_label("User name").fill("grader")
    page.get_by_label("First password").fill(PASSWORD)
    press(page, "Add user")
    page.get_by_label("Purpose").fill("Reporting")
    press(page, "Make a token")
    expect(page.locator("#secret")).to_contain_text("oct_")
    press(page, "Revoke")

    page.goto(f"{server.url}sites/")
    page.get_by_label("Require an authenticator").check()
    press(page, "Save")
    key = page.locator("#key").inner_text()
    page.get_by_label("Six-digit code").fill(totp.code(key))
    press(page, "Turn on")
    press(page, "Sign out")
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    page.get_by_label("Six-digit code").fill(totp.code(key))
    press(page, "Sign in")
    press(page, "Sign out")

    # Input is reported, and the screen clears by itself once the session is gone.
    page.clock.install()
    chromium.sign_in(page, server.url, "grader", PASSWORD)
    page.wait_for_load_state()
    page.clock.fast_forward(31_000)
    with page.expect_response(lambda one: one.url.endswith("/session/")) as reported:
        page.keyboard.press("Shift")
    assert reported.value.request.method == "POST"
    assert reported.value.json()["seconds_left"] > 0
    page.context.clear_cookies()
    page.clock.fast_forward(61_000)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
