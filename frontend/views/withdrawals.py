from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.forms.definitions import WithdrawalForm
from frontend.forms.posting import reported, valid
from triage.accounts.permissions import Permission, requires, scan_of, user_of
from triage.audit import actor_of
from triage.intake import withdrawals


@requires(Permission.CORRECT, "GET")
def show(request: HttpRequest) -> HttpResponse:
    scans, before = withdrawals.listed(user_of(request), request.GET.get("before"))
    return render(request, "frontend/withdrawn.html", {"scans": scans, "before": before})


@requires(Permission.CORRECT, "POST")
def withdraw(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan_of(request, scan_id)
    undo = "undo" in request.POST
    with reported(request, "The scan is back in use." if undo else "The scan was withdrawn."):
        fields = valid(WithdrawalForm(request.POST))
        change = withdrawals.reinstate if undo else withdrawals.withdraw
        change(user_of(request), actor_of(request), scan_id, **fields)
    return redirect("corrections", scan_id)
