"""Visits whose referral, recall or repeat scan nobody has yet acted on."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from scoring.errors import InputError
from triage import audit
from triage.accounts import permissions
from triage.audit import Actor
from triage.core.paging import PAGE_ROWS
from triage.errors import Conflict
from triage.models import Action, FollowUp, Need, Review, Scan, Site, User
from triage.worklist import visibility
from triage.worklist.ranking import COUNT_LIMIT

NOTE_LENGTH = 1000
PARTS = [*(need.name.lower() for need in Need), "overdue"]

Place = tuple[int, date, int]


@dataclass(frozen=True)
class Eye:
    scan: Scan
    decision: Review | None
    """None while it is unread, or hidden from this user."""
    follow_ups: list[FollowUp]


@dataclass(frozen=True)
class Visit:
    """One patient's scans of one day."""

    day: date
    eyes: list[Eye]

    @property
    def scan(self) -> Scan:
        return self.eyes[0].scan

    @property
    def outstanding(self) -> list[FollowUp]:
        return [one for eye in self.eyes for one in eye.follow_ups if one.acted_at is None]

    @property
    def outcome(self) -> Need:
        """The worse eye's, acted on or not."""
        return Need(min(one.need for eye in self.eyes for one in eye.follow_ups))

    @property
    def due(self) -> date:
        return min(one.due for one in self.outstanding)

    @property
    def is_overdue(self) -> bool:
        return self.due < _today(self.scan.site)


def visits(
    user: User, actor: Actor, part: str = "", after: str | None = None
) -> tuple[list[Visit], str | None]:
    """A page, gravest first and then by due date, and the `after` of the next one."""
    if part not in ("", *PARTS):
        raise InputError("That is not a part of the failsafe list. Start from the whole list.")
    found = list(islice(_in_order(user, part, _parse(after) if after else None), PAGE_ROWS + 1))
    places = found[:PAGE_ROWS]
    listed = []
    by_follow_up = _visits_of(user, [pk for *_, pk in places])
    for place in places:
        # A visit is listed once, at its gravest eye in this part. One settled meanwhile is gone.
        if visit := by_follow_up.get(place[2]):
            in_part = (one for one in visit.outstanding if _is_in(part, one, visit.scan.site))
            if min(((one.need, one.due, one.pk) for one in in_part), default=None) == place:
                listed.append(visit)
    audit.record_view_once(actor, Action.FAILSAFE_VIEW)
    return listed, "_".join(map(str, places[-1])) if found[PAGE_ROWS:] else None


def counts(user: User) -> dict[str, int]:
    """Of eyes, by part, up to COUNT_LIMIT."""
    found = dict.fromkeys(PARTS, 0)
    sites, late = list(user.sites.all()), Q()
    for today in set(map(_today, sites)):
        late |= Q(site__in=[site for site in sites if _today(site) == today], due__lt=today)
    for need in Need:
        owed = (
            _visible(user).filter(site__in=sites, need=need, acted_at=None).order_by("site", "due")
        )
        found[need.name.lower()] = count = owed[:COUNT_LIMIT].count()
        if count:
            found["overdue"] += owed.filter(late)[: COUNT_LIMIT - found["overdue"]].count()
    return found


def lately_done(user: User, actor: Actor) -> list[FollowUp]:
    audit.record_view_once(actor, Action.FAILSAFE_VIEW)
    done = _visible(user).filter(acted_at__isnull=False).order_by("-acted_at")
    related = ("scan__patient", "acted_by")
    by_site = (
        done.filter(site=site).prefetch_related(*related)[:PAGE_ROWS]
        for site in permissions.site_ids(user)
    )
    newest = heapq.merge(*by_site, key=lambda one: one.acted_at or timezone.now(), reverse=True)
    return list(islice(newest, PAGE_ROWS))


@transaction.atomic
def act(
    user: User, actor: Actor, follow_ups: Sequence[int], note: str = "", *, undo: bool = False
) -> None:
    """By follow-up id, so that a stale page cannot sign off a more urgent one added since."""
    own = _visible(user).filter(site__in=permissions.site_ids(user), pk__in=follow_ups)
    named = list(own.select_related("scan"))
    rows = FollowUp.objects.filter(pk__in=[one.pk for one in named], acted_at__isnull=not undo)
    if undo:
        count = rows.update(acted_at=None, acted_by=None)
    else:
        count = rows.update(acted_at=timezone.now(), acted_by=user, note=note)
    if count != len(set(follow_ups)):
        raise Conflict("This visit has changed since you saw it. Look at it again.")
    for one in named:
        need = Need(one.need).name.lower()
        audit.record(actor, Action.FOLLOW_UP, scan=one.scan, need=need, undone=undo)


def _visible(user: User) -> QuerySet[FollowUp]:
    """Hides the follow-ups of eyes that wait for this user's blind second reading."""
    return FollowUp.objects.exclude(visibility.blind_to(user, "scan__") & Q(scan__is_open=True))


def _today(site: Site) -> date:
    return timezone.localdate(timezone=site.zone)


def _is_in(part: str, follow_up: FollowUp, site: Site) -> bool:
    if part == "overdue":
        return follow_up.due < _today(site)
    return part in ("", Need(follow_up.need).name.lower())


def _parse(text: str) -> Place:
    try:
        need, due, pk = text.split("_")
        return int(need), date.fromisoformat(due), int(pk)
    except ValueError:
        raise InputError("That is not a place in the list. Start from its top.") from None


def _in_order(user: User, part: str, after: Place | None) -> Iterator[Place]:
    sites = list(user.sites.all())
    for need in Need:
        if part not in ("", "overdue", need.name.lower()) or (after and need < after[0]):
            continue
        owed = _visible(user).filter(need=need, acted_at=None).order_by("due", "pk")
        if after and need == after[0]:
            owed = owed.filter(due__gte=after[1]).exclude(due=after[1], pk__lte=after[2])
        yield from heapq.merge(
            *(
                owed.filter(
                    Q(due__lt=_today(site)) if part == "overdue" else Q(), site=site
                ).values_list("need", "due", "pk")[: PAGE_ROWS + 1]
                for site in sites
            )
        )


def _visits_of(user: User, follow_ups: list[int]) -> dict[int, Visit]:
    patients = FollowUp.objects.filter(pk__in=follow_ups).values_list("scan__patient", flat=True)
    theirs = Scan.objects.filter(patient__in=set(patients)).defer("slice_lines")
    scans = list(theirs.select_related("patient", "site", "reserved_by").order_by("-eye", "pk"))
    seen, owed = visibility.visibility_by_scan(user, scans), defaultdict(list)
    for one in _visible(user).filter(scan__in=scans):
        owed[one.scan_id].append(one)
    eyes = defaultdict(list)
    for scan in scans:
        if owed[scan.pk] or not scan.set_aside:
            day = scan.acquired_date or timezone.localdate(scan.received_at, scan.site.zone)
            eyes[scan.patient_id, day].append(Eye(scan, seen[scan.pk].decision, owed[scan.pk]))
    grouped = (Visit(day, together) for (_, day), together in eyes.items())
    return {one.pk: visit for visit in grouped for one in visit.outstanding}
