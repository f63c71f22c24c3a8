"""Rows and files vanish under a request at any step, so it may fail with any error."""

import logging
from datetime import timedelta

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone

from triage.accounts import sessions
from triage.core import outages
from triage.models import Action, AuditEntry

BEGAN_AT = "triage.began_at"
CLOCK_SLACK = timedelta(seconds=30)
"""For an erasure's commit, and for hosts whose clocks differ."""
DETAIL = "A patient was erased while this was being answered. Load it again."

logger = logging.getLogger(__name__)


def note_start(request: HttpRequest) -> None:
    request.META[BEGAN_AT] = timezone.now()


def conflict(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    """The answer to a request that failed, if an erasure may have ended since it began."""
    if outages.outage(error) or BEGAN_AT not in request.META:
        return None
    since = request.META[BEGAN_AT] - CLOCK_SLACK
    try:
        if not AuditEntry.objects.filter(action=Action.PATIENT_ERASE, created_at__gt=since):
            return None
    except Error:
        return None
    logger.warning("A request met an erasure, and raised %s.", type(error).__name__)
    if sessions.is_page_load(request):
        return render(request, "409.html", {"detail": DETAIL}, status=409)
    return JsonResponse({"detail": DETAIL}, status=409)
