"""Handing each reader a scan that nobody else is reading."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from triage import audit
from triage.accounts import permissions
from triage.accounts.permissions import Permission
from triage.audit import Actor
from triage.models import Action, Review, Scan, SecondReading, Tier, User
from triage.worklist import ordering
from triage.worklist.filters import EVERYTHING, WorklistFilter
from triage.worklist.ranking import COUNT_LIMIT

RESERVATION = timedelta(minutes=10)


def reserve_next(
    user: User, actor: Actor, selection: WorklistFilter = EVERYTHING, after: int | None = None
) -> Scan | None:
    """A user holds one scan, and with `after`, the one that they have open as well."""
    readable = ~Q(tier__in=(Tier.DISPUTED, Tier.SECOND)) | (
        _new_to(user) if permissions.may(user, Permission.ARBITRATE) else _second_reading_for(user)
    )
    wanted = readable & Q(is_open=True) & _free_for(user)
    if after is not None:
        present = permissions.scans(user).filter(pk=after)
        unread = wanted | (_second_reading_for(user) & _free_for(user))
        present.filter(unread).update(reserved_by=user, reserved_until=timezone.now() + RESERVATION)
        wanted &= ~Q(pk=after)
    while True:
        pk = None
        for pk in ordering.candidates(user, selection, wanted):
            if scan := _reserve(user, actor, pk, wanted, keep=after):
                return scan
        if pk is None:
            return None


def release(user: User, but: tuple[int, ...] = ()) -> None:
    """Call outside any transaction that locks a scan: locking two could deadlock."""
    held = Scan.objects.filter(reserved_by=user).exclude(pk__in=but)
    held.update(reserved_by=None, reserved_until=None)


def rejected_flags(user: User) -> int:
    """How many flagged scans another reader closed as normal, and still need a second reading."""
    waiting = permissions.scans(user).filter(_second_reading_for(user), is_open=False)
    return waiting.order_by("site", "pk")[:COUNT_LIMIT].count()


def reserve_second_reading(user: User, actor: Actor) -> Scan | None:
    """The oldest scan that waits for a second reader, and that someone else read first."""
    wanted = _second_reading_for(user) & _free_for(user)
    waiting = permissions.scans(user).filter(wanted).order_by("site", "pk")
    while pk := waiting.values_list("pk", flat=True).first():
        if scan := _reserve(user, actor, pk, wanted):
            return scan
    return None


def _new_to(user: User) -> Q:
    # The sum keeps SQLite from going through all that the reader ever decided, for each scan.
    reviews = Review.objects.filter(scan=OuterRef("pk")).alias(by=F("reader") + 0)
    return Q(~Exists(reviews.filter(by=user.pk)))


def _second_reading_for(user: User) -> Q:
    return Q(second_reading=SecondReading.WANTED) & _new_to(user)


def _free_for(user: User) -> Q:
    return Q(reserved_by=None) | Q(reserved_by=user) | Q(reserved_until__lte=timezone.now())


def _reserve(user: User, actor: Actor, pk: int, wanted: Q, keep: int | None = None) -> Scan | None:
    with transaction.atomic():
        still_wanted = Scan.objects.filter(wanted, pk=pk)
        if not still_wanted.update(reserved_by=user, reserved_until=timezone.now() + RESERVATION):
            return None
        related = ("patient", "site", "score__model", "threshold", "examination")
        scan = Scan.objects.select_related(*related).get(pk=pk)
        audit.record(actor, Action.SCAN_RESERVE, scan=scan)
    release(user, but=(pk, keep or 0))
    return scan
