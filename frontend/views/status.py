from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from triage.accounts.permissions import Permission, requires, user_of
from triage.operations.health import status


@requires(Permission.MONITOR)
@require_safe
def show(request: HttpRequest) -> HttpResponse:
    return render(request, "frontend/status.html", {"status": status.report(user_of(request))})
