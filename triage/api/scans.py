from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage import reviews
from triage.access import Permission, requires, user_of
from triage.api.base import TextOrNull
from triage.api.reviews import ReviewSerializer
from triage.audit import actor_of
from triage.models import Scan


class ScanSerializer(serializers.ModelSerializer[Scan]):
    site = serializers.CharField(source="site.name")
    patient_id = TextOrNull(source="patient.identifier")
    identity_held = serializers.BooleanField(source="patient.held")
    eye = TextOrNull(help_text="R, L or null")
    device = TextOrNull()
    score = serializers.FloatField(source="score.value", allow_null=True)
    band = TextOrNull(help_text="flagged, borderline, low, ungradable, or null until scored")
    reason = TextOrNull(help_text="Why it is ungradable, or why scoring failed")
    reserved_until = serializers.DateTimeField(allow_null=True)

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
            "version",
            "reserved_until",
        )


class ScanDetailSerializer(ScanSerializer):
    known_label = TextOrNull()
    completeness = TextOrNull(help_text="uncounted or interrupted, if sent a file a slice")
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

    class Meta(ScanSerializer.Meta):
        fields = (
            *ScanSerializer.Meta.fields,
            "is_open",
            "known_label",
            "completeness",
            "superseded_by",
            "model",
            "threshold",
            "calibrated",
            "burden",
            "worst_slice",
            "slice_scores",
            "second_reading",
            "review",
            "readings",
        )

    @extend_schema_field(ReviewSerializer(allow_null=True))
    def get_review(self, scan: Scan) -> object:
        is_visible = scan.review in reviews.turn(self.context["reader"], scan).visible
        return ReviewSerializer(scan.review).data if is_visible else None

    @extend_schema_field(ReviewSerializer(many=True))
    def get_readings(self, scan: Scan) -> object:
        return ReviewSerializer(reviews.turn(self.context["reader"], scan).visible, many=True).data


def scan_response(request: Request, scan: Scan | None) -> Response:
    if scan is None:
        return Response(status=204)
    return Response(ScanDetailSerializer(scan, context={"reader": user_of(request)}).data)


class ScanView(APIView):
    @extend_schema(responses=ScanDetailSerializer)
    @requires(Permission.READ)
    def get(self, request: Request, id: int) -> Response:
        """One scan, with its slice scores and the decision in force."""
        scan = reviews.view(user_of(request), actor_of(request), id)
        return scan_response(request, scan)
