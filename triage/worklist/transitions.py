"""Every change to a scan's state. No other module writes `STATE_FIELDS` or `version`.

Call these in a transaction, with the scan locked. All but `decided` need the site's lock too.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable

from django.db.models import F, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from scoring.assessment import Band
from triage.accounts import permissions
from triage.core.locks import lock_site
from triage.errors import Conflict
from triage.inference import registry
from triage.models import (
    Examination,
    ExaminationState,
    Job,
    Review,
    Scan,
    Score,
    SecondReading,
    Site,
    Threshold,
    User,
)
from triage.worklist import policy, ranking, streams

STATE_FIELDS = (
    *("score_id", "threshold_id", "failure", "is_outdated", "lowest_band", "band", "tier", "rank"),
    *("stream_id", "first_score_id", "first_band", "review_id", "second_reading", "second_chance"),
    *("is_open", "closed_at", "closed_unread_at", "read_probability"),
    *("examination_id", "examination_state", "urgent_rank"),
    *("withdrawn_at", "superseded_by_id"),
)
ALL_FIELDS = {field.attname for field in Scan._meta.concrete_fields} - {"id", "version"}


def lock_as_seen(user: User, scan_id: int, version: int | None) -> Scan:
    """Lock the scan and its site, unless the user's page is out of date."""
    lock_site(get_object_or_404(permissions.scans(user), pk=scan_id).site_id)
    scan = get_object_or_404(Scan.objects.select_for_update(no_key=True), pk=scan_id)
    check_version(scan, version)
    return scan


def check_version(scan: Scan, version: int | None) -> None:
    if version is not None and version != scan.version:
        raise Conflict("This scan has changed since you opened it. Look at it again.")


def scored(
    site: Site, results: Iterable[tuple[Scan, Score]], examinations: Iterable[Examination] = ()
) -> None:
    """For the first time or again. A closed scan keeps the score that its reader saw."""
    chosen = registry.chosen_model(site.pk)
    examined = {one.scan_id: one for one in examinations}
    # Scans of one device, kind, model and day share their look-ups.
    shared: dict[object, Scan] = {}
    for scan, score in results:
        if scan.set_aside or (scan.score_id and not scan.is_open):
            continue
        scan.site, is_first = site, scan.first_score_id is None
        day = tuple(timezone.localdate(scan.received_at, zone) for zone in (None, site.zone))
        like = shared.setdefault((scan.device, scan.kind, score.model_id, is_first, day), scan)
        scan.threshold = (
            registry.threshold_for(scan, score.model) if like is scan else like.threshold
        )
        scan.score, scan.rank, scan.failure = score, -score.value, ""
        if scan.pk in examined:
            scan.examination, scan.examination_state = examined[scan.pk], ""
        _band_afresh(scan)
        scan.is_outdated = scan.is_open and (chosen or score.model) != score.model
        if scan.is_rejected_flag and not scan.second_reading:
            # It was read before it was scored, and double reading covers every rejected flag.
            scan.second_reading = SecondReading.WANTED
            if policy.of(site.pk).double_reading:
                scan.is_open, scan.closed_at, scan.second_chance = True, None, 1
        if is_first:
            if like is scan:
                _note_arrival(scan)
            scan.first_score, scan.first_band, scan.stream = score, scan.band, like.stream
        _save(scan)


def failed(scan: Scan, failure: str) -> None:
    """It leads the ungradable scans, unless an earlier score has given it a place."""
    scan.failure, scan.is_outdated = failure, False
    if scan.score_id:
        # A decision that is being made on the earlier score stays valid.
        scan.save(update_fields=("failure", "is_outdated"))
        return
    scan.band, scan.rank = ranking.band_for(scan), -sys.float_info.max
    _note_arrival(scan)
    _save(scan)


def examined(scan: Scan, examination: Examination | None) -> None:
    """For a scan stored without an examination. None means that examining it failed.

    A scan that closed unread reopens unless it is still low: reband it next. One that a reader
    closed keeps its band.
    """
    state = "" if examination else ExaminationState.FAILED
    scan.examination, scan.examination_state = examination, state
    if scan.set_aside or not scan.band or (scan.review_id and not scan.is_open):
        scan.save(update_fields=("examination", "examination_state"))
        return
    _band_afresh(scan)
    if scan.band != Band.LOW:
        scan.is_open, scan.closed_at = True, None
    _save(scan)
    streams.note_change(scan)


