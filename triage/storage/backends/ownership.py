"""Checking that the configured store belongs to this database."""

from functools import lru_cache

from django.conf import settings
from django.core.files.base import ContentFile
from django.db import transaction

from triage.errors import WrongStore
from triage.models import AuditEntry, Upload
from triage.storage.backends.base import Store

MARK = "installation"
"""The object that holds `installation_id`, which is unique and survives a restore."""
SAMPLED = 5
WRONG_BUCKET = (
    "The bucket belongs to an installation with another database. "
    "Set DATABASE_URL to that one, or choose another OCT_TRIAGE_S3_PREFIX."
)


def check(store: Store) -> None:
    if settings.S3_BUCKET:
        _check_bucket(store)
    elif not store.exists("originals") and _sampled_originals():
        raise WrongStore(
            "The database lists scans, but the home folder has none. "
            "Give this process the installation's OCT_TRIAGE_HOME, or its OCT_TRIAGE_S3_BUCKET."
        )


check_once = lru_cache(maxsize=1)(check)


def original_name(checksum: str) -> str:
    return f"originals/{checksum[:2]}/{checksum}"


def installation_id() -> str:
    return AuditEntry.objects.filter(position=1).values_list("digest", flat=True).first() or ""


def take_over(store: Store) -> None:
    """Claim the bucket once the restore's transaction commits. Until then it is unclaimed."""
    store.delete(MARK)
    # If this fails, the first check marks it.
    transaction.on_commit(
        lambda: store.save(MARK, ContentFile(installation_id().encode())), robust=True
    )


def read_mark(store: Store) -> str | None:
    try:
        with store.reader(MARK) as file:
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return None


def _check_bucket(store: Store) -> None:
    own, mark = installation_id(), read_mark(store)
    if mark is None:
        if missing := [name for name in _sampled_originals() if not store.exists(name)]:
            raise WrongStore(
                f"The database lists scans that the bucket lacks, such as {missing[0]}. "
                "Check OCT_TRIAGE_S3_BUCKET and its prefix, or copy the home's files there first."
            )
        if own:
            store.save(MARK, ContentFile(own.encode()))
    elif mark != own:
        raise WrongStore(WRONG_BUCKET)


def _sampled_originals() -> list[str]:
    """The newest uploads, which an out-of-date copy of the store would lack."""
    newest = Upload.objects.filter(is_erased=False).order_by("-pk")[:SAMPLED]
    return [original_name(checksum) for checksum in newest.values_list("checksum", flat=True)]
