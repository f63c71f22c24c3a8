import pytest
from playwright.sync_api import expect

from tests import chromium
from tests.server import PATIENCE_SECONDS

PASSWORD = "a phrase for this test"


@pytest.fixture
def page(request):
    """An admin's browser. The test fails on a script error or a request to another host."""
    if not chromium.EXECUTABLE:
        pytest.skip("Chromium is not installed")
    server = request.getfixturevalue("server")
    server.run("user", "add", "admin", "--role=admin", stdin=PASSWORD)
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    errors, urls = [], []
    with chromium.open_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: urls.append(request.url))
        chromium.sign_in(page, server.url, "admin", PASSWORD)
        yield page
    assert errors == []
    assert [url for url in urls if not url.startswith(server.url)] == []
