"""Sorting scans into streams."""

import hashlib

from django.utils import timezone

from triage.models import Day, Scan, Stream


def stream_of(scan: Scan) -> Stream:
    stream, _ = Stream.objects.get_or_create(
        site_id=scan.site_id,
        device_digest=hashlib.sha256(scan.device.encode()).hexdigest(),
        kind=scan.kind,
        defaults={"device": scan.device},
    )
    return stream


def note_change(scan: Scan) -> None:
    """Have the scan's day counted again. Call in the transaction that changes the scan."""
    if scan.stream_id:
        day = Day(stream_id=scan.stream_id, date=timezone.localdate(scan.received_at))
        Day.objects.bulk_create(
            [day],
            update_conflicts=True,
            unique_fields=["stream", "date"],
            update_fields=["is_stale"],
        )
