"""Where stored files live: the home folder, or an S3 bucket. Names are the same in both."""

from functools import lru_cache
from pathlib import Path

from django.conf import settings

from triage.stores.base import Store
from triage.stores.folder import Folder


def current() -> Store:
    if settings.S3_BUCKET:
        return _bucket(settings.S3_BUCKET, settings.S3_PREFIX, settings.S3_ENDPOINT)
    return home()


def home() -> Store:
    """This host's own folder, whatever the settings say."""
    return _folder(settings.HOME)


@lru_cache(maxsize=1)
def _folder(location: Path) -> Store:
    return Folder(location, allow_overwrite=True)


@lru_cache(maxsize=1)
def _bucket(name: str, prefix: str, endpoint: str) -> Store:
    # Imported here so that only those who use S3 load boto3.
    from triage.stores.bucket import Bucket

    return Bucket(name, prefix, endpoint)
