from django.http import FileResponse
from django.urls import path, reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from triage.accounts.permissions import Permission, requires, site_of
from triage.api.base import TextOrNull, View, endpoint
from triage.api.errors import ProblemSerializer
from triage.api.programme import RangeQuery
from triage.api.reports import FileView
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


class SiteExportsView(View):
    @endpoint(Permission.MONITOR, ExportSerializer, many=True)
    def get(self, request: Request, site_id: int) -> list[Export]:
        """Your latest exports for a site, newest first."""
        return export_requests.latest(self.user, site_of(request, site_id))

    @endpoint(Permission.MONITOR, ExportSerializer, status=202, takes=OrderSerializer)
    def post(self, request: Request, site_id: int) -> Export:
        """Order a report, which a worker makes. Poll `Location` for its state."""
        site, fields = site_of(request, site_id), self.given()
        report = fields.pop("report")
        export = export_requests.order(self.user, self.actor, report, Period(site, **fields))
        self.headers["Location"] = reverse("api:export", args=[export.pk])
        return export


class ExportView(View):
    @endpoint(Permission.MONITOR, ExportSerializer)
    def get(self, request: Request, export_id: int) -> Export:
        """One of your exports."""
        return export_requests.up_to_date([export_requests.find(self.user, export_id)])[0]


class ExportFileView(FileView):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY, 409: ProblemSerializer})
    @requires(Permission.MONITOR)
    def get(self, request: Request, export_id: int) -> FileResponse:
        """The file of an export that is done. 409 once an eye in it has changed."""
        return export_requests.collect(self.actor, export_requests.find(self.user, export_id))


class RemoveExportView(View):
    @endpoint(Permission.MONITOR, errors=())
    def post(self, request: Request, export_id: int) -> None:
        """Cancel an export, or delete its file."""
        export_requests.remove(self.actor, export_requests.find(self.user, export_id))


urlpatterns = [
    path("sites/<int:site_id>/exports/", SiteExportsView.as_view(), name="exports"),
    path("exports/<int:export_id>/", ExportView.as_view(), name="export"),
    path("exports/<int:export_id>/file/", ExportFileView.as_view(), name="export-file"),
    path("exports/<int:export_id>/remove/", RemoveExportView.as_view(), name="remove-export"),
]
