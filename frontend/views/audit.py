from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from triage import access, audit, paging
from triage.access import Permission, requires, user_of
from triage.models import Action


@requires(Permission.AUDIT)
@require_safe
def show(request: HttpRequest) -> HttpResponse:
    audit.record_sitting(audit.actor_of(request), Action.AUDIT_VIEW)
    trail = access.audit_entries(user_of(request)).prefetch_related("site")
    entries, before = paging.newest(trail, request.GET.get("before"))
    return render(request, "frontend/audit.html", {"entries": entries, "before": before})
