"""A clinic with its staff, the admin of another site, and installations to run."""

import os
from urllib.parse import urlsplit

import pytest
from django.db import connection

from scoring.detectors.manifest import STARTER
from tests.support.databases import own_database
from tests.support.factories import make_user
from tests.support.installations import Place
from tests.support.server import Server
from triage.models import Site
from triage.storage import bundles


@pytest.fixture
def site(db):
    return Site.objects.create(name="Clinic")


@pytest.fixture
def other_site(db):
    return Site.objects.create(name="Elsewhere")


@pytest.fixture
def reader(site):
    return make_user("reader", "reader", site)


@pytest.fixture
def colleague(site):
    return make_user("colleague", "reader", site)


@pytest.fixture
def admin(site):
    return make_user("admin", "admin", site)


@pytest.fixture
def stranger(other_site):
    return make_user("stranger", "admin", other_site)


@pytest.fixture(scope="session")
def worker_model():
    """The starter model, loaded before a test's transaction begins."""
    return bundles.scorer(bundles.keep(STARTER).digest)


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker, tmp_path_factory):
    """In place of pytest-django's, which would run every migration."""
    home = tmp_path_factory.mktemp("database") / "home"
    with own_database(home, migrated=True) as environment:
        url = environment["DATABASE_URL"]
        name = urlsplit(url).path[1:] if url else home / "database.sqlite3"
        connection.settings_dict["NAME"] = name
        if not url:
            connection.settings_dict["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
        yield
        with django_db_blocker.unblock():
            connection.close()


@pytest.fixture(autouse=True)
def _no_wait_for_the_tests_own_lock(request, monkeypatch):
    """A test's transaction locks all of SQLite, so a thread that renews a lease waits in vain."""
    used, mark = set(request.fixturenames), request.node.get_closest_marker("django_db")
    commits = used & {"transactional_db", "live_server"} or (mark and mark.kwargs)
    if connection.vendor == "sqlite" and "db" in used and not commits:
        request.getfixturevalue("db")
        monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0)


@pytest.fixture(scope="session", autouse=True)
def _no_wait_for_the_disk():
    """Only a power cut could tell. Processes that a test starts still flush."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture
def installation(tmp_path, django_db_blocker):
    """An installation with a migrated database, not yet started."""
    with own_database(tmp_path / "home", migrated=True) as environment:
        server = Place(tmp_path / "home", environment, django_db_blocker)
        yield server
        server.stop()


@pytest.fixture
def empty_installation(tmp_path):
    """One whose home and tables do not exist yet."""
    with own_database(tmp_path / "home", migrated=False) as environment:
        server = Server(tmp_path / "home", environment)
        yield server
        server.stop()


@pytest.fixture
def server(installation):
    """`oct-triage serve`, with its real web server, worker and scheduler, and an admin's token."""
    installation.start()
    installation.token = installation.add_token()
    return installation
