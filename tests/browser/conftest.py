from copy import copy

import pytest
from django.db.models import CharField, Value
from django.db.models.functions import Concat

from tests.browser.checks import watch_console
from tests.support import chromium
from tests.support.chromium import PASSWORD
from tests.support.databases import copy_migrated_sqlite
from tests.support.factories import make_user
from tests.support.installations import Place
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.models import Site, User


@pytest.fixture(scope="session")
def shared_server(manual, tmp_path_factory, django_db_blocker):
    """The manual is built first, since the server lists its static files as it starts."""
    embedded = {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}
    server = Place(tmp_path_factory.mktemp("shared"), embedded, django_db_blocker)
    copy_migrated_sqlite(server.home / "database.sqlite3")
    server.start()
    yield server
    server.stop()


@pytest.fixture
def server(shared_server):
    """A new site on the one `serve` that these tests share, and its admin's token."""
    server, logged = copy(shared_server), len(shared_server.log.read_text())
    with server.entered():
        # This frees the names that earlier tests gave their users.
        User.objects.update(username=Concat(Value("former-"), "pk", output_field=CharField()))
        server.site_name = f"Site {Site.objects.count() + 1}"
        server.site_id = users.add_site(COMMAND_LINE, server.site_name).pk
    server.token = server.add_token()
    yield server
    print(server.log.read_text()[logged:])


@pytest.fixture
def _needs_chromium():
    if not chromium.EXECUTABLE:
        pytest.skip("Chromium is not installed")


@pytest.fixture
def page(_needs_chromium, server):
    """An admin's browser. The test fails on a script error or a request to another host."""
    server.add_user("admin", "admin", PASSWORD)
    urls = []
    with chromium.open_page() as page:
        errors = page.console_errors = watch_console(page)
        page.on("request", lambda request: urls.append(request.url))
        chromium.sign_in(page, server.url, "admin", PASSWORD)
        yield page
    assert errors == []
    assert [url for url in urls if not url.startswith(server.url)] == []


@pytest.fixture
def open_as_admin(_needs_chromium, live_server, site, monkeypatch):
    """A browser on this test's database, which the test can go on changing."""
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    make_user("admin", "admin", site, password=PASSWORD)
    with chromium.open_page() as page:
        errors = watch_console(page)
        chromium.sign_in(page, live_server.url, "admin", PASSWORD)
        yield page
    assert errors == []
