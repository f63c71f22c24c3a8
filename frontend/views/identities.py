from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.forms.definitions import CorrectionForm, ResolutionForm
from frontend.forms.posting import valid
from scoring.errors import InputError
from triage import audit
from triage.accounts.permissions import Permission, patient_of, requires, scan_of, user_of
from triage.audit import actor_of
from triage.errors import Conflict
from triage.models import Action, Resolution
from triage.patients import corrections, identities
from triage.worklist import visibility


@requires(Permission.CORRECT, "GET")
def held(request: HttpRequest) -> HttpResponse:
    groups, before = identities.held(user_of(request), actor_of(request), request.GET.get("before"))
    return render(request, "frontend/identities.html", {"groups": groups, "before": before})


@requires(Permission.CORRECT, "POST")
def resolve(request: HttpRequest, record_id: int) -> HttpResponse:
    patient_of(request, record_id)
    try:
        fields = valid(ResolutionForm(request.POST))
        fields["same_as"] = fields["same_as"] or None
        identities.resolve(user_of(request), actor_of(request), record_id, **fields)
        messages.success(request, "Saved.")
    except (Conflict, InputError) as error:
        messages.error(request, f"Not saved. {error}")
    return redirect("held")


@requires(Permission.CORRECT, "GET", "POST")
def correct(request: HttpRequest, scan_id: int) -> HttpResponse:
    user, actor, status = user_of(request), actor_of(request), 200
    scan = scan_of(request, scan_id)
    patient = scan.patient
    now = {"patient_id": patient.identifier, "name": patient.name, "birth_date": patient.birth_date}
    now |= {"eye": scan.eye, "acquired_date": scan.acquired_date}
    form = CorrectionForm(initial={**now, "version": scan.version})
    if request.method == "POST":
        try:
            fields = valid(CorrectionForm(request.POST))
            if "acquired_date" not in request.POST:
                del fields["acquired_date"]
            corrections.correct(user, actor, scan_id, **fields)
            messages.success(request, "The correction was saved.")
            return redirect("scan", scan_id)
        except (Conflict, InputError) as error:
            status = 409 if isinstance(error, Conflict) else 400
            messages.error(request, f"Not saved. {error}")
            # A stale form's other values would undo what has changed since.
            if request.POST.get("version") == str(scan.version):
                form = CorrectionForm(request.POST)
            else:
                form.initial["reason"] = request.POST.get("reason")
    audit.record_view_once(actor, Action.PATIENT_VIEW, scan=scan)
    resolutions = Resolution.objects.filter(Q(patient=patient) | Q(patient__merged_into=patient))
    is_blind = visibility.visibility_for(user, scan).is_blind
    context = {
        "scan": scan,
        "form": form,
        "follow_ups": [] if is_blind else scan.follow_ups.order_by("need"),
        "has_result": not is_blind and scan.results.exists(),
        "withdrawals": scan.withdrawals.select_related("made_by").order_by("-pk"),
        "corrections": scan.corrections.select_related("made_by", "former_patient").order_by("-pk"),
        "resolutions": resolutions.select_related("made_by", "patient").order_by("-pk"),
    }
    return render(request, "frontend/correction.html", context, status=status)
