from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from triage.accounts.permissions import Permission, requires, user_of
from triage.operations.health import status


@requires(Permission.MONITOR, "GET")
def show(request: HttpRequest) -> HttpResponse:
    return render(request, "frontend/status.html", {"status": status.report(user_of(request))})
