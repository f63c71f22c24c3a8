from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from frontend.forms.definitions import FollowUpForm
from frontend.forms.posting import reported, valid
from triage.accounts.permissions import Permission, requires, user_of
from triage.audit import actor_of
from triage.grading import failsafe
from triage.models import Need
from triage.worklist import ordering

LABELS = {need.name.lower(): need.label for need in Need} | {"overdue": "Overdue"}


@requires(Permission.READ, "GET")
def show(request: HttpRequest) -> HttpResponse:
    user, actor, part = user_of(request), actor_of(request), request.GET.get("part", "")
    context: dict[str, object] = {"part": part, "several_sites": user.sites.count() > 1}
    if part == "done":
        context["done"] = failsafe.lately_done(user, actor)
    else:
        visits, after = failsafe.visits(user, actor, part, request.GET.get("after"))
        context |= {"visits": visits, "next_after": after}
    counts = failsafe.counts(user)
    context["tiles"] = [(name, LABELS[name], count) for name, count in counts.items()]
    context["blind"] = ordering.counts(user)["second"]
    return render(request, "frontend/failsafe.html", context)


@requires(Permission.READ, "POST")
def act(request: HttpRequest) -> HttpResponse:
    undo = "undo" in request.POST
    with reported(request, "It is back on the list." if undo else "Recorded as acted on."):
        fields = valid(FollowUpForm(request.POST))
        named = [int(number) for number in fields["follow_ups"].split()]
        failsafe.act(user_of(request), actor_of(request), named, fields["note"], undo=undo)
    return redirect(reverse("failsafe", query=request.GET))
