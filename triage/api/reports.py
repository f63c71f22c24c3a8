from typing import Any

from django.http import StreamingHttpResponse
from django.urls import URLPattern, path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from triage import audit
from triage.accounts.permissions import Permission, requires, scan_of, site_of
from triage.api.base import TextOrNull, View, endpoint, valid
from triage.api.errors import ProblemSerializer
from triage.api.programme import RangeQuery
from triage.models import Action
from triage.reports import audit_search, audit_trail, result_files, results
from triage.reports.catalogue import REPORTS
from triage.reports.download import content_type
from triage.reports.period import Period


class FileView(View):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The renderers serve only errors here, so "Accept: text/csv" must not be refused.
        return super().perform_content_negotiation(request, force=True)


class NumberQuery(serializers.Serializer[None]):
    number = audit_search.RowNumber(required=False, help_text="Of an earlier result")


class ResultSerializer(serializers.Serializer[None]):
    number = serializers.IntegerField(source="result.number")
    id = serializers.UUIDField(source="result.uuid")
    issued_at = serializers.DateTimeField(source="result.created_at")
    patient_id = TextOrNull(source="result.identifier")
    eye = TextOrNull(source="result.eye")
    conclusion = serializers.CharField()
    preliminary = serializers.BooleanField(source="result.is_preliminary")
    superseded = TextOrNull(help_text="Why it no longer holds, or null")


class ResultsView(View):
    @endpoint(Permission.READ, ResultSerializer, many=True)
    def get(self, request: Request, id: int) -> object:
        """The results that were issued for a scan, newest first."""
        scan = scan_of(request, id)
        audit.record_view_once(self.actor, Action.SCAN_VIEW, scan=scan)
        return results.history(self.user, scan)


def _described(name: str, query: type[serializers.Serializer[None]]) -> Any:
    file = (200, content_type(name).partition(";")[0])
    return extend_schema(
        operation_id=name.replace(".", "_").replace("-", "_"),
        parameters=[query],
        responses={file: OpenApiTypes.BINARY, 409: ProblemSerializer},
    )


def _audit_export(form: str) -> URLPattern:
    class Download(FileView):
        @_described(f"audit-export.{form}", audit_search.TrailQuery)  # type: ignore[untyped-decorator]
        @requires(Permission.AUDIT)
        def get(self, request: Request) -> StreamingHttpResponse:
            """The audit trail of your sites, oldest first; whole unless filtered."""
            filters = audit_search.parse(request.query_params)
            return audit_trail.for_user(self.user, self.actor, filters, form).response()

    name = "audit-export" if form == "csv" else f"audit-export.{form}"
    return path(f"audit/export.{form}", Download.as_view(), name=name)


def _result(form: str) -> URLPattern:
    class Download(FileView):
        @_described(f"result.{form}", NumberQuery)  # type: ignore[untyped-decorator]
        @requires(Permission.READ)
        def get(self, request: Request, id: int) -> StreamingHttpResponse:
            """The result for one eye. 409 while it is being read, or its identity is held."""
            scan = scan_of(request, id)
            chosen = valid(NumberQuery(data=request.query_params))
            return result_files.for_scan(self.actor, scan, form, **chosen).response()

    return path(f"scans/<int:id>/result.{form}", Download.as_view(), name=f"result.{form}")


def _report(name: str) -> URLPattern:
    class Download(FileView):
        @_described(f"report-{name}", RangeQuery)  # type: ignore[untyped-decorator]
        @requires(REPORTS[name].permission)
        def get(self, request: Request, site_id: int) -> StreamingHttpResponse:
            """A report for days in the site's time zone."""
            site, days = site_of(request, site_id), valid(RangeQuery(data=request.query_params))
            return REPORTS[name].make(self.actor, Period(site, **days)).response()

    return path(f"sites/<int:site_id>/reports/{name}", Download.as_view(), name=name)


urlpatterns = [
    path("scans/<int:id>/results/", ResultsView.as_view(), name="results"),
    *map(_audit_export, audit_trail.FORMATS),
    *map(_result, result_files.FORMATS),
    *map(_report, REPORTS),
]
