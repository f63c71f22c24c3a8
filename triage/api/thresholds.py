from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scoring.thresholds import Rule
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, stream_of, user_of
from triage.api.base import TextOrNull, valid
from triage.api.errors import ProblemSerializer
from triage.audit import actor_of
from triage.feedback import proposals, thresholds
from triage.feedback.proposals import Targets
from triage.models import Proposal, Threshold


class AimsSerializer(serializers.Serializer[None]):
    rule = serializers.ChoiceField([rule.value for rule in Rule], default=Rule.PPV.value)
    target_ppv = serializers.FloatField(default=Targets.target_ppv)
    target_sensitivity = serializers.FloatField(default=Targets.target_sensitivity)


class ThresholdSerializer(serializers.ModelSerializer[Threshold]):
    model = serializers.CharField(source="model.digest")
    calibrated = serializers.BooleanField(source="is_calibrated")

    class Meta:
        model = Threshold
        fields = (
            "id",
            "model",
            "flagged",
            "borderline",
            "calibrated",
            "proposal",
            "undoes",
            "created_at",
        )


class ProposalSerializer(serializers.ModelSerializer[Proposal]):
    explanation = TextOrNull()

    class Meta:
        model = Proposal
        exclude = ("stream", "requested_by", "last_scan_ref")


class StreamSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="stream.pk")
    site = serializers.CharField(source="stream.site.name")
    device = TextOrNull(source="stream.device")
    kind = serializers.CharField(source="stream.kind", help_text="bscan or volume")
    threshold = ThresholdSerializer()
    is_proposal_open = serializers.BooleanField()


class StandingSerializer(StreamSerializer):
    proposal = ProposalSerializer(allow_null=True)
    oldest_unread = serializers.IntegerField(allow_null=True, help_text="Figures stop at this scan")
    history = ThresholdSerializer(many=True)


class ActivateThresholdSerializer(serializers.Serializer[None]):
    proposal = serializers.IntegerField()


class RollBackSerializer(serializers.Serializer[None]):
    threshold = serializers.IntegerField(help_text="The one in force, as you saw it")


class StreamsView(APIView):
    @extend_schema(operation_id="streams_list", responses=StreamSerializer(many=True))
    @requires(Permission.MONITOR)
    def get(self, request: Request) -> Response:
        """Each site, device and kind of scan, with its thresholds."""
        standings = list(map(thresholds.threshold_status, permissions.streams(user_of(request))))
        return Response(StreamSerializer(standings, many=True).data)


class StreamView(APIView):
    @extend_schema(responses=StandingSerializer)
    @requires(Permission.MONITOR)
    def get(self, request: Request, stream_id: int) -> Response:
        """The thresholds in force, their history and the newest proposal."""
        return Response(
            StandingSerializer(thresholds.threshold_status(stream_of(request, stream_id))).data
        )


class ProposeView(APIView):
    @extend_schema(request=AimsSerializer, responses={201: ProposalSerializer})
    @requires(Permission.TUNE)
    def post(self, request: Request, stream_id: int) -> Response:
        """Work out thresholds from the decisions so far. They are not yet in force."""
        stream, aims = stream_of(request, stream_id), valid(AimsSerializer(data=request.data))
        proposal = proposals.propose(actor_of(request), stream, Targets(**aims))
        return Response(ProposalSerializer(proposal).data, status=201)


class ActivateView(APIView):
    @extend_schema(
        request=ActivateThresholdSerializer,
        responses={201: ThresholdSerializer, 409: ProblemSerializer},
    )
    @requires(Permission.TUNE)
    def post(self, request: Request, stream_id: int) -> Response:
        """Put a proposal in force, and band the open scans again."""
        stream = stream_of(request, stream_id)
        chosen = valid(ActivateThresholdSerializer(data=request.data))["proposal"]
        threshold = thresholds.activate(actor_of(request), stream, chosen)
        return Response(ThresholdSerializer(threshold).data, status=201)


class RollBackView(APIView):
    @extend_schema(
        request=RollBackSerializer, responses={201: ThresholdSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.TUNE)
    def post(self, request: Request, stream_id: int) -> Response:
        """Restore the thresholds that the present ones replaced."""
        stream = stream_of(request, stream_id)
        seen = valid(RollBackSerializer(data=request.data))["threshold"]
        threshold = thresholds.roll_back(actor_of(request), stream, seen)
        return Response(ThresholdSerializer(threshold).data, status=201)
