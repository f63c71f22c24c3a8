from django.http import FileResponse
from django.urls import path, reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, site_of, user_of
from triage.api.base import TextOrNull, valid
from triage.api.errors import ProblemSerializer
from triage.api.programme import RangeQuery
from triage.api.reports import FileView
from triage.audit import actor_of
from triage.models import Export
from triage.reports import export_requests
from triage.reports.catalogue import REPORTS
from triage.reports.period import Period


class OrderSerializer(RangeQuery):
    report = serializers.ChoiceField(list(REPORTS))


class ExportSerializer(serializers.ModelSerializer[Export]):
    message = TextOrNull(help_text="Why there is no file")

    class Meta:
        model = Export
        fields = (
            *("id", "site", "report", "since", "until", "created_at"),
            *("state", "size", "message"),
        )


class SiteExportsView(APIView):
    @extend_schema(responses=ExportSerializer(many=True))
    @requires(Permission.MONITOR)
    def get(self, request: Request, site_id: int) -> Response:
        """Your latest exports for a site, newest first."""
        own = export_requests.latest(user_of(request), site_of(request, site_id))
        return Response(ExportSerializer(own, many=True).data)

    @extend_schema(
        request=OrderSerializer, responses={202: ExportSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.MONITOR)
    def post(self, request: Request, site_id: int) -> Response:
        """Order a report, which a worker makes. Poll `Location` for its state."""
        site, fields = site_of(request, site_id), valid(OrderSerializer(data=request.data))
        report = fields.pop("report")
        export = export_requests.order(
            user_of(request), actor_of(request), report, Period(site, **fields)
        )
        location = reverse("api:export", args=[export.pk])
        return Response(ExportSerializer(export).data, status=202, headers={"Location": location})


class ExportView(APIView):
    @extend_schema(responses=ExportSerializer)
    @requires(Permission.MONITOR)
    def get(self, request: Request, export_id: int) -> Response:
        """One of your exports."""
        (export,) = export_requests.up_to_date([export_requests.find(user_of(request), export_id)])
        return Response(ExportSerializer(export).data)


class ExportFileView(FileView):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY, 409: ProblemSerializer})
    @requires(Permission.MONITOR)
    def get(self, request: Request, export_id: int) -> FileResponse:
        """The file of an export that is done. 409 once an eye in it has changed."""
        return export_requests.collect(
            actor_of(request), export_requests.find(user_of(request), export_id)
        )


class RemoveExportView(APIView):
    @extend_schema(request=None, responses={204: None})
    @requires(Permission.MONITOR)
    def post(self, request: Request, export_id: int) -> Response:
        """Cancel an export, or delete its file."""
        export_requests.remove(actor_of(request), export_requests.find(user_of(request), export_id))
        return Response(status=204)


urlpatterns = [
    path("sites/<int:site_id>/exports/", SiteExportsView.as_view(), name="exports"),
    path("exports/<int:export_id>/", ExportView.as_view(), name="export"),
    path("exports/<int:export_id>/file/", ExportFileView.as_view(), name="export-file"),
    path("exports/<int:export_id>/remove/", RemoveExportView.as_view(), name="remove-export"),
]
