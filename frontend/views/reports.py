from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from frontend.forms.definitions import RangeForm
from frontend.forms.posting import posted, reported
from frontend.views.programme import render_for_site
from scoring.errors import InputError
from triage import audit
from triage.accounts.permissions import Permission, requires, scan_of, site_of, user_of
from triage.audit import actor_of
from triage.core import heartbeats
from triage.errors import Conflict
from triage.models import Action, Export
from triage.reports import export_requests, programme, results
from triage.reports.catalogue import REPORTS
from triage.reports.period import Period


@requires(Permission.MONITOR, "GET")
def choose(request: HttpRequest, site_id: int) -> HttpResponse:
    site = site_of(request, site_id)
    own = export_requests.latest(user_of(request), site)
    is_awaited = not all(export.is_finished for export in own)
    since, until = programme.usual_days(site)
    return render_for_site(
        request,
        "reports",
        site,
        days={"since": since.isoformat(), "until": until.isoformat()} | request.GET.dict(),
        exports=[(export, _streamed(export)) for export in own],
        has_no_worker=is_awaited and not heartbeats.is_served("exports"),
    )


@requires(Permission.MONITOR, "POST")
def order(request: HttpRequest, site_id: int) -> HttpResponse:
    site = site_of(request, site_id)
    days = {end: request.POST.get(end, "") for end in ("since", "until")}
    page = reverse("reports", args=[site.pk], query=days)
    try:
        choice = forms.ChoiceField(choices={one: one for one in REPORTS})
        report = posted(request, report=choice)["report"]
        period = Period(site, **RangeForm(request.POST).days())
        export = export_requests.order(user_of(request), actor_of(request), report, period)
    except (Conflict, InputError) as refusal:
        messages.error(request, str(refusal))
        return redirect(page)
    return redirect(f"{page}#ordered={export.pk}")


@requires(Permission.MONITOR, "GET")
def collect(request: HttpRequest, export_id: int) -> HttpResponseBase:
    export = export_requests.find(user_of(request), export_id)
    try:
        return export_requests.collect(actor_of(request), export)
    except Conflict as refusal:
        messages.error(request, str(refusal))
        return redirect("reports", export.site_id)


@requires(Permission.MONITOR, "POST")
def remove(request: HttpRequest, export_id: int) -> HttpResponse:
    export = export_requests.find(user_of(request), export_id)
    with reported(request, "The export was removed."):
        export_requests.remove(actor_of(request), export)
    return redirect("reports", export.site_id)


@requires(Permission.READ, "GET")
def result(request: HttpRequest, scan_id: int) -> HttpResponse:
    user = user_of(request)
    scan = scan_of(request, scan_id)
    audit.record_view_once(actor_of(request), Action.SCAN_VIEW, scan=scan)
    context = {
        "scan": scan,
        "blocked_reason": results.blocked_reason(user, scan),
        "history": results.history(user, scan),
    }
    with timezone.override(scan.site.zone):
        return render(request, "frontend/result.html", context)


def _streamed(export: Export) -> str:
    """The address at which the web server makes the same report itself."""
    days = {end: day for end in ("since", "until") if (day := getattr(export, end))}
    return reverse(f"api:{export.report}", args=[export.site_id], query=days)
