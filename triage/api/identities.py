from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from triage import audit
from triage.accounts.permissions import Permission, patient_of, scan_of
from triage.api.base import BeforeQuery, TextOrNull, View, endpoint, next_url
from triage.api.scans import ScanSerializer
from triage.models import Action, Correction, Patient
from triage.patients import corrections, identities
from triage.patients.identities import REASON_LENGTH
from triage.worklist.visibility import visibility_by_scan


class PatientSerializer(serializers.ModelSerializer[Patient]):
    site = serializers.CharField(source="site.name")
    patient_id = TextOrNull(source="identifier")
    name = TextOrNull()

    class Meta:
        model = Patient
        fields = ("id", "site", "patient_id", "name", "birth_date", "held", "scans")


class HeldPageSerializer(serializers.Serializer[object]):
    results = PatientSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class ResolutionSerializer(serializers.Serializer[None]):
    same_as = serializers.IntegerField(
        allow_null=True, help_text="The record to keep; null if this is a different person"
    )
    patient_id = serializers.CharField(
        default="", allow_blank=True, max_length=128, help_text="A different person's right id"
    )
    reason = serializers.CharField(max_length=REASON_LENGTH)


class NewCorrectionSerializer(serializers.Serializer[None]):
    patient_id = serializers.CharField(required=False, allow_blank=True, max_length=128)
    name = serializers.CharField(required=False, allow_blank=True, max_length=256)
    birth_date = serializers.DateField(required=False, allow_null=True)
    eye = serializers.ChoiceField(["R", "L"], required=False, allow_blank=True)
    acquired_date = serializers.DateField(required=False, allow_null=True)
    reason = serializers.CharField(max_length=REASON_LENGTH)
    version = serializers.IntegerField(required=False)

    def validate(self, fields: dict[str, object]) -> dict[str, object]:
        if "patient_id" not in fields and (fields.get("name") or fields.get("birth_date")):
            raise serializers.ValidationError("Give the patient_id with a name or birth date.")
        return fields


class CorrectionSerializer(serializers.ModelSerializer[Correction]):
    made_by = serializers.CharField(source="made_by.username")
    former_patient_id = TextOrNull(source="former_patient.identifier")
    former_eye = TextOrNull()

    class Meta:
        model = Correction
        fields = (
            "id",
            "created_at",
            "made_by",
            "reason",
            "former_patient_id",
            "former_eye",
            "former_date",
        )


class HeldView(View):
    @endpoint(Permission.CORRECT, HeldPageSerializer, takes=BeforeQuery)
    def get(self, request: Request) -> dict[str, object]:
        """Patient records that are held because they share an id, grouped by that id."""
        groups, older = identities.held(self.user, self.actor, self.given().get("before"))
        records = [record for group in groups for record in group]
        return {"results": records, "next": next_url(request, "before", older)}


class ResolveView(View):
    @endpoint(Permission.CORRECT, PatientSerializer, takes=ResolutionSerializer)
    def post(self, request: Request, record_id: int) -> Patient:
        """Resolve a held record. Returns the record that now has its scans."""
        patient_of(request, record_id)
        return identities.resolve(self.user, self.actor, record_id, **self.given())


class CorrectionsView(View):
    @endpoint(Permission.CORRECT, CorrectionSerializer, many=True)
    def get(self, request: Request, id: int) -> list[Correction]:
        """A scan's corrections with their reasons, oldest first."""
        scan = scan_of(request, id)
        audit.record_view_once(self.actor, Action.PATIENT_VIEW, scan=scan)
        return list(scan.corrections.order_by("pk"))

    @endpoint(Permission.CORRECT, ScanSerializer, status=201, takes=NewCorrectionSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Correct a scan's patient, eye or date. What is left out stays; empty is unknown."""
        scan_of(request, id)
        scan = corrections.correct(self.user, self.actor, id, **self.given())
        context = {"visibilities": visibility_by_scan(self.user, [scan])}
        return Response(ScanSerializer(scan, context=context).data, status=201)
