from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from frontend import rendering
from triage import access, audit, storage
from triage.access import Permission, requires, user_of
from triage.models import Action, Scan


@requires(Permission.READ)
@require_safe
def bscan(request: HttpRequest, scan_id: int, index: int) -> HttpResponse:
    return _grey(_viewed(request, scan_id, index).pixels_checksum, index)


@requires(Permission.READ)
@require_safe
def localizer(request: HttpRequest, scan_id: int) -> HttpResponse:
    checksum = _viewed(request, scan_id, 0).localizer_checksum
    if not checksum:
        raise Http404
    return _grey(checksum, 0)


@requires(Permission.READ)
@require_safe
def heat(request: HttpRequest, scan_id: int, score_id: int, index: int) -> HttpResponse:
    scores = _viewed(request, scan_id, index).scores.select_related("model")
    score = get_object_or_404(scores, pk=score_id)
    values = storage.load_slice(storage.maps_path(score), index)
    return HttpResponse(rendering.heat_png(values, score.model.map_scale), "image/png")


def _viewed(request: HttpRequest, scan_id: int, index: int) -> Scan:
    scan = get_object_or_404(access.scans(user_of(request)), pk=scan_id, slices__gt=index)
    audit.record_sitting(audit.actor_of(request), Action.SCAN_VIEW, scan=scan)
    return scan


def _grey(checksum: str, index: int) -> HttpResponse:
    pixels = storage.load_slice(storage.pixels_path(checksum), index)
    return HttpResponse(rendering.grey_png(pixels), "image/png")
