"""The fixed cast: a clinic with its staff, and a stranger who is admin of another site."""

import pytest

from scoring.detectors.manifest import STARTER
from tests.support.factories import make_user
from tests.support.server import Server, own_database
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


@pytest.fixture
def installation(tmp_path):
    """A new installation, not yet started."""
    with own_database() as environment:
        server = Server(tmp_path / "home", environment)
        yield server
        server.stop()


@pytest.fixture
def server(installation):
    """`oct-triage serve`, with its real web server, worker and scheduler, and an admin's token."""
    installation.start()
    installation.token = installation.add_token()
    return installation
