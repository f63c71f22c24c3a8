from playwright.sync_api import expect

from tests.browser.checks import assert_accessible


def test_the_menu_and_checklist_work_by_keyboard_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 375, "height": 700})
    expect(page.get_by_role("link", name="Add a reader", exact=True)).to_be_visible()
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("button", name="Dismiss checklist").press("Enter")
    expect(page.locator(".checklist")).to_be_hidden()
    page.get_by_role("link", name="Administration").press("Enter")
    page.get_by_role("navigation", name="Section").get_by_role("link", name="Sites").press("Enter")
    expect(page.get_by_role("heading", name="Sites", level=1)).to_be_visible()
    assert_accessible(page)
