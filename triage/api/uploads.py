from django.urls import reverse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scoring.errors import InputError
from triage import audit
from triage.accounts import users
from triage.accounts.permissions import Permission, requires, scan_of, upload_of, user_of
from triage.api.base import BeforeQuery, TextOrNull, next_url, valid
from triage.api.errors import ProblemSerializer
from triage.core import paging
from triage.intake import retakes, uploads
from triage.intake.manifests.upload import manifest_options
from triage.models import Action, ItemResult, Upload


class NewUploadSerializer(serializers.Serializer[None]):
    file = serializers.FileField()
    patient_id = serializers.CharField(
        default="", allow_blank=True, max_length=128, help_text="Overrides the file's own"
    )
    site = serializers.CharField(default="", allow_blank=True, help_text="If you have several")
    each_image = serializers.BooleanField(
        default=False, help_text="Each image in a zip is a scan of its own"
    )
    manifest = serializers.FileField(required=False, help_text="CSV or XLSX")
    bulk = serializers.BooleanField(default=False, help_text="Wait behind the clinic's uploads")


class UploadItemSerializer(serializers.Serializer[retakes.Listed]):
    name = serializers.CharField(source="item.name")
    result = serializers.ChoiceField(ItemResult.choices, source="item.result")
    scan = serializers.IntegerField(source="item.scan_id", allow_null=True)
    message = TextOrNull(source="item.message")
    conflicts = serializers.BooleanField(source="item.conflicts")
    quality = serializers.ChoiceField(
        retakes.Quality.choices,
        source="advice.quality",
        allow_null=True,
        help_text="Whether the scan must be taken or sent again. Ask again while it is pending",
    )
    quality_reason = TextOrNull(source="advice.reason")
    slices = serializers.IntegerField(source="item.scan.slices", allow_null=True)
    completeness = TextOrNull(
        source="item.scan.completeness", help_text="Set if the count of slices is not confirmed"
    )


class UploadSerializer(serializers.ModelSerializer[Upload]):
    site = serializers.CharField(source="site.name")
    error = TextOrNull()
    warning = TextOrNull()
    items = UploadItemSerializer(source="advised_items", many=True, default=list)

    class Meta:
        model = Upload
        fields = (
            "id",
            "site",
            "file_name",
            "checksum",
            "size",
            "received_at",
            "state",
            "error",
            "warning",
            "needs_attention",
            "items",
        )


class UploadsQuery(BeforeQuery):
    needs_attention = serializers.BooleanField(default=False)


class UploadPageSerializer(serializers.Serializer[object]):
    results = UploadSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class UploadsView(APIView):
    parser_classes = (MultiPartParser,)

    @extend_schema(
        operation_id="uploads_list", parameters=[UploadsQuery], responses=UploadPageSerializer
    )
    @requires(Permission.SEE_UPLOADS)
    def get(self, request: Request) -> Response:
        """Uploads, newest first, with the outcome of each."""
        query = valid(UploadsQuery(data=request.query_params))
        listed = uploads.listed(user_of(request), needs_attention=query["needs_attention"])
        page, before = paging.newest(listed, query.get("before"))
        retakes.attach(user_of(request), page)
        audit.record_view_once(audit.actor_of(request), Action.UPLOAD_VIEW)
        body = {"results": page, "next": next_url(request, "before", before)}
        return Response(UploadPageSerializer(body).data)

    @extend_schema(
        request=NewUploadSerializer, responses={202: UploadSerializer, 413: ProblemSerializer}
    )
    @requires(Permission.UPLOAD)
    def post(self, request: Request) -> Response:
        """Store a file. It is decoded and scored afterwards: poll `Location` for the outcome."""
        fields = valid(NewUploadSerializer(data=request.data))
        if sum(len(files) for _, files in request.FILES.lists()) > 1 + ("manifest" in fields):
            raise InputError("Send one file a request, or a zip of them. Nothing was stored.")
        site = users.choose_site(user_of(request).sites.all(), fields.pop("site"))
        file, batch = fields.pop("file"), "uploaded" if fields.pop("bulk") else ""
        if manifest := fields.pop("manifest", None):
            today = timezone.localdate(timezone=site.zone)
            fields |= manifest_options(manifest, file, file.name, today)
        actor = audit.actor_of(request)
        upload = uploads.receive(actor, site, file, file.name, batch=batch, **fields)
        location = reverse("api:upload", args=[upload.pk])
        return Response(UploadSerializer(upload).data, status=202, headers={"Location": location})


class UploadView(APIView):
    @extend_schema(responses=UploadSerializer)
    @requires(Permission.SEE_UPLOADS)
    def get(self, request: Request, id: int) -> Response:
        """One upload, with an item for each series in it."""
        upload = uploads.view(user_of(request), audit.actor_of(request), id)
        retakes.attach(user_of(request), [upload])
        return Response(UploadSerializer(upload).data)


class RetryUploadView(APIView):
    @extend_schema(request=None, responses={202: None, 409: ProblemSerializer})
    @requires(Permission.UPLOAD)
    def post(self, request: Request, upload_id: int) -> Response:
        """Read a failed upload again, from where it stopped."""
        upload = upload_of(request, upload_id)
        uploads.retry_upload(audit.actor_of(request), upload)
        return Response(status=202)


class RetryScanView(APIView):
    @extend_schema(request=None, responses={202: None, 409: ProblemSerializer})
    @requires(Permission.READ)
    def post(self, request: Request, id: int) -> Response:
        """Try again to score a scan that failed."""
        scan = scan_of(request, id)
        uploads.retry_scan(audit.actor_of(request), scan)
        return Response(status=202)
