"""Looking up sites' workflow settings."""

from collections.abc import Iterable

from django.utils.crypto import salted_hmac

from triage.models import Scan, Workflow


def of(site_id: int) -> Workflow:
    return of_sites([site_id])[site_id]


def of_sites(site_ids: Iterable[int]) -> dict[int, Workflow]:
    sites = dict.fromkeys(site_ids)
    stored = {one.site_id: one for one in Workflow.objects.filter(site__in=sites)}
    return {pk: stored.get(pk) or Workflow(site_id=pk) for pk in sites}


def is_drawn(scan: Scan, purpose: str, percent: int) -> bool:
    """Random sampling keyed by scan id and the secret key, so a retry gives the same answer."""
    return (
        int(salted_hmac(purpose, str(scan.pk), algorithm="sha256").hexdigest(), 16) % 100 < percent
    )
