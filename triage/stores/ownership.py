"""Whether the store is the one that this database's files are in."""

from functools import lru_cache

from django.conf import settings
from django.core.files.base import ContentFile

from triage.errors import StoreUnavailable
from triage.models import AuditEntry, Upload
from triage.stores.base import Store

MARK = "installation"
"""In a bucket: the digest of the first audit entry, which a backup keeps and no other has."""
SAMPLED = 5


def check(store: Store) -> None:
    if settings.S3_BUCKET:
        _check_bucket(store)
    elif not store.exists("originals") and _sampled_originals():
        raise StoreUnavailable(
            "The database lists scans, but the home folder has none. "
            "Give this process the installation's OCT_TRIAGE_HOME, or its OCT_TRIAGE_S3_BUCKET."
        )


check_once = lru_cache(maxsize=1)(check)


def original_name(checksum: str) -> str:
    return f"originals/{checksum[:2]}/{checksum}"


def _check_bucket(store: Store) -> None:
    ours = AuditEntry.objects.filter(position=1).values_list("digest", flat=True).first() or ""
    try:
        with store.reader(MARK) as file:
            mark = file.read().decode(errors="replace")
    except FileNotFoundError:
        if (names := _sampled_originals()) and not all(map(store.exists, names)):
            raise StoreUnavailable(
                "The database lists scans that the bucket lacks. Check OCT_TRIAGE_S3_BUCKET and "
                "OCT_TRIAGE_S3_PREFIX, or copy the home's files into the bucket first."
            ) from None
        if ours:
            store.save(MARK, ContentFile(ours.encode()))
        return
    if mark != ours:
        raise StoreUnavailable(
            "The bucket belongs to an installation with another database. "
            "Set DATABASE_URL to that one, or choose another OCT_TRIAGE_S3_PREFIX."
        )


def _sampled_originals() -> list[str]:
    """The newest, which a copy that was made too early lacks."""
    newest = Upload.objects.filter(is_erased=False).order_by("-pk")[:SAMPLED]
    return [original_name(checksum) for checksum in newest.values_list("checksum", flat=True)]
