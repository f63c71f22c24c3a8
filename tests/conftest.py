import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = [
    *("tests.support.installations", "tests.support.fixtures", "tests.support.manual"),
    *("tests.support.no_skips", "tests.support.s3", "tests.support.tampering"),
    "tests.support.routes",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

MARKS_BY_FIXTURE = {
    "e2e": {
        "installation",
        "empty_installation",
        "shared_server",
        "live_server",
        "page",
        "rig",
        "hosts",
        "place",
    },
    "database": {"db", "transactional_db", "installation", "rig"},
}

# Collecting garbage among the libraries' million objects would take a fifth of the run.
gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    if not os.environ.get("DATABASE_URL"):
        items[:] = [item for item in items if not item.get_closest_marker("postgresql")]
    for item in items:
        for mark, fixtures in MARKS_BY_FIXTURE.items():
            if fixtures & set(item.fixturenames):
                item.add_marker(mark)
        if item.get_closest_marker("django_db") or item.get_closest_marker("postgresql"):
            item.add_marker("database")
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not os.environ.get("OCT_TRIAGE_DATA"):
        pytest.skip("OCT_TRIAGE_DATA is not set")
    return Path(os.environ["OCT_TRIAGE_DATA"]).resolve()
