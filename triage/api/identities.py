from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage import audit
from triage.accounts.permissions import Permission, patient_of, requires, scan_of, user_of
from triage.api.base import BeforeQuery, TextOrNull, next_url, valid
from triage.api.errors import ProblemSerializer
from triage.api.scans import ScanSerializer
from triage.audit import actor_of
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


class HeldView(APIView):
    @extend_schema(parameters=[BeforeQuery], responses=HeldPageSerializer)
    @requires(Permission.CORRECT)
    def get(self, request: Request) -> Response:
        """Patient records that are held because they share an id, grouped by that id."""
        before = valid(BeforeQuery(data=request.query_params)).get("before")
        groups, older = identities.held(user_of(request), actor_of(request), before)
        records = [record for group in groups for record in group]
        body = {"results": records, "next": next_url(request, "before", older)}
        return Response(HeldPageSerializer(body).data)


class ResolveView(APIView):
    @extend_schema(
        request=ResolutionSerializer, responses={200: PatientSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.CORRECT)
    def post(self, request: Request, record_id: int) -> Response:
        """Resolve a held record. Returns the record that now has its scans."""
        patient_of(request, record_id)
        fields = valid(ResolutionSerializer(data=request.data))
        patient = identities.resolve(user_of(request), actor_of(request), record_id, **fields)
        return Response(PatientSerializer(patient).data)


class CorrectionsView(APIView):
    @extend_schema(responses=CorrectionSerializer(many=True))
    @requires(Permission.CORRECT)
    def get(self, request: Request, id: int) -> Response:
        """A scan's corrections with their reasons, oldest first."""
        scan = scan_of(request, id)
        audit.record_view_once(actor_of(request), Action.PATIENT_VIEW, scan=scan)
        return Response(CorrectionSerializer(scan.corrections.order_by("pk"), many=True).data)

    @extend_schema(
        request=NewCorrectionSerializer, responses={201: ScanSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.CORRECT)
    def post(self, request: Request, id: int) -> Response:
        """Correct a scan's patient, eye or date. What is left out stays; empty is unknown."""
        scan_of(request, id)
        fields = valid(NewCorrectionSerializer(data=request.data))
        scan = corrections.correct(user_of(request), actor_of(request), id, **fields)
        context = {"visibilities": visibility_by_scan(user_of(request), [scan])}
        return Response(ScanSerializer(scan, context=context).data, status=201)
