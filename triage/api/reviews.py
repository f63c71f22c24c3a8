from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage import reviews
from triage.access import Permission, requires, user_of
from triage.api.base import TextOrNull, valid
from triage.api.errors import ProblemSerializer
from triage.audit import actor_of
from triage.models import Review


class DecisionSerializer(serializers.ModelSerializer[Review]):
    version = serializers.IntegerField(
        required=False, allow_null=True, help_text="The scan's version as you saw it"
    )

    second_reading = serializers.BooleanField(
        default=False, help_text="Decide, blind, on a scan that waits for a second reader"
    )

    class Meta:
        model = Review
        fields = ("decision", "outcome", "note", "version", "second_reading")


class ReviewSerializer(serializers.ModelSerializer[Review]):
    reader = serializers.CharField(source="reader.username")
    outcome = TextOrNull()
    score = serializers.FloatField(source="score.value", allow_null=True)
    model = serializers.CharField(source="score.model.digest", allow_null=True)
    threshold = serializers.FloatField(source="threshold.flagged", allow_null=True)
    band = TextOrNull()

    class Meta:
        model = Review
        fields = (
            "id",
            "scan",
            "reader",
            "stage",
            "decision",
            "outcome",
            "note",
            "amends",
            "created_at",
            "score",
            "model",
            "threshold",
            "band",
        )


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
