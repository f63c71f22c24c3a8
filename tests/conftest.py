import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = [
    *("tests.support.fixtures", "tests.support.installations", "tests.support.manual"),
    *("tests.support.no_skips", "tests.support.s3", "tests.support.tampering"),
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    if not os.environ.get("DATABASE_URL"):
        items[:] = [item for item in items if not item.get_closest_marker("postgresql")]


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not os.environ.get("OCT_TRIAGE_DATA"):
        pytest.skip("OCT_TRIAGE_DATA is not set")
    return Path(os.environ["OCT_TRIAGE_DATA"]).resolve()
