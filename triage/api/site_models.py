import math
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from triage.accounts.permissions import Permission, site_of
from triage.api.base import TextOrNull, View, endpoint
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


class ModelsView(View):
    @endpoint(Permission.MONITOR, OverviewSerializer, many=True)
    def get(self, request: Request) -> list[model_activation.Overview]:
        """Each site's active model, those that it can activate, and its latest learning runs."""
        return list(map(model_activation.overview, self.user.sites.order_by("name")))


class LearnView(View):
    @endpoint(Permission.TUNE, RunSerializer, status=202, takes=StartSerializer)
    def post(self, request: Request, site_id: int) -> LearningRun:
        """Start learning from the site's decisions."""
        site = site_of(request, site_id)
        return model_activation.start_learning(self.user, self.actor, site, **self.given())


class CancelView(View):
    @endpoint(Permission.TUNE, RunSerializer)
    def post(self, request: Request, site_id: int, run_id: int) -> LearningRun:
        """Cancel a learning run."""
        return model_activation.cancel(self.actor, site_of(request, site_id), run_id)


class ActivateView(View):
    @endpoint(Permission.TUNE, ModelSerializer, takes=ActivateModelSerializer)
    def post(self, request: Request, site_id: int) -> ScoringModel:
        """Score the site's scans with another model, and score its open scans again."""
        site, fields = site_of(request, site_id), self.given()
        return model_activation.activate(self.actor, site, fields.pop("model"), **fields)
