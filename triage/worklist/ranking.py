"""Giving scans their band, tier and rank, by which reading_order.py lists them."""

import sys

from django.db.models import Case, Exists, F, OuterRef, Q, Value, When
from django.shortcuts import get_object_or_404
from django.utils import timezone

from scoring.assessment import Band, Fault
from triage.accounts import permissions
from triage.core.locks import lock_scan, lock_site
from triage.errors import Conflict
from triage.inference import registry
from triage.models import (
    Job,
    Scan,
    Score,
    SecondReading,
    Stream,
    Threshold,
    Tier,
    UploadState,
    User,
)
from triage.worklist import auto_close, policy, streams

COUNT_LIMIT = 1000
PLACED_FIELDS = (
    *("score", "failure", "is_outdated", "threshold", "band", "tier", "rank", "second_reading"),
    *("first_score", "first_band", "stream", "version", "is_open", "closed_at", "second_chance"),
)
UNFLATTENED = f"{Fault.NOT_FLATTENED}."
"""Disease may be the cause, so no threshold makes an eye with such a slice low."""
READ_AGAIN = (Tier.DISPUTED, Tier.SECOND)
TIERS = {
    Band.FLAGGED: Tier.FLAGGED,
    Band.UNGRADABLE: Tier.UNGRADABLE,
    Band.BORDERLINE: Tier.BORDERLINE,
    Band.LOW: Tier.LOW,
}


def locked_as_seen(user: User, scan_id: int, version: int | None) -> Scan:
    """As `locked`, with its site's lock too, unless the user's page is out of date."""
    lock_site(get_object_or_404(permissions.scans(user), pk=scan_id).site_id)
    scan = get_object_or_404(Scan.objects.select_for_update(no_key=True), pk=scan_id)
    if version is not None and version != scan.version:
        raise Conflict("This scan has changed since you opened it. Look at it again.")
    return scan


def set_aside(scan: Scan) -> None:
    """Save a scan that is no longer IN_USE, and end all work on it. Hold the site's lock.

    Its decisions stay on record, and so does what they owe to the patient.
    """
    scan.is_open = scan.is_outdated = False
    scan.second_reading, scan.reserved_by, scan.reserved_until = "", None, None
    scan.version += 1
    scan.save()
    streams.note_change(scan)
    Job.objects.filter(scan=scan).delete()


def place(score: Score) -> Scan:
    """Band and rank a scan by this score and its model's threshold. Call in a transaction."""
    return place_all(score.scan.site_id, [score])[0]


def place_all(site_id: int, scores: list[Score]) -> list[Scan]:
    """As `place`, for one site's scans, looking up only once what they share."""
    site = lock_site(site_id)
    chosen = registry.chosen_model(site_id)
    scans = Scan.objects.select_for_update(no_key=True).in_bulk([one.scan_id for one in scores])
    shared: dict[object, Scan] = {}
    arrivals = []
    for score in scores:
        scan = scans[score.scan_id]
        if scan.set_aside or (scan.score_id and not scan.is_open):
            continue  # It stays as its reader saw it.
        is_first = scan.first_score_id is None
        scan.site = site
        day = tuple(timezone.localdate(scan.received_at, zone) for zone in (None, site.zone))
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
            arrivals.append(scan)
        scan.save(update_fields=PLACED_FIELDS)
    auto_close.close_unsampled(site_id, arrivals)
    return [scans[score.scan_id] for score in scores]


def _band(scan: Scan, score: Score) -> None:
    assert scan.threshold
    scan.score, scan.failure = score, ""
    cutoffs = scan.threshold.cutoffs
    scan.band = cutoffs.band(score.value, gradable=not score.reason)
    if scan.band is Band.LOW and UNFLATTENED in score.slice_faults:
        scan.band = Band.BORDERLINE
    # Severe disease can spoil an image, so a high score ranks high whatever the quality.
    is_high = cutoffs.band(score.value) is Band.FLAGGED
    if scan.tier not in READ_AGAIN:
        scan.tier = Tier.FLAGGED if is_high else TIERS[scan.band]
    scan.rank = -score.value
    if scan.is_rejected_flag and not scan.second_reading:
        scan.second_reading = SecondReading.WANTED
        # It was read before it was scored, and double reading covers every rejected flag.
        if policy.of(scan.site_id).double_reading:
            scan.is_open, scan.tier, scan.closed_at, scan.second_chance = True, Tier.SECOND, None, 1
    scan.version += 1


def reband(stream: Stream, threshold: Threshold, *among: Q) -> int:
    """What `place` does, for all open scans that this model scored. Hold the site's lock."""
    # A scan's rank is its score, negated.
    is_high = Q(rank__lte=-threshold.flagged)
    # Such an eye scores at least the starting threshold, which spares the others the look-up.
    start = threshold.model.thresholds.filter(site=None, kind=threshold.kind).earliest("pk")
    unflattened = Score.objects.filter(pk=OuterRef("score"), slice_faults__icontains=UNFLATTENED)
    is_plain = Q(rank__gt=-start.borderline) | ~Exists(unflattened)
    is_low = Q(rank__gt=-threshold.borderline) & is_plain
    is_ungradable = Q(band=Band.UNGRADABLE)
    same_model = threshold.model.thresholds.values_list("pk", flat=True)
    return stream.scans.filter(*among, is_open=True, threshold__in=list(same_model)).update(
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
    scan = lock_scan(scan.pk)
    scan.failure, scan.is_outdated = failure, False
    if scan.score is None:
        scan.band, scan.tier, scan.rank = Band.UNGRADABLE, Tier.UNGRADABLE, -sys.float_info.max
        _note_arrival(scan)
        scan.version += 1
    scan.save()
    return scan


def upload_counts(user: User) -> dict[str, int]:
    """Uploads that may hold an eye which the worklist does not show."""
    uploads = permissions.uploads(user)
    return {
        "waiting": uploads.filter(state=UploadState.WAITING)[:COUNT_LIMIT].count(),
        "needing_attention": uploads.filter(needs_attention=True)[:COUNT_LIMIT].count(),
    }


def _note_arrival(scan: Scan) -> None:
    scan.stream, scan.first_band = streams.stream_of(scan), scan.band
    streams.note_change(scan)
