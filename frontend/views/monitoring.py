from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.charts.monitoring import charts
from frontend.forms.posting import reported, seen_version
from triage.accounts.permissions import Permission, requires, stream_of
from triage.audit import actor_of
from triage.core import versions
from triage.feedback import drift, monitoring
from triage.inference import registry


@requires(Permission.MONITOR, "GET")
def show(request: HttpRequest, stream_id: int) -> HttpResponse:
    stream = stream_of(request, stream_id)
    periods = monitoring.periods(stream)
    context = {
        "stream": stream,
        "version": versions.of({"baseline": stream.baseline_from}),
        "threshold": registry.threshold_in_force(stream),
        "charts": charts(periods) if periods else {},
    }
    return render(request, "frontend/monitoring.html", context)


@requires(Permission.TUNE, "POST")
def accept_drift(request: HttpRequest, stream_id: int) -> HttpResponse:
    stream = stream_of(request, stream_id)
    with reported(request, "Drift is now measured from the recent scans."):
        versions.check(seen_version(request), {"baseline": stream.baseline_from})
        drift.accept(actor_of(request), stream)
    return redirect("monitoring", stream.pk)
