from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, site_of, user_of
from triage.api.base import BeforeQuery, TextOrNull, next_url, valid
from triage.api.errors import ProblemSerializer
from triage.api.scans import ScanSerializer
from triage.audit import actor_of
from triage.core import versions
from triage.feedback import auto_close_approval
from triage.feedback.auto_close_check import SensitivityCheck
from triage.grading import policy_changes
from triage.models import Workflow
from triage.worklist import policy, visibility


class SettingsSerializer(serializers.ModelSerializer[Workflow]):
    time_zone = serializers.CharField(required=False)
    version = serializers.CharField(
        required=False, help_text="The version that you read. 409 if stale"
    )

    class Meta:
        model = Workflow
        fields: tuple[str, ...] = (*policy_changes.SETTINGS, "time_zone", "version")


class WorkflowSerializer(SettingsSerializer):
    time_zone = serializers.CharField(source="site.zone.key")
    suspension = TextOrNull()
    version = serializers.SerializerMethodField()  # type: ignore[assignment]
    closing_version = serializers.SerializerMethodField()

    class Meta(SettingsSerializer.Meta):
        fields = (
            "site",
            *SettingsSerializer.Meta.fields,
            "closes_low",
            "suspension",
            "cleared",
            "closing_version",
        )

    def get_version(self, workflow: Workflow) -> str:
        return versions.of(policy_changes.settings_of(workflow))

    def get_closing_version(self, workflow: Workflow) -> str:
        return versions.of(policy_changes.closing_of(workflow))


class ClearanceSerializer(serializers.Serializer[SensitivityCheck]):
    stream = serializers.IntegerField(source="stream.pk")
    abnormal = serializers.IntegerField()
    missed = serializers.IntegerField()
    lower_bound = serializers.FloatField(help_text="One-sided, 95%")
    target = serializers.FloatField()
    obstacle = serializers.CharField(allow_null=True)


class ClosingSerializer(serializers.Serializer[None]):
    allow = serializers.BooleanField()
    version = serializers.CharField(required=False, help_text="The `closing_version` that you saw")


class ClosedSerializer(serializers.Serializer[object]):
    results = ScanSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class ReopenSerializer(serializers.Serializer[None]):
    scans = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62),
        min_length=1,
        max_length=500,
        allow_null=True,
        help_text="Null for all",
    )


class ReopenedSerializer(serializers.Serializer[object]):
    reopened = serializers.IntegerField()


class WorkflowsView(APIView):
    @extend_schema(responses=WorkflowSerializer(many=True))
    @requires(Permission.MONITOR)
    def get(self, request: Request) -> Response:
        """The workflow settings of each of your sites."""
        sites = user_of(request).sites.order_by("pk").values_list("pk", flat=True)
        return Response(WorkflowSerializer([*policy.of_sites(sites).values()], many=True).data)


class WorkflowView(APIView):
    @extend_schema(
        request=SettingsSerializer, responses={200: WorkflowSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.TUNE)
    def post(self, request: Request, site_id: int) -> Response:
        """Change the settings that are given, and keep the rest."""
        site = site_of(request, site_id)
        settings = valid(SettingsSerializer(data=request.data, partial=True))
        workflow = policy_changes.change(actor_of(request), site, **settings)
        return Response(WorkflowSerializer(workflow).data)


class ClosingView(APIView):
    @extend_schema(responses=ClearanceSerializer(many=True))
    @requires(Permission.MONITOR)
    def get(self, request: Request, site_id: int) -> Response:
        """Measure whether each stream's low scans could close unread."""
        measured = auto_close_approval.clearances(site_of(request, site_id))
        return Response([ClearanceSerializer(one).data for one in measured])

    @extend_schema(
        request=ClosingSerializer, responses={200: WorkflowSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.TUNE)
    def post(self, request: Request, site_id: int) -> Response:
        """Allow or stop closing low scans unread."""
        site = site_of(request, site_id)
        fields = valid(ClosingSerializer(data=request.data))
        change = auto_close_approval.allow if fields["allow"] else auto_close_approval.stop
        workflow = change(actor_of(request), site, fields.get("version"))
        return Response(WorkflowSerializer(workflow).data)


class ClosedView(APIView):
    @extend_schema(parameters=[BeforeQuery], responses=ClosedSerializer)
    @requires(Permission.ARBITRATE)
    def get(self, request: Request, site_id: int) -> Response:
        """Scans that closed unread, newest first."""
        site = site_of(request, site_id)
        before = valid(BeforeQuery(data=request.query_params)).get("before")
        scans, older = auto_close_approval.closed_unread(actor_of(request), site, before)
        body = {"results": scans, "next": next_url(request, "before", older)}
        context = {"visibilities": visibility.visibility_by_scan(user_of(request), scans)}
        return Response(ClosedSerializer(body, context=context).data)


class ReopenView(APIView):
    @extend_schema(
        request=ReopenSerializer, responses={200: ReopenedSerializer, 409: ProblemSerializer}
    )
    @requires(Permission.ARBITRATE)
    def post(self, request: Request, site_id: int) -> Response:
        """Put scans that closed unread on the worklist."""
        site = site_of(request, site_id)
        scans = valid(ReopenSerializer(data=request.data))["scans"]
        return Response({"reopened": auto_close_approval.reopen(actor_of(request), site, scans)})
