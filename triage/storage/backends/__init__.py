"""Where stored files live: the home folder, or an S3 bucket. Names are the same in both."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from triage.storage.backends.base import Store
from triage.storage.backends.folder import Folder

_override: ContextVar[Store | None] = ContextVar("override", default=None)


def current() -> Store:
    if override := _override.get():
        return override
    if settings.S3_BUCKET:
        return _bucket(settings.S3_BUCKET, settings.S3_PREFIX, settings.S3_ENDPOINT)
    return home()


def home() -> Store:
    """This host's own folder, whatever the settings say."""
    return _folder(settings.HOME)


@contextmanager
def reading_from(copy: Path) -> Iterator[None]:
    """In this thread, read files from a copy of the store, such as a backup, to check it."""
    token = _override.set(Folder(copy))
    try:
        yield
    finally:
        _override.reset(token)


@lru_cache(maxsize=1)
def _folder(location: Path) -> Store:
    return Folder(location, allow_overwrite=True)


@lru_cache(maxsize=1)
def _bucket(name: str, prefix: str, endpoint: str) -> Store:
    # Imported here so that only those who use S3 load boto3.
    from triage.storage.backends.bucket import Bucket

    return Bucket(name, prefix, endpoint)
