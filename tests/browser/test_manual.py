import re

from playwright.sync_api import expect


def test_help_opens_the_manual_and_its_search_works(manual, page):
    """In the page's own tab, where the fixture watches for errors and other hosts."""
    page.goto(page.get_by_role("link", name="Help", exact=True).evaluate("link => link.href"))
    expect(page.get_by_role("heading", name="The worklist", level=1)).to_be_visible()
    page.get_by_role("textbox", name="Search").press_sequentially("erasing")
    results = page.locator(".md-search-result")
    results.get_by_role("heading", name="Erasing a patient").click()
    expect(page).to_have_url(re.compile("/manual/programme/patients/.*#erasing-a-patient"))
    page.get_by_role("link", name="A clinic's first morning").first.click()
    expect(page.locator("img[src$='worklist.webp']")).to_have_js_property("naturalWidth", 1366)
