from contextlib import suppress

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from triage import audit
from triage.accounts.permissions import Permission, requires, scan_of, upload_of, user_of
from triage.core import paging
from triage.errors import Conflict
from triage.intake import pipeline, retakes, uploads
from triage.models import Action
from triage.worklist import ranking

ITEMS_SHOWN = 6


@requires(Permission.SEE_UPLOADS, "GET")
def show(request: HttpRequest) -> HttpResponse:
    """The page's form sends its files to the API."""
    user = user_of(request)
    attention = "attention" in request.GET
    listed = uploads.listed(user, needs_attention=attention, most_items=ITEMS_SHOWN + 1)
    page, before = paging.newest(listed, request.GET.get("before"))
    retakes.attach(user, page, most_items=ITEMS_SHOWN + 1)
    audit.record_view_once(audit.actor_of(request), Action.UPLOAD_VIEW)
    context = {
        "uploads": page,
        "before": before,
        "shown": ITEMS_SHOWN,
        "counts": ranking.upload_counts(user),
        "sites": user.sites.order_by("name"),
        "bulk_from": pipeline.CLINIC_SCANS,
        "limit": settings.MAX_UPLOAD_BYTES,
    }
    return render(request, "frontend/uploads.html", context)


@requires(Permission.SEE_UPLOADS, "GET")
def show_one(request: HttpRequest, upload_id: int) -> HttpResponse:
    upload = uploads.view(user_of(request), audit.actor_of(request), upload_id)
    retakes.attach(user_of(request), [upload])
    context = {"upload": upload, "is_unfinished": retakes.is_unfinished(upload)}
    return render(request, "frontend/upload.html", context)


@requires(Permission.SEE_UPLOADS, "POST")
def dismiss(request: HttpRequest, upload_id: int) -> HttpResponse:
    upload = upload_of(request, upload_id)
    uploads.dismiss(audit.actor_of(request), upload)
    return redirect("uploads")


@requires(Permission.UPLOAD, "POST")
def retry(request: HttpRequest, upload_id: int) -> HttpResponse:
    upload = upload_of(request, upload_id)
    # If a colleague was quicker, the list shows that.
    with suppress(Conflict):
        uploads.retry_upload(audit.actor_of(request), upload)
    return redirect("uploads")


@requires(Permission.READ, "POST")
def retry_scan(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan = scan_of(request, scan_id)
    with suppress(Conflict):
        uploads.retry_scan(audit.actor_of(request), scan)
        messages.success(request, "Scoring is being tried again. Reload in a moment.")
    return redirect("scan", scan_id)
