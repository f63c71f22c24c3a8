from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from triage.accounts.permissions import Permission
from triage.api.base import View, endpoint
from triage.operations.health import status


class StatusProblemSerializer(serializers.Serializer[Any]):
    fault = serializers.CharField()
    remedy = serializers.CharField()


class QueueLineSerializer(serializers.Serializer[Any]):
    priority = serializers.CharField(allow_null=True, help_text="For scoring: clinic or bulk")
    waiting = serializers.IntegerField(help_text="Of your sites, up to 100,000")
    oldest_seconds = serializers.IntegerField(allow_null=True)


class QueueSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    workers = serializers.IntegerField(help_text="How many are alive")
    is_stalled = serializers.BooleanField()
    lines = QueueLineSerializer(many=True)


class ProcessSerializer(serializers.Serializer[Any]):
    duties = serializers.ListField(child=serializers.CharField(), help_text="Queues, or scheduler")
    host = serializers.CharField()
    pid = serializers.IntegerField()
    version = serializers.CharField()
    is_alive = serializers.BooleanField()
    silent_seconds = serializers.IntegerField()
    free_bytes = serializers.IntegerField(allow_null=True)


class TimingSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="upload_to_ranked or scoring")
    priority = serializers.CharField()
    mean_seconds = serializers.FloatField()
    half_within_seconds = serializers.FloatField(allow_null=True)
    most_within_seconds = serializers.FloatField(allow_null=True, help_text="The 95th percentile")


class StatusSerializer(serializers.Serializer[Any]):
    is_well = serializers.BooleanField()
    problems = StatusProblemSerializer(many=True)
    parts = serializers.DictField(
        child=serializers.CharField(), help_text="ok, failing, not answering or not migrated"
    )
    free_bytes = serializers.IntegerField(allow_null=True)
    queues = QueueSerializer(many=True)
    schedulers = serializers.IntegerField(allow_null=True, help_text="How many are alive")
    processes = ProcessSerializer(many=True)
    failures = serializers.DictField(child=serializers.IntegerField(), help_text="In 24 hours")
    timings = TimingSerializer(many=True)


class StatusView(View):
    @endpoint(Permission.MONITOR, StatusSerializer)
    def get(self, request: Request) -> status.Status:
        """Workers, queues and the services that they need. It is 200 whether or not all is well."""
        return status.report(self.user)
