from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from triage import reports
from triage.access import Permission, requires, user_of
from triage.api.base import valid
from triage.audit import actor_of
from triage.models import Action

ACTION_GROUPS = sorted({action.partition(".")[0] for action in Action})


class ExportQuery(serializers.Serializer[None]):
    since = serializers.DateField(required=False, allow_null=True)
    until = serializers.DateField(required=False, allow_null=True, help_text="Inclusive")
    action = serializers.ChoiceField([*ACTION_GROUPS, *Action.values], required=False)

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("since") and fields.get("until") and fields["since"] > fields["until"]:
            raise serializers.ValidationError("`since` is after `until`.")
        return fields


class AuditExportView(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The renderers serve only errors here, so "Accept: text/csv" must not be refused.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(parameters=[ExportQuery], responses={(200, "text/csv"): str})
    @requires(Permission.AUDIT)
    def get(self, request: Request) -> StreamingHttpResponse:
        """The audit trail of your sites, oldest first; whole unless filtered."""
        filters = valid(ExportQuery(data=request.query_params))
        return StreamingHttpResponse(
            reports.export_audit(user_of(request), actor_of(request), **filters),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": 'attachment; filename="audit.csv"'},
        )
