"""Opening a scan and deciding on it: first, as a blind second reader, or as their arbiter."""

from dataclasses import dataclass

from django.db import transaction
from django.shortcuts import get_object_or_404

from triage import access, audit, streams, worklist
from triage.access import Permission
from triage.audit import Actor
from triage.errors import Conflict
from triage.models import Action, Decision, Review, Scan, SecondReading, Stage, Tier, User

GRAVEST_FIRST = [Decision.ABNORMAL.value, Decision.UNGRADABLE.value, Decision.NORMAL.value]


@dataclass(frozen=True)
class Turn:
    """What one reader may see of a scan's decisions, and do next."""

    stage: Stage
    own: Review | None
    """The reader's own decision, which another would amend."""
    visible: list[Review]
    obstacle: str | None

    @property
    def is_blind(self) -> bool:
        return self.stage == Stage.SECOND and self.own is None


def view(reader: User, actor: Actor, scan_id: int) -> Scan:
    related = ("patient", "site", "score__model", "threshold", "review__reader", "reserved_by")
    scan = get_object_or_404(access.scans(reader).select_related(*related), pk=scan_id)
    audit.record(actor, Action.SCAN_VIEW, scan=scan)
    return scan


def turn(reader: User, scan: Scan) -> Turn:
    if scan.superseded_by_id:
        later = f"More slices came later. Read scan {scan.superseded_by_id}, which has them all."
        return Turn(Stage.FIRST, None, [], later)
    standing = _standing(scan)
    own = next((review for review in standing if review.reader_id == reader.pk), None)
    if own and (own.stage == Stage.ARBITRATION or scan.second_reading != SecondReading.ARBITRATED):
        return Turn(Stage(own.stage), own, standing, None)
    is_taken = scan.is_reserved and scan.reserved_by_id != reader.pk
    obstacle = f"{scan.reserved_by} is reading this scan." if is_taken else None
    if scan.second_reading == SecondReading.WANTED:
        return Turn(Stage.SECOND, None, [], obstacle)
    if scan.second_reading == SecondReading.DISPUTED:
        if not access.may(reader, Permission.ARBITRATE):
            obstacle = "Two readers disagree on this scan. A senior reader decides."
        return Turn(Stage.ARBITRATION, None, standing, obstacle)
    if scan.review:
        obstacle = f"{scan.review.reader} has already decided on this scan."
    return Turn(Stage.FIRST, None, standing, obstacle)


@transaction.atomic
def decide(
    reader: User,
    actor: Actor,
    scan_id: int,
    *,
    decision: str,
    outcome: str = "",
    note: str = "",
    version: int | None = None,
    second_reading: bool = False,
) -> Review:
    """A second reading must be meant as one, or it is a first reading that came too late."""
    scan = worklist.locked(get_object_or_404(access.scans(reader), pk=scan_id).pk)
    mine = turn(reader, scan)
    if mine.obstacle:
        raise Conflict(mine.obstacle)
    if mine.is_blind and not second_reading:
        raise Conflict("Another reader has already decided on this scan.")
    if second_reading and mine.stage != Stage.SECOND:
        raise Conflict("This scan is not waiting for a second reading from you.")
    if version is not None and version != scan.version:
        raise Conflict("This scan has changed since you opened it. Look at it again.")
    review = Review.objects.create(
        scan=scan,
        reader=reader,
        stage=mine.stage,
        decision=decision,
        outcome=outcome,
        note=note,
        amends=mine.own,
        score=scan.score,
        threshold=scan.threshold,
        band=scan.band,
        read_probability=scan.read_probability,
    )
    _settle(scan)
    audit.record(
        actor,
        Action.REVIEW_AMEND if review.amends else Action.REVIEW,
        scan=scan,
        review=review.pk,
        stage=review.stage,
        decision=decision,
        outcome=outcome,
        score=scan.score.value if scan.score else None,
        band=scan.band,
    )
    return review


def _standing(scan: Scan) -> list[Review]:
    """Each reader's last word: at most one for each stage."""
    return list(scan.reviews.filter(amendment=None).select_related("reader").order_by("pk"))


def _settle(scan: Scan) -> None:
    by_stage = {Stage(review.stage): review for review in _standing(scan)}
    first, second = by_stage[Stage.FIRST], by_stage.get(Stage.SECOND)
    scan.review, scan.is_open = first, False
    if arbitration := by_stage.get(Stage.ARBITRATION):
        scan.review, scan.second_reading = arbitration, SecondReading.ARBITRATED
    elif second is None:
        scan.second_reading = SecondReading.WANTED if scan.is_rejected_flag else ""
    elif second.decision == first.decision:
        scan.second_reading = SecondReading.AGREED
    else:
        # Until someone settles it, the eye is open and the graver decision stands.
        scan.review = min(first, second, key=lambda review: GRAVEST_FIRST.index(review.decision))
        scan.second_reading, scan.is_open, scan.tier = SecondReading.DISPUTED, True, Tier.DISPUTED
    scan.reserved_by = scan.reserved_until = None
    scan.is_outdated = False
    scan.version += 1
    scan.save()
    streams.note_change(scan)
