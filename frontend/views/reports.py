from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from frontend.views.programme import RangeForm, render_for_site, site_of
from scoring.errors import InputError
from triage import access, audit, programme
from triage.access import Permission, requires, user_of
from triage.audit import actor_of
from triage.models import Action
from triage.reports import results
from triage.reports.catalogue import REPORTS
from triage.reports.period import Period


@requires(Permission.MONITOR)
@require_safe
def choose(request: HttpRequest, site_id: int) -> HttpResponseBase:
    """The form comes back here, so that days which make no sense get a message."""
    site, form = site_of(request, site_id), RangeForm(request.GET)
    if report := REPORTS.get(request.GET.get("report", "")):
        if not access.may(request.user, report.permission):
            raise PermissionDenied
        try:
            return report.make(actor_of(request), Period(site, **form.days())).response()
        except InputError as problem:
            messages.error(request, str(problem))
    since, until = programme.usual_days(site)
    days = {"since": since.isoformat(), "until": until.isoformat()} | request.GET.dict()
    return render_for_site(request, "reports", site, days=days)


@requires(Permission.READ)
@require_safe
def result(request: HttpRequest, scan_id: int) -> HttpResponse:
    user = user_of(request)
    scan = get_object_or_404(access.scans(user), pk=scan_id)
    audit.record_sitting(actor_of(request), Action.SCAN_VIEW, scan=scan)
    context = {
        "scan": scan,
        "obstacle": results.obstacle(user, scan),
        "history": results.history(user, scan),
    }
    with timezone.override(scan.site.zone):
        return render(request, "frontend/result.html", context)
