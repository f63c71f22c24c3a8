from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.charts.thresholds import charts
from frontend.forms.definitions import RULES, TargetsForm
from frontend.forms.posting import posted, reported, valid
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, stream_of, user_of
from triage.audit import actor_of
from triage.feedback import drift, proposals, thresholds


@requires(Permission.MONITOR, "GET")
def devices(request: HttpRequest) -> HttpResponse:
    streams = permissions.streams(user_of(request))
    context = {
        "standings": list(map(thresholds.threshold_status, streams)),
        "alerts": drift.alerts(streams),
    }
    return render(request, "frontend/devices.html", context)


@requires(Permission.MONITOR, "GET")
def show(request: HttpRequest, stream_id: int) -> HttpResponse:
    standing = thresholds.threshold_status(stream_of(request, stream_id))
    context = {
        "standing": standing,
        "stream": standing.stream,
        "threshold": standing.threshold,
        "proposal": standing.proposal,
        "aims": standing.proposal or proposals.Targets.of_threshold(standing.threshold),
        "rules": RULES,
        "charts": charts(standing.proposal) if standing.proposal else {},
    }
    return render(request, "frontend/thresholds.html", context)


@requires(Permission.TUNE, "POST")
def propose(request: HttpRequest, stream_id: int) -> HttpResponse:
    stream = stream_of(request, stream_id)
    with reported(request, "The proposal is below. Nothing changes until you activate it."):
        aims = valid(TargetsForm(request.POST))
        proposals.propose(actor_of(request), stream, proposals.Targets(**aims))
    return redirect("thresholds", stream.pk)


@requires(Permission.TUNE, "POST")
def activate(request: HttpRequest, stream_id: int) -> HttpResponse:
    stream = stream_of(request, stream_id)
    with reported(request, "The thresholds are in force, and open scans were banded again."):
        chosen = posted(request, proposal=forms.IntegerField())["proposal"]
        thresholds.activate(actor_of(request), stream, chosen)
    return redirect("thresholds", stream.pk)


@requires(Permission.TUNE, "POST")
def roll_back(request: HttpRequest, stream_id: int) -> HttpResponse:
    stream = stream_of(request, stream_id)
    with reported(request, "The earlier thresholds are back, and open scans were banded again."):
        seen = posted(request, threshold=forms.IntegerField())["threshold"]
        thresholds.roll_back(actor_of(request), stream, seen)
    return redirect("thresholds", stream.pk)
