"""Grouping scans into streams: one for each site, device and kind of scan."""

import hashlib
from collections.abc import Iterable
from datetime import date, timedelta

from django.utils import timezone

from triage.models import ProgrammeDay, Scan, Site, Stream


def stream_of(scan: Scan) -> Stream:
    stream, _ = Stream.objects.get_or_create(
        site_id=scan.site_id,
        device_digest=hashlib.sha256(scan.device.encode()).hexdigest(),
        kind=scan.kind,
        defaults={"device": scan.device},
    )
    return stream


def note_days(site: Site, dates: Iterable[date]) -> None:
    """Have the totals for these of the site's days counted again."""
    ProgrammeDay.objects.bulk_create(
        (ProgrammeDay(site=site, date=day, changed_at=timezone.now()) for day in sorted(dates)),
        update_conflicts=True,
        unique_fields=["site", "date"],
        update_fields=["changed_at"],
    )


def note_all_days(site: Site) -> None:
    """And their neighbours, on which scans may fall in another time zone."""
    dates = ProgrammeDay.objects.filter(site=site).values_list("date", flat=True)
    note_days(site, {day + timedelta(shift) for day in dates for shift in range(-2, 3)})


def note_change(scan: Scan) -> None:
    """Have the scan's day counted again. Call in the transaction that changes the scan."""
    if scan.stream_id:
        note_days(scan.site, [timezone.localdate(scan.received_at, scan.site.zone)])
