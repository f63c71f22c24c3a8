from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage import access, audit, drift, sight, worklist
from triage.access import Permission, requires, user_of
from triage.api.base import next_url, valid
from triage.api.monitoring import AlertSerializer
from triage.api.scans import ScanDetailSerializer, ScanSerializer, scan_response
from triage.models import Action


class WorklistQuery(serializers.Serializer[None]):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)
    after = serializers.CharField(required=False, help_text="Set by `next`")


class UploadCountsSerializer(serializers.Serializer[None]):
    waiting = serializers.IntegerField()
    needing_attention = serializers.IntegerField()


class WorklistSerializer(serializers.Serializer[object]):
    results = ScanSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    uploads = UploadCountsSerializer(help_text="Uploads that may hold eyes not listed here")
    alerts = AlertSerializer(many=True)
    second_readings = serializers.IntegerField(help_text="Scans that you could read second")


class WorklistView(APIView):
    @extend_schema(parameters=[WorklistQuery], responses=WorklistSerializer)
    @requires(Permission.READ)
    def get(self, request: Request) -> Response:
        """Open scans of every band, in reading order."""
        user, query = user_of(request), valid(WorklistQuery(data=request.query_params))
        # Counted first: an upload that finishes meanwhile then shows twice, rather than never.
        uploads = worklist.upload_counts(user)
        page = worklist.page(user, query["limit"], query.get("after"))
        audit.record_sitting(audit.actor_of(request), Action.WORKLIST_VIEW)
        following = next_url(request, "after", page.next_after)
        body = {
            "results": page.scans,
            "next": following,
            "uploads": uploads,
            "alerts": drift.alerts(access.streams(user)),
            "second_readings": worklist.second_readings(user),
        }
        return Response(
            WorklistSerializer(body, context={"sights": sight.sights(user, page.scans)}).data
        )


class NextView(APIView):
    @extend_schema(request=None, responses={200: ScanDetailSerializer, 204: None})
    @requires(Permission.READ)
    def post(self, request: Request) -> Response:
        """Reserve the first scan that no one else is reading; 204 if there is none."""
        scan = worklist.reserve_next(
            user_of(request), audit.actor_of(request), request.data.get("after")
        )
        return scan_response(request, scan)


class SecondReadingView(APIView):
    @extend_schema(request=None, responses={200: ScanDetailSerializer, 204: None})
    @requires(Permission.READ)
    def post(self, request: Request) -> Response:
        """Reserve a scan for a blind second reading; 204 if none waits for you."""
        scan = worklist.reserve_second_reading(user_of(request), audit.actor_of(request))
        return scan_response(request, scan)
