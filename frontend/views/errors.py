"""The response when a view or a middleware has raised an exception."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from triage.accounts import sessions
from triage.core import outages
from triage.patients import erasure_races


def server_error(request: HttpRequest) -> HttpResponse:
    refusal = outages.refusal(sys.exception())
    if refusal is None:
        # A failure in one middleware bypasses `ExplainFailures`.
        return erasure_races.conflict(request, sys.exception()) or defaults.server_error(request)
    status, headers = refusal.status, outages.RETRY_SOON
    if not sessions.is_page_load(request):
        return JsonResponse({"detail": refusal.detail}, status=status, headers=headers)
    # Without the request, whose user would have to be looked up.
    page = render_to_string("503.html", {"detail": refusal.detail})
    return HttpResponse(page, status=status, headers=headers)
