from datetime import datetime

from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage import audit
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, user_of
from triage.api.base import next_url, valid
from triage.api.monitoring import AlertSerializer
from triage.api.scans import ScanDetailSerializer, ScanSerializer, scan_response
from triage.feedback import drift
from triage.models import Scan
from triage.worklist import filters, listing, reservations
from triage.worklist.filters import FilterQuery, WorklistFilter


class WorklistQuery(serializers.Serializer[None]):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)
    after = serializers.CharField(required=False, help_text="Set by `next`")


class NextSerializer(serializers.Serializer[None]):
    after = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=1,
        max_value=2**62,
        help_text="The scan that you have open",
    )


class SearchSerializer(serializers.Serializer[None]):
    text = serializers.CharField(max_length=filters.LONGEST_SEARCH)


class FoundSerializer(serializers.Serializer[object]):
    patients = serializers.IntegerField()
    worklist = serializers.URLField(allow_null=True, help_text="Their open scans")


class ListedScanSerializer(ScanSerializer):
    due_at = serializers.SerializerMethodField(help_text="Null while the model is hidden")

    class Meta(ScanSerializer.Meta):
        fields = (*ScanSerializer.Meta.fields, "due_at")

    def get_due_at(self, scan: Scan) -> datetime | None:
        return None if self.get_model_hidden(scan) else self.context["deadlines"][scan.pk]


class UploadCountsSerializer(serializers.Serializer[None]):
    waiting = serializers.IntegerField()
    needing_attention = serializers.IntegerField()


class WorklistSerializer(serializers.Serializer[object]):
    results = ListedScanSerializer(many=True)
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="Up to 1,000 each")
    next = serializers.URLField(allow_null=True)
    uploads = UploadCountsSerializer(help_text="Uploads that may hold eyes not listed here")
    alerts = AlertSerializer(many=True)
    second_readings = serializers.IntegerField(
        help_text="Closed, rejected flags that you could read second"
    )


class WorklistView(APIView):
    @extend_schema(parameters=[WorklistQuery, FilterQuery], responses=WorklistSerializer)
    @requires(Permission.READ)
    def get(self, request: Request) -> Response:
        """Open scans of every band, in reading order."""
        user = permissions.with_sites(user_of(request))
        query = valid(WorklistQuery(data=request.query_params))
        wanted, actor = WorklistFilter.parse(request.query_params), audit.actor_of(request)
        listed = listing.view(user, actor, wanted, query["limit"], query.get("after"))
        page = listed.page
        body = vars(listed) | {
            "results": page.scans,
            "counts": page.counts,
            "next": next_url(request, "after", page.next_after),
            "alerts": drift.alerts(permissions.streams(user)),
        }
        context = {"visibilities": page.visibilities, "deadlines": page.deadlines}
        return Response(WorklistSerializer(body, context=context).data)


class SearchView(APIView):
    @extend_schema(request=SearchSerializer, responses=FoundSerializer)
    @requires(Permission.READ)
    def post(self, request: Request) -> Response:
        """Find patients by the start of an id or name. A POST, so that no log holds the text."""
        text = valid(SearchSerializer(data=request.data))["text"]
        found = filters.search(user_of(request), audit.actor_of(request), text)
        path = reverse("api:worklist", query={"patients": filters.of_patients(found)})
        url = request.build_absolute_uri(path) if found else None
        return Response({"patients": len(found), "worklist": url})


class NextView(APIView):
    @extend_schema(
        parameters=[FilterQuery],
        request=NextSerializer,
        responses={200: ScanDetailSerializer, 204: None},
    )
    @requires(Permission.READ)
    def post(self, request: Request) -> Response:
        """Reserve the first scan that no one else is reading; 204 if there is none."""
        after = valid(NextSerializer(data=request.data)).get("after")
        wanted = WorklistFilter.parse(request.query_params)
        scan = reservations.reserve_next(user_of(request), audit.actor_of(request), wanted, after)
        return scan_response(request, scan)


class SecondReadingView(APIView):
    @extend_schema(request=None, responses={200: ScanDetailSerializer, 204: None})
    @requires(Permission.READ)
    def post(self, request: Request) -> Response:
        """Reserve a scan for a blind second reading; 204 if none waits for you."""
        scan = reservations.reserve_second_reading(user_of(request), audit.actor_of(request))
        return scan_response(request, scan)
