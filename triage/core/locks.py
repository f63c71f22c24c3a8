"""Row locks. Take them in the order site, job, scan."""

from triage.models import Scan, Site


def lock_site(site_id: int) -> Site:
    """Held while banding and while changing what bands, so that no scan slips between the two."""
    return Site.objects.select_for_update(no_key=True).get(pk=site_id)


def lock_scan(scan_id: int) -> Scan:
    """The scan as it is now, and ours to change until the transaction ends."""
    return Scan.objects.select_for_update(no_key=True).get(pk=scan_id)
