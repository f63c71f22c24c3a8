from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from triage import access, audit, drift, paging, worklist
from triage.access import Permission, requires, user_of
from triage.models import Action, Tier

TIERS_BY_NAME = {tier.name.lower(): tier for tier in Tier}


@requires(Permission.READ)
@require_safe
def show(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    tier = TIERS_BY_NAME.get(request.GET.get("tier", ""))
    uploads = worklist.upload_counts(user)
    page = worklist.page(user, paging.PAGE_ROWS, request.GET.get("after"), tier)
    audit.record_sitting(audit.actor_of(request), Action.WORKLIST_VIEW)
    context = {
        "page": page,
        "tier": tier,
        "counts": worklist.counts(user),
        "uploads": uploads,
        "alerts": drift.alerts(access.streams(user)),
        "second_readings": worklist.second_readings(user),
        "several_sites": user.sites.count() > 1,
        "uncalibrated": any(s.threshold and not s.threshold.is_calibrated for s in page.scans),
    }
    return render(request, "frontend/worklist.html", context)


@requires(Permission.READ)
@require_POST
def read_next(request: HttpRequest) -> HttpResponse:
    scan = worklist.reserve_next(user_of(request), audit.actor_of(request))
    if scan:
        return redirect("scan", scan.pk)
    messages.info(request, "No scan is waiting for you.")
    return redirect("worklist")


@requires(Permission.READ)
@require_POST
def read_second(request: HttpRequest) -> HttpResponse:
    scan = worklist.reserve_second_reading(user_of(request), audit.actor_of(request))
    if scan:
        return redirect("scan", scan.pk)
    messages.info(request, "No scan is waiting for your second reading.")
    return redirect("worklist")


@requires(Permission.READ)
@require_safe
def my_decisions(request: HttpRequest) -> HttpResponse:
    mine = access.own_reviews(user_of(request)).prefetch_related(
        "scan__patient", "score", "amendment"
    )
    reviews, before = paging.newest(mine, request.GET.get("before"))
    audit.record_sitting(audit.actor_of(request), Action.WORKLIST_VIEW)
    return render(request, "frontend/decisions.html", {"reviews": reviews, "before": before})
