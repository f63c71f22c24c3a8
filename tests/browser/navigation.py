"""Moving between pages as a user does."""


def go(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()
