from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, stream_of
from triage.api.base import TextOrNull
from triage.api.errors import ProblemSerializer
from triage.audit import actor_of
from triage.feedback import drift, monitoring


class AlertSerializer(serializers.Serializer[Any]):
    stream = serializers.IntegerField(source="stream.pk")
    site = serializers.CharField(source="stream.site.name")
    device = TextOrNull(source="stream.device")
    kind = serializers.CharField(help_text="drift or new_device")
    message = serializers.CharField()


class SpreadSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    percentiles = serializers.ListField(
        child=serializers.FloatField(), help_text="The 5th, 25th, 50th, 75th and 95th"
    )


class PeriodSerializer(serializers.Serializer[Any]):
    start = serializers.DateField()
    scans = serializers.IntegerField()
    flagged = serializers.IntegerField()
    ungradable = serializers.IntegerField()
    confirmed = serializers.IntegerField()
    rejected = serializers.IntegerField()
    flag_rate = serializers.FloatField(allow_null=True)
    ungradable_rate = serializers.FloatField(allow_null=True)
    ppv = serializers.FloatField(allow_null=True)
    scores = SpreadSerializer(many=True)


class MonitoringSerializer(serializers.Serializer[Any]):
    drift = TextOrNull()
    periods = PeriodSerializer(many=True)


class MonitoringView(APIView):
    @extend_schema(responses=MonitoringSerializer)
    @requires(Permission.MONITOR)
    def get(self, request: Request, stream_id: int) -> Response:
        """Rates and scores by day, or by week once there are over 60 days."""
        stream = stream_of(request, stream_id)
        body = {"drift": stream.drift, "periods": monitoring.periods(stream)}
        return Response(MonitoringSerializer(body).data)


class AcceptDriftView(APIView):
    @extend_schema(request=None, responses={204: None, 409: ProblemSerializer})
    @requires(Permission.TUNE)
    def post(self, request: Request, stream_id: int) -> Response:
        """End a drift alert by making the recent scans the baseline."""
        drift.accept(actor_of(request), stream_of(request, stream_id))
        return Response(status=204)
