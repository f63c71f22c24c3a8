"""The second half of an erasure, which a crash or an outage only puts off."""

from django.db import connection
from django.db.models import Q

from triage import storage
from triage.models import Erasure, Scan, Upload

LOG_PATIENCE_MS = 2000


def remove() -> None:
    """Files are stored by content, so one that another patient or site also has must stay."""
    for erasure in Erasure.objects.exclude(files={}):
        storage.check()
        originals, pixels = set(erasure.files["originals"]), set(erasure.files["pixels"])
        uploads = Upload.objects.filter(checksum__in=originals, is_erased=False)
        originals -= set(uploads.values_list("checksum", flat=True))
        scans = Scan.objects.filter(
            Q(pixels_checksum__in=pixels) | Q(localizer_checksum__in=pixels)
        )
        pixels = pixels.difference(*scans.values_list("pixels_checksum", "localizer_checksum"))
        for name in [
            *map(storage.original_name, originals),
            *map(storage.pixels_name, pixels),
            *erasure.files["own"],
        ]:
            storage.delete(name)
        Erasure.objects.filter(pk=erasure.pk).update(files={})
        empty_log()


def empty_log() -> None:
    """SQLite's log still has the pages as they were.

    Emptying it holds up writers until all readers end, so it gives way to a long one: a backup.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {LOG_PATIENCE_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
