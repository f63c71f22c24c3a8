from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from triage.accounts.permissions import Permission, stream_of
from triage.api.base import TextOrNull, View, endpoint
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


class MonitoringView(View):
    @endpoint(Permission.MONITOR, MonitoringSerializer)
    def get(self, request: Request, stream_id: int) -> dict[str, object]:
        """Rates and scores by day, or by week once there are over 60 days."""
        stream = stream_of(request, stream_id)
        return {"drift": stream.drift, "periods": monitoring.periods(stream)}


class AcceptDriftView(View):
    @endpoint(Permission.TUNE)
    def post(self, request: Request, stream_id: int) -> None:
        """End a drift alert by making the recent scans the baseline."""
        drift.accept(self.actor, stream_of(request, stream_id))
