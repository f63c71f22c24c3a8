from django.urls import reverse
from django.utils import timezone
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from scoring.errors import InputError
from triage import audit
from triage.accounts import users
from triage.accounts.permissions import Permission, scan_of, upload_of
from triage.api.base import BeforeQuery, TextOrNull, View, endpoint, next_url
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


class UploadsView(View):
    parser_classes = (MultiPartParser,)

    @endpoint(Permission.SEE_UPLOADS, UploadPageSerializer, takes=UploadsQuery, name="uploads_list")
    def get(self, request: Request) -> dict[str, object]:
        """Uploads, newest first, with the outcome of each."""
        query = self.given()
        listed = uploads.listed(self.user, needs_attention=query["needs_attention"])
        page, before = paging.newest(listed, query.get("before"))
        retakes.attach(self.user, page)
        audit.record_view_once(self.actor, Action.UPLOAD_VIEW)
        return {"results": page, "next": next_url(request, "before", before)}

    @endpoint(
        Permission.UPLOAD, UploadSerializer, status=202, takes=NewUploadSerializer, errors=(413,)
    )
    def post(self, request: Request) -> Upload:
        """Store a file. It is decoded and scored afterwards: poll `Location` for the outcome."""
        fields = self.given()
        if sum(len(files) for _, files in request.FILES.lists()) > 1 + ("manifest" in fields):
            raise InputError("Send one file a request, or a zip of them. Nothing was stored.")
        site = users.choose_site(self.user.sites.all(), fields.pop("site"))
        file, batch = fields.pop("file"), "uploaded" if fields.pop("bulk") else ""
        if manifest := fields.pop("manifest", None):
            today = timezone.localdate(timezone=site.zone)
            fields |= manifest_options(manifest, file, file.name, today)
        upload = uploads.receive(self.actor, site, file, file.name, batch=batch, **fields)
        self.headers["Location"] = reverse("api:upload", args=[upload.pk])
        return upload


class UploadView(View):
    @endpoint(Permission.SEE_UPLOADS, UploadSerializer)
    def get(self, request: Request, id: int) -> Upload:
        """One upload, with an item for each series in it."""
        upload = uploads.view(self.user, self.actor, id)
        retakes.attach(self.user, [upload])
        return upload


class RetryUploadView(View):
    @endpoint(Permission.UPLOAD, status=202)
    def post(self, request: Request, upload_id: int) -> None:
        """Read a failed upload again, from where it stopped."""
        uploads.retry_upload(self.actor, upload_of(request, upload_id))


class RetryScanView(View):
    @endpoint(Permission.READ, status=202)
    def post(self, request: Request, id: int) -> None:
        """Try again to score a scan that failed."""
        uploads.retry_scan(self.actor, scan_of(request, id))
