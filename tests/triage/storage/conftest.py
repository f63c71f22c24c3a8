import pytest

from tests.support.s3 import free_ports
from triage.storage import backends


@pytest.fixture
def empty_home(settings, tmp_path):
    settings.HOME = tmp_path / "home"
    (settings.HOME / "tmp").mkdir(parents=True)
    return settings.HOME


@pytest.fixture
def bucket(s3, empty_home, settings, monkeypatch):
    """Gives the environment that leads to it."""
    return s3.use(settings, monkeypatch)


@pytest.fixture(params=["empty_home", "bucket"], ids=["folder", "s3"])
def each_store(request):
    request.getfixturevalue(request.param)


@pytest.fixture
def outage(bucket, settings, monkeypatch):
    """Call it with a kind of outage, and with none to end it."""
    monkeypatch.setattr("triage.storage.backends.bucket.ATTEMPTS", 1)
    endpoint, name = settings.S3_ENDPOINT, settings.S3_BUCKET

    def change(kind=None):
        secret = "wrong" if kind == "forbidden" else bucket["AWS_SECRET_ACCESS_KEY"]
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
        settings.S3_ENDPOINT = (
            f"http://127.0.0.1:{free_ports(1)[0]}" if kind == "down" else endpoint
        )
        settings.S3_BUCKET = "mistyped" if kind == "no bucket" else name
        backends._bucket.cache_clear()

    return change
