from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from frontend.forms import posted, reported
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, user_of
from triage.audit import actor_of
from triage.intake import withdrawals
from triage.patients.identities import REASON_LENGTH


@requires(Permission.CORRECT)
@require_safe
def show(request: HttpRequest) -> HttpResponse:
    scans, before = withdrawals.listed(user_of(request), request.GET.get("before"))
    return render(request, "frontend/withdrawn.html", {"scans": scans, "before": before})


@requires(Permission.CORRECT)
@require_POST
def withdraw(request: HttpRequest, scan_id: int) -> HttpResponse:
    get_object_or_404(permissions.scans(user_of(request)), pk=scan_id)
    undo = "undo" in request.POST
    with reported(request, "The scan is back in use." if undo else "The scan was withdrawn."):
        fields = posted(
            request, reason=forms.CharField(max_length=REASON_LENGTH), version=forms.IntegerField()
        )
        change = withdrawals.reinstate if undo else withdrawals.withdraw
        change(user_of(request), actor_of(request), scan_id, **fields)
    return redirect("corrections", scan_id)
