from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from scoring.thresholds import Rule
from triage.accounts import permissions
from triage.accounts.permissions import Permission, stream_of
from triage.api.base import TextOrNull, View, endpoint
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


class StreamsView(View):
    @endpoint(Permission.MONITOR, StreamSerializer, many=True, name="streams_list")
    def get(self, request: Request) -> list[thresholds.ThresholdStatus]:
        """Each site, device and kind of scan, with its thresholds."""
        return list(map(thresholds.threshold_status, permissions.streams(self.user)))


class StreamView(View):
    @endpoint(Permission.MONITOR, StandingSerializer)
    def get(self, request: Request, stream_id: int) -> thresholds.ThresholdStatus:
        """The thresholds in force, their history and the newest proposal."""
        return thresholds.threshold_status(stream_of(request, stream_id))


class ProposeView(View):
    @endpoint(Permission.TUNE, ProposalSerializer, status=201, takes=AimsSerializer, errors=())
    def post(self, request: Request, stream_id: int) -> Proposal:
        """Work out thresholds from the decisions so far. They are not yet in force."""
        return proposals.propose(self.actor, stream_of(request, stream_id), Targets(**self.given()))


class ActivateView(View):
    @endpoint(Permission.TUNE, ThresholdSerializer, status=201, takes=ActivateThresholdSerializer)
    def post(self, request: Request, stream_id: int) -> Threshold:
        """Put a proposal in force, and band the open scans again."""
        stream = stream_of(request, stream_id)
        return thresholds.activate(self.actor, stream, self.given()["proposal"])


class RollBackView(View):
    @endpoint(Permission.TUNE, ThresholdSerializer, status=201, takes=RollBackSerializer)
    def post(self, request: Request, stream_id: int) -> Threshold:
        """Restore the thresholds that the present ones replaced."""
        stream = stream_of(request, stream_id)
        return thresholds.roll_back(self.actor, stream, self.given()["threshold"])
