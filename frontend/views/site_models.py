from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.forms.posting import posted, reported, seen_version
from triage.accounts.permissions import Permission, requires, site_of, user_of
from triage.audit import actor_of
from triage.feedback import model_activation


@requires(Permission.MONITOR, "GET")
def show(request: HttpRequest) -> HttpResponse:
    overviews = list(map(model_activation.overview, user_of(request).sites.order_by("name")))
    return render(request, "frontend/models.html", {"overviews": overviews})


@requires(Permission.TUNE, "POST")
def learn(request: HttpRequest, site_id: int) -> HttpResponse:
    site = site_of(request, site_id)
    with reported(request, "Learning was started. Scoring goes on meanwhile."):
        model_activation.start_learning(user_of(request), actor_of(request), site)
    return redirect("models")


@requires(Permission.TUNE, "POST")
def cancel(request: HttpRequest, site_id: int, run_id: int) -> HttpResponse:
    with reported(request, "Learning was cancelled."):
        model_activation.cancel(actor_of(request), site_of(request, site_id), run_id)
    return redirect("models")


@requires(Permission.TUNE, "POST")
def activate(request: HttpRequest, site_id: int) -> HttpResponse:
    site = site_of(request, site_id)
    with reported(request, "The model is active, and open scans are being scored again."):
        digest = posted(request, model=forms.CharField())["model"]
        model_activation.activate(actor_of(request), site, digest, seen_version(request))
    return redirect("models")
