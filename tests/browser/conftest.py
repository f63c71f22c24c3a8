import pytest
from playwright.sync_api import expect

from tests.browser.checks import watch_console
from tests.support import chromium
from tests.support.server import PATIENCE_SECONDS

PASSWORD = "a phrase for this test"


@pytest.fixture
def page(request):
    """An admin's browser. The test fails on a script error or a request to another host."""
    if not chromium.EXECUTABLE:
        pytest.skip("Chromium is not installed")
    server = request.getfixturevalue("server")
    server.run("user", "add", "admin", "--role=admin", stdin=PASSWORD)
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    urls = []
    with chromium.open_page() as page:
        errors = page.console_errors = watch_console(page)
        page.on("request", lambda request: urls.append(request.url))
        chromium.sign_in(page, server.url, "admin", PASSWORD)
        yield page
    assert errors == []
    assert [url for url in urls if not url.startswith(server.url)] == []
