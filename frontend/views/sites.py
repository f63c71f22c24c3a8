"""An admin's page for their sites."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from frontend.views.actions import posted, reported
from triage import accounts
from triage.access import Permission, requires, user_of
from triage.audit import actor_of


@requires(Permission.MANAGE)
@require_http_methods(["GET", "HEAD", "POST"])
def show(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with reported(request, "The site was added, with you as its admin."):
            accounts.add_site(actor_of(request), **posted(request, name=forms.CharField()))
        return redirect("sites")
    context = {"sites": user_of(request).sites.order_by("name")}
    return render(request, "frontend/sites.html", context)


@requires(Permission.MANAGE)
@require_POST
def change(request: HttpRequest, site_id: int) -> HttpResponse:
    site = get_object_or_404(user_of(request).sites, pk=site_id)
    with reported(request, "Saved."):
        fields = posted(
            request,
            name=forms.CharField(),
            requires_totp=forms.BooleanField(required=False),
        )
        accounts.change_site(actor_of(request), site, **fields)
    return redirect("sites")
