from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, user_of
from triage.api.base import TextOrNull
from triage.api.reviews import ReviewSerializer
from triage.audit import actor_of
from triage.grading import reviews
from triage.models import MeasurementEdit, Scan
from triage.worklist import visibility
from triage.worklist.visibility import Visibility

OPINION = {"score", "band", "reason", "burden", "worst_slice", "slice_scores", "read_probability"}
EXAMINATION = ("findings", "suspected", "urgency", "urgent", "fovea", "thickness", "volumes_nl")


def _micrometres(**options: Any) -> serializers.DictField:
    zone = serializers.FloatField(allow_null=True)
    return serializers.DictField(child=zone, allow_null=True, **options)


def _fovea(**options: Any) -> serializers.ListField:
    number = serializers.IntegerField()
    return serializers.ListField(
        child=number, allow_null=True, help_text="Slice, column", **options
    )


def _by_finding(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField(), allow_null=True, **options)


class EditSerializer(serializers.Serializer[MeasurementEdit]):
    grader = serializers.CharField(source="grader.username")
    created_at = serializers.DateTimeField()
    fovea = _fovea()
    thickness = _micrometres()
    volumes_nl = _by_finding()


class ScanSerializer(serializers.ModelSerializer[Scan]):
    """Its context holds the caller's `visibilities`, by scan id."""

    site = serializers.CharField(source="site.name")
    patient_id = TextOrNull(source="patient.identifier")
    identity_held = serializers.BooleanField(source="patient.held")
    eye = TextOrNull(help_text="R, L or null")
    device = TextOrNull()
    score = serializers.FloatField(source="score.value", allow_null=True)
    band = TextOrNull(help_text="flagged, borderline, low, ungradable, or null until scored")
    reason = TextOrNull(help_text="Why it is ungradable, or why scoring failed")
    findings = _by_finding(source="examination.findings", help_text="Confidences from 0 to 1")
    suspected = serializers.ListField(
        source="examination.suspected", child=serializers.CharField(), allow_null=True
    )
    urgency = serializers.FloatField(source="examination.urgency", allow_null=True)
    urgent = serializers.BooleanField(source="examination.urgent", allow_null=True)
    fovea = _fovea(source="examination.fovea")
    thickness = _micrometres(source="examination.thickness", help_text="By ETDRS zone")
    volumes_nl = _by_finding(source="examination.volumes_nl")
    device_thickness = _micrometres(help_text="The device's own, where its file has them")
    reserved_until = serializers.DateTimeField(allow_null=True)
    stage = serializers.SerializerMethodField(help_text="first, second or arbitration, for you")
    model_hidden = serializers.SerializerMethodField(help_text="Until you have decided")

    class Meta:
        model = Scan
        fields: tuple[str, ...] = (
            "id",
            "site",
            "patient_id",
            "identity_held",
            "eye",
            "acquired_date",
            "device",
            "slices",
            "received_at",
            "score",
            "band",
            "reason",
            *EXAMINATION,
            "device_thickness",
            "version",
            "reserved_until",
            "stage",
            "model_hidden",
        )

    def to_representation(self, scan: Scan) -> dict[str, Any]:
        examination = visibility.examination_for(scan, self._visibility(scan))
        fields = super().to_representation(scan)
        if examination is None:
            fields |= dict.fromkeys(EXAMINATION)
        if fields["model_hidden"] and scan.score_id:
            fields |= dict.fromkeys(OPINION & fields.keys())
        return fields

    def _visibility(self, scan: Scan) -> Visibility:
        seen: Visibility = self.context["visibilities"][scan.pk]
        return seen

    def get_stage(self, scan: Scan) -> str:
        return self._visibility(scan).stage.value

    def get_model_hidden(self, scan: Scan) -> bool:
        return not self._visibility(scan).sees_model


class ScanDetailSerializer(ScanSerializer):
    known_label = serializers.SerializerMethodField(help_text="Null until you have decided")
    completeness = TextOrNull(help_text="uncounted or interrupted, if sent a file a slice")
    date_doubt = TextOrNull(help_text="Set while a date that was in the future is unknown")
    model = serializers.CharField(source="score.model.digest", allow_null=True)
    threshold = serializers.FloatField(source="threshold.flagged", allow_null=True)
    calibrated = serializers.BooleanField(source="threshold.is_calibrated", allow_null=True)
    burden = serializers.FloatField(source="score.burden", allow_null=True)
    worst_slice = serializers.IntegerField(source="score.worst_slice", allow_null=True)
    slice_scores = serializers.ListField(
        source="score.slice_scores", child=serializers.FloatField(), allow_null=True
    )
    second_reading = TextOrNull(help_text="wanted, agreed, disputed, arbitrated or null")
    review = serializers.SerializerMethodField(help_text="Null for a blind second reader")
    readings = serializers.SerializerMethodField(help_text="Each reader's last decision")
    edit = serializers.SerializerMethodField(help_text="A grader's newest measurements")

    class Meta(ScanSerializer.Meta):
        fields = (
            *ScanSerializer.Meta.fields,
            "is_open",
            "closed_unread_at",
            "read_probability",
            "known_label",
            "completeness",
            "superseded_by",
            "withdrawn_at",
            "date_doubt",
            "model",
            "threshold",
            "calibrated",
            "burden",
            "worst_slice",
            "slice_scores",
            "second_reading",
            "review",
            "readings",
            "edit",
        )

    @extend_schema_field(EditSerializer(allow_null=True))
    def get_edit(self, scan: Scan) -> object:
        edit = visibility.edit_for(self.context["user"], scan, self._visibility(scan))
        return EditSerializer(edit).data if edit else None

    def get_known_label(self, scan: Scan) -> str | None:
        seen = self._visibility(scan)
        is_answer = seen.is_blind or (scan.is_open and not seen.own)
        return None if is_answer else scan.known_label or None

    @extend_schema_field(ReviewSerializer(allow_null=True))
    def get_review(self, scan: Scan) -> object:
        seen = self._visibility(scan)
        context = {"sees_model": seen.sees_model}
        return ReviewSerializer(seen.decision, context=context).data if seen.decision else None

    @extend_schema_field(ReviewSerializer(many=True))
    def get_readings(self, scan: Scan) -> object:
        seen = self._visibility(scan)
        context = {"sees_model": seen.sees_model}
        return ReviewSerializer(seen.visible, many=True, context=context).data


def scan_response(request: Request, scan: Scan | None) -> Response:
    if scan is None:
        return Response(status=204)
    user = user_of(request)
    context = {"user": user, "visibilities": visibility.visibility_by_scan(user, [scan])}
    return Response(ScanDetailSerializer(scan, context=context).data)


class ScanView(APIView):
    @extend_schema(responses=ScanDetailSerializer)
    @requires(Permission.READ)
    def get(self, request: Request, id: int) -> Response:
        """One scan, with its slice scores and the decision in force."""
        scan = reviews.view(user_of(request), actor_of(request), id)
        return scan_response(request, scan)
