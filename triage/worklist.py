"""The reading order: by tier, then rank, then arrival, straight from one index."""

import heapq
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, islice
from typing import NamedTuple, Self

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from scoring.assessment import Band
from scoring.errors import InputError
from triage import access, audit, registry
from triage.audit import Actor
from triage.models import Action, Scan, Score, Tier, UploadState, User

RESERVATION = timedelta(minutes=10)
COUNT_LIMIT = 1000
TIERS = {
    Band.FLAGGED: Tier.FLAGGED,
    Band.UNGRADABLE: Tier.UNGRADABLE,
    Band.BORDERLINE: Tier.BORDERLINE,
    Band.LOW: Tier.LOW,
}


class Position(NamedTuple):
    tier: int
    rank: float
    id: int

    @classmethod
    def of(cls, scan: Scan) -> Self:
        return cls(scan.tier, scan.rank, scan.pk)

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            tier, rank, pk = text.split("_")
            if math.isfinite(float(rank)):
                return cls(int(tier), float(rank), int(pk))
        except ValueError:
            pass
        raise InputError("That is not a place in the worklist. Start from its first page.")

    def __str__(self) -> str:
        return f"{self.tier}_{self.rank!r}_{self.id}"


@dataclass(frozen=True)
class Page:
    scans: list[Scan]
    next_after: str | None


def locked(scan_id: int) -> Scan:
    """The scan as it is now, and ours to change until the transaction ends."""
    return Scan.objects.select_for_update(no_key=True).get(pk=scan_id)


def place(score: Score) -> Scan:
    """Band and rank a scan by this score and its model's threshold. Call in a transaction."""
    scan = locked(score.scan_id)
    scan.score, scan.failure = score, ""
    scan.threshold = registry.threshold_for(scan, score.model)
    cutoffs = scan.threshold.cutoffs
    scan.band = cutoffs.band(score.value, gradable=not score.reason)
    # Severe disease can spoil an image, so a high score ranks high whatever the quality.
    is_high = cutoffs.band(score.value) is Band.FLAGGED
    scan.tier = Tier.FLAGGED if is_high else TIERS[scan.band]
    scan.rank = -score.value
    scan.version += 1
    scan.save()
    return scan


def place_failed(scan: Scan, failure: str) -> Scan:
    """Nothing is known of it, so it leads the ungradable. An earlier score keeps its place."""
    scan = locked(scan.pk)
    scan.failure = failure
    if scan.score is None:
        scan.band, scan.tier, scan.rank = Band.UNGRADABLE, Tier.UNGRADABLE, -sys.float_info.max
        scan.version += 1
    scan.save()
    return scan


def page(user: User, size: int, after: str | None = None, tier: Tier | None = None) -> Page:
    wanted = Q(tier=tier) if tier else Q()
    found = _first(user, wanted, size + 1, Position.parse(after) if after else None)
    scans = found[:size]
    return Page(scans, str(Position.of(scans[-1])) if len(found) > size else None)


def counts(user: User) -> dict[Tier, int]:
    """Counting stops at COUNT_LIMIT, so that it takes no longer with a million scans."""
    open_scans = access.scans(user).filter(is_open=True)
    return {tier: open_scans.filter(tier=tier)[:COUNT_LIMIT].count() for tier in Tier}


def upload_counts(user: User) -> dict[str, int]:
    """Uploads that may hold an eye which the worklist does not show."""
    uploads = access.uploads(user)
    return {
        "waiting": uploads.filter(state=UploadState.WAITING)[:COUNT_LIMIT].count(),
        "needing_attention": uploads.filter(needs_attention=True)[:COUNT_LIMIT].count(),
    }


def reserve_next(user: User, actor: Actor) -> Scan | None:
    """The first open scan that no one else is reading. A user holds one scan at a time."""
    now = timezone.now()
    free = Q(reserved_by=None) | Q(reserved_by=user) | Q(reserved_until__lte=now)
    while candidates := _first(user, free, 1):
        scan = candidates[0]
        with transaction.atomic():
            still_free = Scan.objects.filter(free, pk=scan.pk, is_open=True)
            if still_free.update(reserved_by=user, reserved_until=now + RESERVATION):
                others = Scan.objects.filter(reserved_by=user).exclude(pk=scan.pk)
                others.update(reserved_by=None, reserved_until=None)
                scan.refresh_from_db()
                audit.record(actor, Action.SCAN_RESERVE, scan=scan)
                return scan
    return None


def _first(user: User, wanted: Q, count: int, after: Position | None = None) -> list[Scan]:
    # A query for each site, because the index is in order only within one.
    by_site = [
        _in_order(Scan.objects.filter(wanted, site=site, is_open=True), count, after)
        for site in access.site_ids(user)
    ]
    positions = islice(heapq.merge(*by_site), count)
    ids = [position.id for position in positions]
    related = ("patient", "site", "score__model", "threshold", "reserved_by")
    scans = Scan.objects.select_related(*related).in_bulk(ids)
    return [scans[pk] for pk in ids]


def _in_order(scans: QuerySet[Scan], count: int, after: Position | None) -> Iterator[Position]:
    # Three seeks rather than one OR, which would walk the index from its start.
    parts = [scans]
    if after:
        parts = [
            scans.filter(tier=after.tier, rank=after.rank, pk__gt=after.id),
            scans.filter(tier=after.tier, rank__gt=after.rank),
            scans.filter(tier__gt=after.tier),
        ]
    fields = Position._fields
    rows = (part.order_by(*fields).values_list(*fields)[:count] for part in parts)
    return map(Position._make, chain.from_iterable(rows))
