import math
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, site_of, user_of
from triage.api.base import TextOrNull, valid
from triage.api.errors import ProblemSerializer
from triage.audit import actor_of
from triage.feedback import model_activation
from triage.models import LearningRun, ScoringModel


class ModelSerializer(serializers.ModelSerializer[ScoringModel]):
    class Meta:
        model = ScoringModel
        fields = ("digest", "name")


class RunSerializer(serializers.ModelSerializer[LearningRun]):
    stage = TextOrNull()
    message = TextOrNull()
    candidate = ModelSerializer(allow_null=True)
    compared_with = ModelSerializer(allow_null=True)

    class Meta:
        model = LearningRun
        exclude = ("site", "started_by", "attempts", "due_at", "holder")


class OverviewSerializer(serializers.Serializer[Any]):
    site_id = serializers.IntegerField(source="site.pk")
    site = serializers.CharField(source="site.name")
    active = ModelSerializer()
    version = serializers.CharField()
    offered = ModelSerializer(many=True)
    rescoring = serializers.IntegerField(help_text="Open scans still to be scored again")
    runs = RunSerializer(many=True)


class StartSerializer(serializers.Serializer[None]):
    effort = serializers.FloatField(
        min_value=0.01, max_value=10, default=1, help_text="Scales the training steps"
    )

    def validate_effort(self, effort: float) -> float:
        if math.isnan(effort):
            raise serializers.ValidationError("A number is required.")
        return effort


class ActivateModelSerializer(serializers.Serializer[None]):
    model = serializers.CharField(help_text="The digest of a model in `offered`")
    version = serializers.CharField(
        required=False, help_text="The version that you read. 409 if stale"
    )


class ModelsView(APIView):
    @extend_schema(responses=OverviewSerializer(many=True))
    @requires(Permission.MONITOR)
    def get(self, request: Request) -> Response:
        """Each site's active model, those that it can activate, and its latest learning runs."""
        overviews = list(map(model_activation.overview, user_of(request).sites.order_by("name")))
        return Response(OverviewSerializer(overviews, many=True).data)


class LearnView(APIView):
    @extend_schema(request=StartSerializer, responses={202: RunSerializer, 409: ProblemSerializer})
    @requires(Permission.TUNE)
    def post(self, request: Request, site_id: int) -> Response:
        """Start learning from the site's decisions."""
        site, options = site_of(request, site_id), valid(StartSerializer(data=request.data))
        run = model_activation.start_learning(user_of(request), actor_of(request), site, **options)
        return Response(RunSerializer(run).data, status=202)


class CancelView(APIView):
    @extend_schema(request=None, responses={200: RunSerializer, 409: ProblemSerializer})
    @requires(Permission.TUNE)
    def post(self, request: Request, site_id: int, run_id: int) -> Response:
        """Cancel a learning run."""
        run = model_activation.cancel(actor_of(request), site_of(request, site_id), run_id)
        return Response(RunSerializer(run).data)


class ActivateView(APIView):
    @extend_schema(
        request=ActivateModelSerializer, responses={200: ModelSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.TUNE)
    def post(self, request: Request, site_id: int) -> Response:
        """Score the site's scans with another model, and score its open scans again."""
        site = site_of(request, site_id)
        fields = valid(ActivateModelSerializer(data=request.data))
        model = model_activation.activate(actor_of(request), site, fields.pop("model"), **fields)
        return Response(ModelSerializer(model).data)
