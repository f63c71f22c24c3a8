import pytest

from scoring.errors import InputError
from triage.config.bucket import bucket_settings

SOUND = {
    "OCT_TRIAGE_S3_BUCKET": "scans",
    "OCT_TRIAGE_S3_PREFIX": "/triage/live/",
    "OCT_TRIAGE_S3_ENDPOINT": "http://127.0.0.1:9000/",
    "OCT_TRIAGE_SECRET_KEY": "key",
}


@pytest.fixture(autouse=True)
def sound(monkeypatch):
    for name, value in SOUND.items():
        monkeypatch.setenv(name, value)


def test_slashes_at_the_ends_do_not_matter():
    assert bucket_settings() == ["scans", "triage/live", "http://127.0.0.1:9000"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OCT_TRIAGE_S3_BUCKET", "s3://scans"),
        ("OCT_TRIAGE_S3_BUCKET", ""),
        ("OCT_TRIAGE_S3_PREFIX", "a/../b"),
        ("OCT_TRIAGE_S3_ENDPOINT", "127.0.0.1:9000"),
        ("OCT_TRIAGE_SECRET_KEY", ""),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name):
        bucket_settings()
