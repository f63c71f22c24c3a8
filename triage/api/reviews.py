from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, user_of
from triage.api.base import TextOrNull, valid
from triage.api.errors import ProblemSerializer
from triage.api.marks import MarkSerializer
from triage.audit import actor_of
from triage.grading import reviews
from triage.models import Review

LONGEST_READING_SECONDS = 3600


class DecisionSerializer(serializers.ModelSerializer[Review]):
    version = serializers.IntegerField(
        required=False, allow_null=True, help_text="The scan's version as you saw it"
    )

    second_reading = serializers.BooleanField(
        default=False, help_text="Decide, blind, on a scan that waits for a second reader"
    )

    overrule = serializers.BooleanField(
        default=False, help_text="As a senior, replace another's final decision. Needs a note"
    )

    marks = MarkSerializer(many=True, required=False)
    seconds = serializers.FloatField(
        min_value=0, required=False, allow_null=True, help_text="Reading time"
    )

    class Meta:
        model = Review
        fields = (
            *("decision", "outcome", "reason", "note"),
            *("version", "second_reading", "overrule", "marks", "seconds"),
        )

    def validate_seconds(self, seconds: float | None) -> float | None:
        """Drop the time of a page that was left open, rather than refuse the decision."""
        return seconds if seconds is not None and seconds <= LONGEST_READING_SECONDS else None


class ReviewSerializer(serializers.ModelSerializer[Review]):
    reader = serializers.CharField(source="reader.username")
    outcome = TextOrNull()
    reason = TextOrNull()
    score = serializers.FloatField(source="score.value", allow_null=True)
    model = serializers.CharField(source="score.model.digest", allow_null=True)
    threshold = serializers.FloatField(source="threshold.flagged", allow_null=True)
    band = TextOrNull()
    marks = MarkSerializer(many=True)

    class Meta:
        model = Review
        fields = (
            "id",
            "scan",
            "reader",
            "stage",
            "decision",
            "outcome",
            "reason",
            "note",
            "marks",
            "seconds",
            "saw_model",
            "amends",
            "created_at",
            "score",
            "model",
            "threshold",
            "band",
        )

    def to_representation(self, review: Review) -> dict[str, Any]:
        opinion = () if self.context.get("sees_model", True) else ("score", "band")
        return super().to_representation(review) | dict.fromkeys(opinion)


class ReviewsView(APIView):
    @extend_schema(
        request=DecisionSerializer, responses={201: ReviewSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.READ)
    def post(self, request: Request, id: int) -> Response:
        """Decide on a scan, or amend your own decision."""
        fields = valid(DecisionSerializer(data=request.data))
        review = reviews.decide(user_of(request), actor_of(request), id, **fields)
        return Response(ReviewSerializer(review).data, status=201)
