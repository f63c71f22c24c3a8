from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from frontend.forms.definitions import ErasureForm
from frontend.forms.posting import posted, reported, valid
from triage import audit
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, user_of
from triage.audit import actor_of, hash_chain
from triage.models import Action, Erasure, Patient
from triage.patients import erasure
from triage.patients.erasure_scope import ErasureScope
from triage.reports import audit_search


@requires(Permission.AUDIT, "GET")
def show(request: HttpRequest) -> HttpResponse:
    user, filters = user_of(request), audit_search.parse(request.GET)
    patients: list[Patient | None] = list(permissions.patients(user).filter(pk__in=filters.patient))
    for patient in patients or [None]:
        audit.record_view_once(actor_of(request), Action.AUDIT_VIEW, patient=patient)
    entries, before = audit_search.page(user, filters, request.GET.get("before"))
    entries = audit_search.screened(user, entries)
    erasures = Erasure.objects.in_bulk(entry.details.get("erasure") for entry in entries)
    context = {
        "entries": entries,
        "erasures": erasures.values(),
        "before": before,
        "filters": filters,
        "patients": patients,
        "viewers": audit_search.viewers(user, filters) if filters.patient else [],
        "sites": user.sites.order_by("name"),
        "groups": audit_search.ACTION_GROUPS,
        "actions": sorted(Action.values),
        "head": str(hash_chain.head()),
    }
    with timezone.override(audit_search.zone(user, filters)):
        return render(request, "frontend/audit.html", context)


@requires(Permission.AUDIT, "POST")
def find_patient(request: HttpRequest) -> HttpResponse:
    """A post, which keeps the patient's id out of addresses and so out of proxies' logs."""
    identifier = posted(request, patient_id=forms.CharField())["patient_id"]
    found = audit_search.find_patients(user_of(request), actor_of(request), identifier)
    if not found:
        messages.error(request, "No patient of your sites has that id. Give it whole and exactly.")
    return redirect(reverse("audit", query={"patient": [patient.pk for patient in found]}))


@requires(Permission.MANAGE, "GET", "POST")
def erase(request: HttpRequest, record_id: int) -> HttpResponse:
    patient = erasure.find(user_of(request), record_id)
    if request.method == "POST":
        with reported(request, "The patient was erased."):
            fields = valid(ErasureForm(request.POST))
            erasure.erase(actor_of(request), patient, fields["reason"])
            return redirect(reverse("audit", query={"patient": patient.pk}))
    audit.record_view_once(actor_of(request), Action.PATIENT_VIEW, patient=patient)
    context = {"patient": patient, "traces": ErasureScope.of(patient)}
    return render(request, "frontend/erase.html", context)
