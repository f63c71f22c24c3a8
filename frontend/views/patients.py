from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from frontend.charts.patient import over_time
from triage import audit
from triage.accounts.permissions import Permission, patient_of, requires, user_of
from triage.models import Action
from triage.patients import history
from triage.worklist.visibility import measurements_by_scan, visibility_by_scan

NEWEST_SCANS = 200


@requires(Permission.READ)
@require_safe
def show(request: HttpRequest, record_id: int) -> HttpResponse:
    user = user_of(request)
    patient = patient_of(request, record_id)
    if patient.merged_into_id:
        return redirect("patient", patient.merged_into_id)
    audit.record(audit.actor_of(request), Action.PATIENT_VIEW, patient=patient)
    every = history.scans_of(patient).select_related("score__model", "threshold", "reserved_by")
    every = every.select_related("examination").defer("examination__slice_findings")
    scans = list(every[:NEWEST_SCANS])
    seen = visibility_by_scan(user, scans)
    measured = measurements_by_scan(user, scans, seen)
    context = {
        "patient": patient,
        "rows": [
            (scan, seen[scan.pk], history.burden_mm2(scan), measured[scan.pk]) for scan in scans
        ],
        "is_cut": len(scans) == NEWEST_SCANS,
        "charts": over_time([s for s in scans if seen[s.pk].sees_model]),
    }
    return render(request, "frontend/patient.html", context)
