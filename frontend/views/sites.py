"""An admin's page for their sites."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.forms.definitions import SiteForm
from frontend.forms.posting import posted, reported, seen_version, valid
from triage.accounts import users
from triage.accounts.permissions import Permission, requires, site_of, user_of
from triage.audit import actor_of
from triage.core import versions
from triage.core.versions import Settings


@requires(Permission.MANAGE, "GET", "POST")
def show(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with reported(request, "The site was added, with you as its admin."):
            users.add_site(actor_of(request), **posted(request, name=forms.CharField()))
        return redirect("sites")
    return _page(request, {})


@requires(Permission.MANAGE, "POST")
def change(request: HttpRequest, site_id: int) -> HttpResponse:
    site = site_of(request, site_id)
    with reported(request, "Saved.", keeps_edits=True) as outcome:
        fields = valid(SiteForm(request.POST))
        users.change_site(actor_of(request), site, **fields, version=seen_version(request))
    if stale := outcome.stale:
        return _page(request, {site.pk: (stale.merged(fields), stale.present)})
    return redirect("sites")


@requires(Permission.MANAGE, "POST")
def dismiss_checklist(request: HttpRequest) -> HttpResponse:
    site_id = posted(request, site=forms.IntegerField())["site"]
    user_of(request).sites.filter(pk=site_id).update(is_set_up=True)
    return redirect("worklist")


def _page(request: HttpRequest, refused: dict[int, tuple[Settings, Settings]]) -> HttpResponse:
    """`refused` maps a site whose save was stale to its form's values and its stored settings."""
    rows = []
    for site in user_of(request).sites.order_by("name"):
        stored = users.site_settings(site)
        entered, present = refused.get(site.pk, (stored, stored))
        rows.append((site, entered, versions.of(present)))
    return render(request, "frontend/sites.html", {"rows": rows})
