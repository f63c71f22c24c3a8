"""Slices and heatmaps as plain rows of bytes, which are lossless and need no decoding."""

import gzip
import io

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from PIL import Image

from frontend import examination_data
from scoring.errors import InputError
from triage import audit, storage
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, user_of
from triage.grading.edits import measurements_for
from triage.models import Action, Scan
from triage.storage import images
from triage.worklist.visibility import visibility_for

MOST_SLICES = 16
THUMBNAIL_SIZE = (160, 88)
BYTES = "application/octet-stream"


@requires(Permission.READ, "GET")
def bscan(request: HttpRequest, scan_id: int, index: int) -> HttpResponse:
    scan = _viewed(request, scan_id)
    slices = storage.load_slices(
        storage.pixels_name(scan.pixels_checksum), _indexes(request, scan, index)
    )
    shown = map(images.without_wedges, slices)
    # Speckle hardly compresses, so trying would only cost time.
    return HttpResponse(b"".join(pixels.tobytes() for pixels in shown), BYTES)


@requires(Permission.READ, "GET")
def localizer(request: HttpRequest, scan_id: int) -> HttpResponse:
    checksum = _viewed(request, scan_id).localizer_checksum
    if not checksum:
        raise Http404
    pixels = storage.load_slice(storage.pixels_name(checksum), 0)
    return HttpResponse(images.grey_png(pixels), "image/png")


@requires(Permission.READ, "GET")
def heat(request: HttpRequest, scan_id: int, score_id: int, index: int) -> HttpResponse:
    scan = _viewed(request, scan_id)
    if not visibility_for(user_of(request), scan).sees_model:
        raise Http404
    score = get_object_or_404(scan.scores.select_related("model"), pk=score_id)
    maps = storage.load_slices(storage.maps_name(score), _indexes(request, scan, index))
    levels = b"".join(images.heat_levels(one, score.model.map_scale).tobytes() for one in maps)
    return HttpResponse(gzip.compress(levels, 1), BYTES, headers={"Content-Encoding": "gzip"})


@requires(Permission.READ, "GET")
def measurements(request: HttpRequest, scan_id: int) -> HttpResponse:
    user, scan = user_of(request), _viewed(request, scan_id)
    seen = visibility_for(user, scan)
    found = measurements_for(user, scan, seen)
    if not found:
        raise Http404
    compact = {"separators": (",", ":")}
    return JsonResponse(examination_data.drawn(scan, seen, found), json_dumps_params=compact)


def is_prefetch(request: HttpRequest, scan: Scan) -> bool:
    """Only a reserved scan may be prefetched unaudited, since its reservation was audited."""
    return "ahead" in request.GET and scan.reserved_by_id == request.user.pk


def _viewed(request: HttpRequest, scan_id: int) -> Scan:
    scan = get_object_or_404(permissions.scans(user_of(request)).defer("slice_lines"), pk=scan_id)
    if not is_prefetch(request, scan):
        audit.record_view_once(audit.actor_of(request), Action.SCAN_VIEW, scan=scan)
    return scan


def _indexes(request: HttpRequest, scan: Scan, first: int) -> range:
    count = request.GET.get("count", "1")
    if count not in map(str, range(1, MOST_SLICES + 1)):
        raise InputError(f"Ask for 1 to {MOST_SLICES} slices at a time.")
    if first + int(count) > scan.slices:
        raise Http404
    return range(first, first + int(count))


@requires(Permission.READ, "GET")
def thumbnail(request: HttpRequest, scan_id: int) -> HttpResponse:
    """The slice that the viewer opens on."""
    user = user_of(request)
    scans = permissions.scans(user).select_related("score", "threshold", "examination")
    scan = get_object_or_404(scans, pk=scan_id)
    index = examination_data.opening_slice(scan, visibility_for(user, scan))
    audit.record_view_once(audit.actor_of(request), Action.WORKLIST_VIEW)
    pixels = storage.load_slice(storage.pixels_name(scan.pixels_checksum), index)
    picture = io.BytesIO()
    shown = Image.fromarray(images.without_wedges(pixels))
    shown.resize(THUMBNAIL_SIZE, Image.Resampling.BOX).save(picture, "PNG")
    return HttpResponse(picture.getvalue(), "image/png")
