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
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Value, When
from django.utils import timezone

from scoring.assessment import Band
from scoring.errors import InputError
from triage import access, audit, registry, streams
from triage.access import Permission
from triage.audit import Actor
from triage.models import (
    Action,
    Review,
    Scan,
    Score,
    SecondReading,
    Stream,
    Threshold,
    Tier,
    UploadState,
    User,
)

RESERVATION = timedelta(minutes=10)
COUNT_LIMIT = 1000
PLACED_FIELDS = (
    *("score", "failure", "is_outdated", "threshold", "band", "tier", "rank", "second_reading"),
    *("first_score", "first_band", "stream", "version"),
)
READ_AGAIN = (Tier.DISPUTED, Tier.SECOND)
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
    return place_all(score.scan.site_id, [score])[0]


def place_all(site_id: int, scores: list[Score]) -> list[Scan]:
    """As `place`, for one site's scans, looking up only once what they share."""
    registry.lock_site(site_id)
    chosen = registry.chosen_model(site_id)
    scans = Scan.objects.select_for_update(no_key=True).in_bulk([one.scan_id for one in scores])
    shared: dict[object, Scan] = {}
    for score in scores:
        scan = scans[score.scan_id]
        if scan.score_id and not scan.is_open:
            continue  # It stays as its reader saw it.
        is_first = scan.first_score_id is None
        day = timezone.localdate(scan.received_at)
        like = shared.setdefault((scan.device, scan.kind, score.model_id, is_first, day), scan)
        scan.threshold = (
            registry.threshold_for(scan, score.model) if like is scan else like.threshold
        )
        scan.is_outdated = scan.is_open and (chosen or score.model) != score.model
        _band(scan, score)
        if is_first and like is scan:
            _note_arrival(scan)
        if is_first:
            scan.first_score, scan.first_band, scan.stream = score, scan.band, like.stream
        scan.save(update_fields=PLACED_FIELDS)
    return [scans[score.scan_id] for score in scores]


def _band(scan: Scan, score: Score) -> None:
    assert scan.threshold
    scan.score, scan.failure = score, ""
    cutoffs = scan.threshold.cutoffs
    scan.band = cutoffs.band(score.value, gradable=not score.reason)
    # Severe disease can spoil an image, so a high score ranks high whatever the quality.
    is_high = cutoffs.band(score.value) is Band.FLAGGED
    if scan.tier not in READ_AGAIN:
        scan.tier = Tier.FLAGGED if is_high else TIERS[scan.band]
    scan.rank = -score.value
    if scan.is_rejected_flag and not scan.second_reading:
        scan.second_reading = SecondReading.WANTED
    scan.version += 1


def reband(stream: Stream, threshold: Threshold) -> int:
    """What `place` does, for all open scans that this model scored. Hold the site's lock."""
    # A scan's rank is its score, negated.
    is_high = Q(rank__lte=-threshold.flagged)
    is_low = Q(rank__gt=-threshold.borderline)
    is_ungradable = Q(band=Band.UNGRADABLE)
    same_model = threshold.model.thresholds.values_list("pk", flat=True)
    return stream.scans.filter(is_open=True, threshold__in=list(same_model)).update(
        threshold=threshold,
        band=Case(
            When(is_ungradable, Value(Band.UNGRADABLE.value)),
            When(is_high, Value(Band.FLAGGED.value)),
            When(is_low, Value(Band.LOW.value)),
            default=Value(Band.BORDERLINE.value),
        ),
        tier=Case(
            When(Q(tier__in=READ_AGAIN), F("tier")),
            When(is_high, Value(Tier.FLAGGED)),
            When(is_ungradable, Value(Tier.UNGRADABLE)),
            When(is_low, Value(Tier.LOW)),
            default=Value(Tier.BORDERLINE),
        ),
        version=F("version") + 1,
    )


def place_failed(scan: Scan, failure: str) -> Scan:
    """Nothing is known of it, so it leads the ungradable. An earlier score keeps its place."""
    scan = locked(scan.pk)
    scan.failure, scan.is_outdated = failure, False
    if scan.score is None:
        scan.band, scan.tier, scan.rank = Band.UNGRADABLE, Tier.UNGRADABLE, -sys.float_info.max
        _note_arrival(scan)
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


def reserve_next(user: User, actor: Actor, after: int | None = None) -> Scan | None:
    """The first open scan that no one else is reading. A user holds one scan at a time."""
    wanted = ~Q(tier=Tier.DISPUTED)
    if access.may(user, Permission.ARBITRATE):
        wanted |= _new_to(user)
    wanted &= _free_for(user) & Q(is_open=True) & ~Q(pk=after or 0)
    while candidates := _first(user, wanted, 1):
        if _reserve(user, actor, candidates[0], wanted):
            return candidates[0]
    return None


def second_readings(user: User) -> int:
    return access.scans(user).filter(_second_reading_for(user))[:COUNT_LIMIT].count()


def reserve_second_reading(user: User, actor: Actor) -> Scan | None:
    """The oldest scan that waits for a second reader, and that someone else read first."""
    wanted = _second_reading_for(user) & _free_for(user)
    while scan := access.scans(user).filter(wanted).order_by("site", "pk").first():
        if _reserve(user, actor, scan, wanted):
            return scan
    return None


def _new_to(user: User) -> Q:
    return Q(~Exists(Review.objects.filter(scan=OuterRef("pk"), reader=user)))


def _second_reading_for(user: User) -> Q:
    return Q(second_reading=SecondReading.WANTED) & _new_to(user)


def _free_for(user: User) -> Q:
    return Q(reserved_by=None) | Q(reserved_by=user) | Q(reserved_until__lte=timezone.now())


@transaction.atomic
def _reserve(user: User, actor: Actor, scan: Scan, wanted: Q) -> bool:
    still_wanted = Scan.objects.filter(wanted, pk=scan.pk)
    if not still_wanted.update(reserved_by=user, reserved_until=timezone.now() + RESERVATION):
        return False
    others = Scan.objects.filter(reserved_by=user).exclude(pk=scan.pk)
    others.update(reserved_by=None, reserved_until=None)
    scan.refresh_from_db()
    audit.record(actor, Action.SCAN_RESERVE, scan=scan)
    return True


def _note_arrival(scan: Scan) -> None:
    scan.stream, scan.first_band = streams.stream_of(scan), scan.band
    streams.note_change(scan)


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
