"""Row locks. Take them in the order site, job, scan."""

from triage.models import Scan, Site


def lock_site(site_id: int) -> Site:
    """Held to band a scan or change a threshold or model, so that no scan misses a change."""
    return Site.objects.select_for_update(no_key=True).get(pk=site_id)


def lock_scan(scan_id: int) -> Scan:
    """The scan as it is now, locked until the transaction ends."""
    return Scan.objects.select_for_update(no_key=True).get(pk=scan_id)
