from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.charts.programme import charts, headlines
from frontend.forms.definitions import RangeForm, WorkflowForm
from frontend.forms.posting import EDITS_KEPT, posted, reported, seen_version
from scoring.errors import InputError
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, site_of, user_of
from triage.audit import actor_of
from triage.core import versions
from triage.feedback import auto_close_approval
from triage.grading import policy_changes
from triage.models import Scan, Site
from triage.reports import programme
from triage.worklist import policy


@requires(Permission.MONITOR, "GET")
def first_site(request: HttpRequest) -> HttpResponse:
    site = user_of(request).sites.order_by("name").first()
    if site is None:
        raise InputError("You belong to no site. Ask an admin to add you to one.")
    return redirect("programme", site.pk)


@requires(Permission.MONITOR, "GET")
def dashboard(request: HttpRequest, site_id: int) -> HttpResponse:
    site, form = site_of(request, site_id), RangeForm(request.GET)
    try:
        figures = programme.figures(site, **form.days(), at_once=True)
    except InputError as problem:
        messages.error(request, f"{problem} The last 30 days are shown.")
        figures = programme.figures(site, at_once=True)
    context = {"figures": figures, "headlines": headlines(figures), "charts": charts(figures)}
    return render_for_site(request, "programme", site, **context)


@requires(Permission.MONITOR, "GET", "POST")
def settings(request: HttpRequest, site_id: int) -> HttpResponse:
    """Settings that are refused stay in the form."""
    site = site_of(request, site_id)
    if request.method != "POST":
        present = _settings_of(site)
        form = WorkflowForm(initial=present)
        return render_for_site(request, "workflow", site, form=form, version=versions.of(present))
    if not permissions.may(request.user, Permission.TUNE):
        raise PermissionDenied
    form, version = WorkflowForm(request.POST), seen_version(request)
    try:
        if form.is_valid():
            policy_changes.change(actor_of(request), site, version, **form.cleaned_data)
            messages.success(request, "The settings are saved.")
            return redirect("workflow", site.pk)
    except InputError as problem:
        form.add_error(None, str(problem))
    except versions.Stale as refusal:
        form = WorkflowForm(refusal.merged(form.cleaned_data))
        form.add_error(None, f"{refusal} {EDITS_KEPT}")
        version = versions.of(refusal.present)
    version = version or versions.of(_settings_of(site))
    return render_for_site(request, "workflow", site, form=form, version=version)


def _settings_of(site: Site) -> dict[str, object]:
    workflow = policy.of(site.pk)
    workflow.site = site
    return policy_changes.settings_of(workflow)


@requires(Permission.MONITOR, "GET")
def closed_unread(request: HttpRequest, site_id: int) -> HttpResponse:
    site, workflow = site_of(request, site_id), policy.of(site_id)
    scans: list[Scan] = []
    before = None
    if permissions.may(request.user, Permission.ARBITRATE):
        scans, before = auto_close_approval.closed_unread(
            actor_of(request), site, request.GET.get("before")
        )
    return render_for_site(
        request,
        "closed_unread",
        site,
        scans=scans,
        before=before,
        workflow=workflow,
        version=versions.of(policy_changes.closing_of(workflow)),
        cleared=site.streams.filter(pk__in=workflow.cleared),
        # It reads every decision, so it waits to be asked for.
        clearances=auto_close_approval.clearances(site) if "measure" in request.GET else None,
    )


@requires(Permission.TUNE, "POST")
def set_closing(request: HttpRequest, site_id: int) -> HttpResponse:
    site, allow = site_of(request, site_id), "allow" in request.POST
    done = "New low scans now close unread." if allow else "Every new scan will be read."
    with reported(request, done):
        change = auto_close_approval.allow if allow else auto_close_approval.stop
        change(actor_of(request), site, seen_version(request))
    return redirect("closed-unread", site.pk)


@requires(Permission.ARBITRATE, "POST")
def reopen(request: HttpRequest, site_id: int) -> HttpResponse:
    site = site_of(request, site_id)
    with reported(request, "Reopened, and on the worklist."):
        number = forms.IntegerField(min_value=1, max_value=2**62)
        scans = None if "all" in request.POST else [posted(request, scan=number)["scan"]]
        auto_close_approval.reopen(actor_of(request), site, scans)
    return redirect("closed-unread", site.pk)


def render_for_site(request: HttpRequest, page: str, site: Site, **context: object) -> HttpResponse:
    user = user_of(request)
    sites, suspended = user.sites.order_by("name"), auto_close_approval.suspended(user)
    shared = {"site": site, "sites": sites, "suspended": suspended}
    return render(request, f"frontend/{page}.html", shared | context)
