"""The models and thresholds that were in force at any time in a period, used or not."""

from typing import TypeVar

from django.db.models import QuerySet

from triage.inference import registry
from triage.models import Activation, Stream, Threshold
from triage.reports import audit_search
from triage.reports.period import Period

Change = TypeVar("Change", Activation, Threshold)


def activations(period: Period) -> list[Activation]:
    before, during = _split(period, period.site.activations.select_related("model"))
    return [*before[-1:], *during]


def threshold_ids(period: Period) -> set[int]:
    """Found by replaying the period's changes, and asking what applies after each."""
    site = period.site
    earlier, activated = _split(period, site.activations.all())
    known, added = _split(period, site.thresholds.all())
    # A threshold can be set for a device, or for all, before any scan of its kind has come.
    scopes = {*site.streams.values_list("device", "kind")}
    scopes |= {(one.device, one.kind) for one in [*known, *added]}  # type: ignore[misc]
    streams = [Stream(device=device, kind=kind) for device, kind in scopes]
    known += Threshold.objects.filter(site=None)
    model = earlier[-1].model_id if earlier else None
    changes: list[Activation | Threshold] = [*added, *activated]
    found = set()
    for change in [None, *sorted(changes, key=lambda one: one.created_at)]:
        if isinstance(change, Activation):
            model = change.model_id
        elif change:
            known.append(change)
        if own := [one for one in known if one.model_id == model]:
            found |= {registry.applying(stream, own).pk for stream in streams}
    return found


def _split(period: Period, rows: QuerySet[Change]) -> tuple[list[Change], list[Change]]:
    """Those from before the period, and those from during it, oldest first."""
    zone = period.site.zone
    by_end = rows.filter(
        audit_search.days_of(audit_search.Filters(until=period.until), zone)
    ).order_by("pk")
    during = by_end.filter(audit_search.days_of(period.filters, zone))
    return list(by_end.exclude(pk__in=during)), list(during)
