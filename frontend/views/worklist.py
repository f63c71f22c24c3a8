from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from frontend import checklist
from frontend.forms.posting import posted
from scoring.errors import InputError
from triage import audit
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, user_of
from triage.core import paging
from triage.feedback import auto_close_approval, drift
from triage.models import Action, Stream, Threshold
from triage.worklist import filters, listing, ordering, reservations
from triage.worklist.filters import BANDED, EVERYTHING, HIDDEN, WorklistFilter

NEW_DEVICES_APART = 3
LABELS = {tier.name.lower(): tier.label for tier in ordering.TIERS}
LABELS[HIDDEN] = "Opinion hidden"


@requires(Permission.READ)
@require_safe
def show(request: HttpRequest) -> HttpResponse:
    user, wanted = permissions.with_sites(user_of(request)), WorklistFilter.parse(request.GET)
    after = request.GET.get("after")
    listed = listing.view(user, audit.actor_of(request), wanted, paging.PAGE_ROWS, after)
    page, counts, streams = listed.page, listed.page.counts, list(permissions.streams(user))
    usual = {wanted.tier, *([] if counts[HIDDEN] else (tier.name.lower() for tier in BANDED))}
    thresholds = Threshold.objects.filter(pk__in={scan.threshold_id or 0 for scan in page.scans})
    patients = permissions.patients(user).filter(pk__in=wanted.patients)
    context = vars(listed) | {
        "rows": [
            (scan, page.visibilities[scan.pk], page.deadlines[scan.pk]) for scan in page.scans
        ],
        "checklist": checklist.for_user(user),
        "now": timezone.now(),
        "wanted": wanted,
        "filter": urlencode(_filter(request)),
        "patients": patients.order_by("identifier"),
        "tiles": [
            (name, label, counts[name])
            for name, label in LABELS.items()
            if counts[name] or name in usual
        ],
        "overdue": counts["overdue"],
        "streams": streams,
        **_alerts(streams),
        "suspended": auto_close_approval.suspended(user),
        "sites": sorted(user.sites.all(), key=lambda site: site.name.casefold()),
        "uncalibrated": thresholds.filter(is_calibrated=False).exists(),
    }
    return render(request, "frontend/worklist.html", context)


def _alerts(streams: list[Stream]) -> dict[str, object]:
    """The new devices of many sites share one notice, or they would push the list out of sight."""
    alerts = drift.alerts(streams)
    new = [alert.stream for alert in alerts if alert.kind == "new_device"]
    if len(new) <= NEW_DEVICES_APART:
        return {"alerts": alerts}
    return {"alerts": [alert for alert in alerts if alert.kind != "new_device"], "new_devices": new}


@requires(Permission.READ)
@require_POST
def search(request: HttpRequest) -> HttpResponse:
    """A POST, so that no log or history holds a name. It ignores the other filters."""
    try:
        text = posted(request, text=forms.CharField(max_length=filters.LONGEST_SEARCH))["text"]
        if found := filters.search(user_of(request), audit.actor_of(request), text):
            return redirect(reverse("worklist", query={"patients": filters.of_patients(found)}))
        messages.warning(
            request, "No patient's id or family name starts with that. Try fewer letters."
        )
    except InputError as problem:
        messages.warning(request, str(problem))
    return redirect(reverse("worklist", query=_filter(request)))


@requires(Permission.READ)
@require_POST
def read_next(request: HttpRequest) -> HttpResponse:
    wanted = WorklistFilter.parse(request.GET)
    scan = reservations.reserve_next(user_of(request), audit.actor_of(request), wanted)
    if scan:
        return redirect(reverse("scan", args=[scan.pk], query=_filter(request)))
    messages.info(request, "No scan is waiting for you.")
    return redirect(reverse("worklist", query=_filter(request)))


def _filter(request: HttpRequest) -> dict[str, str]:
    """The filter's part of the query string, which links and forms pass on."""
    return {name: value for name in vars(EVERYTHING) if (value := request.GET.get(name))}


@requires(Permission.READ)
@require_POST
def read_second(request: HttpRequest) -> HttpResponse:
    scan = reservations.reserve_second_reading(user_of(request), audit.actor_of(request))
    if scan:
        return redirect("scan", scan.pk)
    messages.info(request, "No scan is waiting for your second reading.")
    return redirect("worklist")


@requires(Permission.READ)
@require_safe
def my_decisions(request: HttpRequest) -> HttpResponse:
    mine = permissions.own_reviews(user_of(request)).prefetch_related(
        "scan__patient", "score", "amendment"
    )
    reviews, before = paging.newest(mine, request.GET.get("before"))
    audit.record_view_once(audit.actor_of(request), Action.WORKLIST_VIEW)
    return render(request, "frontend/decisions.html", {"reviews": reviews, "before": before})
