"""An admin's page for their sites."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from frontend.forms import posted, reported, seen_version
from triage.accounts import users
from triage.accounts.permissions import Permission, requires, user_of
from triage.audit import actor_of
from triage.core import versions
from triage.core.versions import Settings


@requires(Permission.MANAGE)
@require_http_methods(["GET", "HEAD", "POST"])
def show(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with reported(request, "The site was added, with you as its admin."):
            users.add_site(actor_of(request), **posted(request, name=forms.CharField()))
        return redirect("sites")
    return _page(request, {})


@requires(Permission.MANAGE)
@require_POST
def change(request: HttpRequest, site_id: int) -> HttpResponse:
    site = get_object_or_404(user_of(request).sites, pk=site_id)
    with reported(request, "Saved.", keeps_edits=True) as outcome:
        fields = posted(
            request,
            name=forms.CharField(),
            requires_totp=forms.BooleanField(required=False),
        )
        users.change_site(actor_of(request), site, **fields, version=seen_version(request))
    if stale := outcome.stale:
        return _page(request, {site.pk: (stale.merged(fields), stale.present)})
    return redirect("sites")


def _page(request: HttpRequest, refused: dict[int, tuple[Settings, Settings]]) -> HttpResponse:
    """`refused` has, by site, what to put in its form and the settings that this goes back to."""
    rows = []
    for site in user_of(request).sites.order_by("name"):
        stored = users.site_settings(site)
        entered, present = refused.get(site.pk, (stored, stored))
        rows.append((site, entered, versions.of(present)))
    return render(request, "frontend/sites.html", {"rows": rows})