def rebanded(scans: QuerySet[Scan], threshold: Threshold) -> None:
    """Apply the threshold in force to a batch of one stream's scans. This locks them."""
    waiting = scans.filter(is_open=True, threshold__isnull=False)
    same_model = list(threshold.model.thresholds.values_list("pk", flat=True))
    behind = waiting.filter(threshold__in=same_model).exclude(threshold=threshold)
    needed = ("stream", "rank", "urgent_rank", "lowest_band", "second_reading", "is_open")
    places = defaultdict(list)
    for scan in behind.select_for_update(no_key=True).only(*needed):
        scan.threshold = threshold
        scan.band = ranking.band_for(scan)
        places[scan.band, ranking.tier_for(scan)].append(scan.pk)
    for (band, tier), ids in places.items():
        _update(Scan.objects.filter(pk__in=ids), threshold=threshold, band=band, tier=tier)
    waiting.filter(threshold=threshold, is_outdated=True).update(is_outdated=False)
    waiting.filter(is_outdated=False).exclude(threshold=threshold).update(is_outdated=True)


def decided(scan: Scan, review: Review, second_reading: str, second_chance: float | None) -> None:
    """After a decision, amendment or overruling, or a change to double reading."""
    scan.review, scan.second_reading, scan.second_chance = review, second_reading, second_chance
    is_read_twice = second_reading == SecondReading.WANTED
    scan.is_open = is_read_twice or second_reading == SecondReading.DISPUTED
    if scan.is_rejected_flag and not second_reading:
        # It closes, but trains no model until a second reader agrees.
        scan.second_reading = SecondReading.WANTED
    scan.closed_at = None if scan.is_open else scan.closed_at or timezone.now()
    _end_turn(scan)


def sampled(scan: Scan, chance: float, *, is_drawn: bool) -> None:
    """A low scan that is not drawn for reading closes unread."""
    scan.read_probability = chance
    if not is_drawn:
        scan.is_open = False
        scan.closed_at = scan.closed_unread_at = timezone.now()
    _save(scan)


def reopened(closed_unread: QuerySet[Scan]) -> int:
    """Reband them next, since the threshold or model may have changed while they were closed."""
    return _update(closed_unread, is_open=True, closed_at=None)


def corrected(scan: Scan) -> None:
    """Save a scan whose patient, eye, date or other details the caller has changed."""
    _save(scan, ALL_FIELDS)


def patient_changed(scans: QuerySet[Scan], **details: object) -> None:
    """The scans move to another patient, or their patient's details have changed."""
    _update(scans, **details)


def superseded(scan: Scan, whole: Scan) -> None:
    scan.superseded_by = whole
    _set_aside(scan)


def withdrawn(scan: Scan) -> None:
    scan.withdrawn_at = timezone.now()
    _set_aside(scan)


def restored(scan: Scan, second_reading: str) -> None:
    """Undo a withdrawal. A scan with no decision goes back on the worklist."""
    scan.withdrawn_at, scan.second_reading = None, second_reading
    if not scan.review_id:
        scan.is_open, scan.closed_at = True, None
    _save(scan, ALL_FIELDS)
    streams.note_change(scan)


def _band_afresh(scan: Scan) -> None:
    """After a new score or examination."""
    scan.lowest_band = ranking.lowest_band_for(scan)
    scan.urgent_rank = ranking.urgent_rank_for(scan)
    scan.band = ranking.band_for(scan)


def _set_aside(scan: Scan) -> None:
    """End all work on it. Its decisions and follow-ups stay."""
    scan.is_open, scan.second_reading = False, ""
    _end_turn(scan)
    Job.objects.filter(scan=scan).delete()


def _end_turn(scan: Scan) -> None:
    """Free the scan from its reader, and from rescoring."""
    scan.reserved_by, scan.reserved_until, scan.is_outdated = None, None, False
    _save(scan, (*STATE_FIELDS, "reserved_by_id", "reserved_until"))
    streams.note_change(scan)


def _note_arrival(scan: Scan) -> None:
    scan.stream, scan.first_band = streams.stream_of(scan), scan.band
    streams.note_change(scan)


def _save(scan: Scan, fields: Iterable[str] = STATE_FIELDS) -> None:
    scan.tier = ranking.tier_for(scan)
    _update(Scan.objects.filter(pk=scan.pk), **{name: getattr(scan, name) for name in fields})
    scan.version += 1  # To match the row, without reading it back.


def _update(scans: QuerySet[Scan], **changes: object) -> int:
    """A new version makes stale every page that shows these scans."""
    return scans.update(version=F("version") + 1, **changes)
