"""What a user may know of a scan. Pages, images, the API and the audit trail all ask here."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q

from triage.accounts import permissions
from triage.accounts.permissions import Permission
from triage.models import (
    Action,
    AuditEntry,
    Examination,
    MeasurementEdit,
    Review,
    Scan,
    SecondReading,
    Stage,
    User,
    Workflow,
)
from triage.worklist import policy

READER_DETAILS = {"decision", "outcome", "reason", "marks", "seconds"}
MODEL_DETAILS = {"score", "band", "urgent", "reopened"}


@dataclass(frozen=True)
class Visibility:
    stage: Stage
    own: Review | None
    """The user's own decision, which another would amend."""
    visible: list[Review]
    """Each reader's latest decision, with its marks."""
    blocked_reason: str | None
    """Why the user may not decide now."""
    sees_model: bool
    decision: Review | None
    """The one in force, if it is visible."""
    may_overrule: bool

    @property
    def is_blind(self) -> bool:
        return self.stage == Stage.SECOND and self.own is None


def visibility_for(user: User, scan: Scan) -> Visibility:
    return visibility_by_scan(user, [scan])[scan.pk]


def visibility_by_scan(
    user: User, scans: Iterable[Scan], by_site: dict[int, Workflow] | None = None
) -> dict[int, Visibility]:
    scans = list(scans)
    by_site = by_site or policy.of_sites(scan.site_id for scan in scans)
    decided = [scan for scan in scans if scan.review_id]
    reviews = latest_reviews(decided) if decided else {}
    return {
        scan.pk: _visibility(user, scan, reviews.get(scan.pk, []), by_site[scan.site_id].hide_model)
        for scan in scans
    }


def latest_reviews(scans: Iterable[Scan]) -> dict[int, list[Review]]:
    """Each reader's latest decision on each scan: at most one for each stage."""
    found = defaultdict(list)
    unamended = Review.objects.filter(scan__in=[scan.pk for scan in scans], amendment=None)
    for review in unamended.select_related("reader").order_by("pk"):
        found[review.scan_id].append(review)
    return found


def edit_for(user: User, scan: Scan, seen: Visibility) -> MeasurementEdit | None:
    """The newest edit that the user may see, which is hidden with the model's lines."""
    if not (seen.sees_model and scan.examination_id):
        return None
    edits = scan.edits.filter(grader=user) if seen.is_blind else scan.edits.all()
    return edits.select_related("grader").order_by("pk").last()


def examination_for(scan: Scan, seen: Visibility) -> Examination | None:
    if scan.examination:
        scan.examination.scan = scan  # Its thickness asks for the eye, and so needs no query.
    return scan.examination if seen.sees_model else None


def measurements_by_scan(
    user: User, scans: list[Scan], seen: dict[int, Visibility]
) -> dict[int, Examination | MeasurementEdit | None]:
    """For each scan, the newest edit that the user may see, or else its examination."""
    edited = set(MeasurementEdit.objects.filter(scan__in=scans).values_list("scan", flat=True))
    return {
        scan.pk: (edit_for(user, scan, seen[scan.pk]) if scan.pk in edited else None)
        or examination_for(scan, seen[scan.pk])
        for scan in scans
    }


def blind_to(user: User, path: str = "") -> Q:
    """`Visibility.is_blind` as a filter, on scans or on rows that reach one by `path`."""
    waits = Q(**{f"{path}second_reading": SecondReading.WANTED})
    return waits & ~Q(**{f"{path}review__reader": user})


def screen_audit(user: User, entries: list[AuditEntry]) -> list[AuditEntry]:
    """The entries, without details of scans that this user may still have to read blind."""
    if not permissions.may(user, Permission.READ):
        return entries
    hiding = Workflow.objects.filter(hide_model=True).values("site")
    unsettled = Scan.objects.filter(
        Q(is_open=True, site__in=hiding) | Q(second_reading=SecondReading.WANTED),
        pk__in={entry.scan_ref for entry in entries if entry.scan_ref and entry.details},
    )
    seen = visibility_by_scan(user, unsettled.select_related("reserved_by").defer("slice_lines"))
    shown = []
    for entry in entries:
        if one := seen.get(entry.scan_ref or 0):
            if one.is_blind and entry.action == Action.FOLLOW_UP:
                continue  # That there was anything to act on gives the decision away.
            secret = READER_DETAILS if one.is_blind else set()
            secret = secret if one.sees_model else secret | MODEL_DETAILS
            if secret & entry.details.keys():
                kept = {key: value for key, value in entry.details.items() if key not in secret}
                entry.details = kept | {"withheld": "until read"}
        shown.append(entry)
    return shown


def _visibility(user: User, scan: Scan, reviews: list[Review], hide_model: bool) -> Visibility:
    own = next((review for review in reviews if review.reader_id == user.pk), None)
    is_blind = scan.second_reading == SecondReading.WANTED and own is None
    sees_model = not hide_model or own is not None or not (scan.is_open or is_blind)
    if own and own.stage != Stage.ARBITRATION and scan.second_reading == SecondReading.ARBITRATED:
        own = None
    if own:
        stage = Stage(own.stage)
    elif scan.second_reading == SecondReading.DISPUTED:
        stage = Stage.ARBITRATION
    else:
        stage = Stage.SECOND if is_blind else Stage.FIRST
    visible = [] if is_blind else reviews
    decision = next((review for review in visible if review.pk == scan.review_id), None)
    blocked_reason = _blocked_reason(user, scan, stage, own, decision)
    is_anothers = decision is not None and own is None and not scan.is_open
    is_final = scan.second_reading == SecondReading.ARBITRATED or bool(scan.set_aside)
    may_overrule = is_anothers and not is_final and permissions.may(user, Permission.ARBITRATE)
    return Visibility(stage, own, visible, blocked_reason, sees_model, decision, may_overrule)


def _blocked_reason(
    user: User, scan: Scan, stage: Stage, own: Review | None, decision: Review | None
) -> str | None:
    if scan.set_aside:
        return scan.set_aside
    if own:
        return None
    if stage == Stage.ARBITRATION and not permissions.may(user, Permission.ARBITRATE):
        return "Two readers disagree on this scan. A senior reader decides."
    if stage == Stage.FIRST and decision:
        return f"{decision.reader} has already decided on this scan."
    if scan.is_reserved and scan.reserved_by_id != user.pk:
        return f"{scan.reserved_by} is reading this scan."
    return None
